"""The Laplacian of the robust-laplacian package (Sharp and Crane 2020), on the repaired surface."""

from typing import NamedTuple

import numpy as np

from surffeat._remembered import remembered
from surffeat._sparse.matrix import Laplacian
from surffeat.errors import SurfaceError
from surffeat.surface.clean import Clean

_CLOUD_NEIGHBORS = 30  # its default


class Reference(NamedTuple):
    """The choice of this Laplacian. A cloud's depends on where the origin is, so it is given the caller's."""

    origin: tuple[float, ...]  # in the coordinates of `Clean`


@remembered
def reference_laplacian(clean: Clean, reference: Reference) -> Laplacian:
    import robust_laplacian
    from scipy.sparse import triu

    points = clean.points
    if len(points) < 3:  # one point crashes it
        raise SurfaceError(f'method="reference" needs at least 3 distinct points, and there are {len(points)}')
    try:
        if clean.mesh is None:
            n_neighbors = min(_CLOUD_NEIGHBORS, len(points) - 1)
            stiffness, mass = robust_laplacian.point_cloud_laplacian(points - reference.origin, n_neighbors=n_neighbors)
        else:
            stiffness, mass = robust_laplacian.mesh_laplacian(points, clean.mesh.faces.astype(np.int64))
    except RuntimeError as error:
        raise SurfaceError(f'robust-laplacian failed on this surface ({error}): use method="fast"') from error
    upper = triu(stiffness, 1, "coo")
    return Laplacian(np.column_stack(upper.coords).astype(np.uint32), -upper.data, mass.diagonal())
