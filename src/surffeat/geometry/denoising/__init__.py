"""The surface that the data samples, without the noise, terraces and false contacts that shift its intrinsic geometry.

Clean meshes, and clouds that resolve a smooth surface, are their own best estimate and are left exactly as they are.
"""

import copy

from surffeat._remembered import remembered
from surffeat.geometry.denoising.cloud import StandIn, stand_in_for_cloud
from surffeat.geometry.denoising.mesh import filtered
from surffeat.surface import Query
from surffeat.surface.clean import Clean


def denoised(query: Query) -> Query:
    """The same question about the denoised surface, which has the same origin and unit, but vertices of its own."""
    if (stand_in := _stand_in(query.clean)) is None:
        return query
    result = copy.copy(query)
    result.clean, result.memory = stand_in.clean, {}
    if stand_in.vertices is not None:
        result.vertices = stand_in.vertices.take(query.vertices)
        result.vertices[query.vertices < 0] = -1
    return result


@remembered
def _stand_in(clean: Clean) -> StandIn | None:
    """None stands for `clean`, which would be freed late if it remembered itself."""
    if clean.mesh is None:
        return stand_in_for_cloud(clean)
    smooth = filtered(clean)
    return None if smooth is clean else StandIn(smooth, None)
