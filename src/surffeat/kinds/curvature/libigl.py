"""libigl's own curvatures, for those who need exactly its numbers."""

import numpy as np

from surffeat._types import Floats
from surffeat.errors import SurfaceError
from surffeat.geometry.patches import Reach
from surffeat.surface import Surface


def libigl_curvatures(surface: Surface, reach: Reach) -> tuple[Floats, Floats]:
    """(k, 2) curvatures in the surface's units and (k, 6) directions, for all of `surface.clean`."""
    import igl

    clean = surface.clean
    if clean.mesh is None:
        raise SurfaceError('method="libigl" needs faces, and this is a point cloud: use the default method')
    # Its results depend on the vertex order, so it gets the user's.
    used = np.flatnonzero(clean.index_of_row >= 0)
    first_rows = used[np.unique(clean.index_of_row[used], return_index=True)[1]]
    rows, position = np.unique(first_rows, return_inverse=True)
    d1, d2, k1, k2, failed = igl.principal_curvature(surface.vertices[rows], position[clean.mesh.faces], reach.rings)
    curvatures, directions = np.column_stack([k1, k2]), np.hstack([d1, d2])
    curvatures[failed] = directions[failed] = np.nan
    return curvatures[position], directions[position]
