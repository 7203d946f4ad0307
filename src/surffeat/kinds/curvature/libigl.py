"""libigl's own curvatures, for those who need exactly its numbers."""

import numpy as np

from surffeat._remembered import remembered
from surffeat._types import Floats
from surffeat.errors import SurfaceError
from surffeat.neighborhoods.patches import Reach
from surffeat.surface import Query


@remembered
def libigl_curvatures(query: Query, reach: Reach) -> tuple[Floats, Floats]:
    """(k, 2) curvatures and (k, 6) directions, for all of `query.clean`."""
    import igl

    clean = query.clean
    if clean.mesh is None:
        raise SurfaceError('method="libigl" needs faces, and this is a point cloud: use the default method')
    # Its results depend on the vertex order, so it gets the user's.
    rows, position = np.unique(query.first_rows(), return_inverse=True)
    vertices, faces = query.surface.vertices[rows], position[clean.mesh.faces]
    d1, d2, k1, k2, failed = igl.principal_curvature(vertices, faces, reach.rings)
    curvatures, directions = query.to_clean(np.column_stack([k1, k2]), -1), np.hstack([d1, d2])
    curvatures[failed] = directions[failed] = np.nan
    return curvatures[position], directions[position]
