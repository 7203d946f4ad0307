"""`geodesic`: distances along the surface."""

from typing import Any

import numpy as np

from surffeat._memory import require_memory
from surffeat._remembered import remembered
from surffeat._types import Floats, Ints
from surffeat.errors import SurfaceError
from surffeat.fields.wavefront import mesh_distances
from surffeat.geometry.laplacian import laplacian
from surffeat.io import MeshLike, as_surface
from surffeat.surface import Query
from surffeat.surface.clean import Clean
from surffeat.surface.validation import checked_rows

# Three rings of a random cloud, or four of a grid. Two zigzag too much, and more cut corners.
_ENOUGH_CHORDS, _MOST_RINGS = 30, 4
_BYTES_PER_POINT = 1500


def geodesic(mesh: MeshLike, sources: Any) -> Floats:
    """Return each vertex's distance along a mesh or cloud to the nearest source, in the surface's units.

    It is infinite on parts that have no source, and NaN at unused vertices. A `Surface` keeps the set-up.

    Args:
        mesh: anything that `compute_features` takes.
        sources: a vertex's index, a list of them, or a mask with an entry per vertex.
    """
    query = Query(as_surface(mesh))
    try:
        rows = checked_rows(sources, len(query.vertices))
    except SurfaceError as error:
        raise SurfaceError("sources" + str(error).removeprefix("at")) from None
    starts = np.setdiff1d(query.vertices[rows], -1).astype(np.int64)
    if not len(starts):
        raise SurfaceError(f"the source {rows[0]} is an unused vertex" if len(rows) else "sources is empty")
    measure = _cloud_distances if query.clean.mesh is None else mesh_distances
    return query.to_user(query.pick(measure(query.clean, starts)))


def _cloud_distances(clean: Clean, sources: Ints) -> Floats:
    from scipy.sparse.csgraph import dijkstra

    return dijkstra(_chords(clean), indices=sources, min_only=True)


@remembered
def _chords(clean: Clean) -> Any:
    """The distances between points that are a few of the Laplacian's edges apart, so on one sheet."""
    from scipy.sparse import csr_array
    from scipy.spatial import KDTree

    require_memory(_BYTES_PER_POINT * len(clean.points), "Distances on a cloud", "Thin it out.")
    (edges, _, mass), points = laplacian(clean), clean.points
    n, on_sheet, strays = len(points), np.flatnonzero(mass), np.flatnonzero(mass == 0)
    if not len(on_sheet):
        raise SurfaceError("the points form no surface to measure along")
    ring = csr_array((np.ones(len(edges), bool), edges.T.astype(np.int32)), (n, n))
    ring = reached = ring + ring.T
    for _ in range(_MOST_RINGS - 1):
        if reached.nnz < _ENOUGH_CHORDS * len(on_sheet):
            reached = reached + reached @ ring
    if len(strays):  # each hangs on the nearest point, so that no path leads through it
        anchors = on_sheet[KDTree(points[on_sheet]).query(points[strays])[1]]
        hooks = csr_array((np.ones(len(strays), bool), np.array([strays, anchors], np.int32)), (n, n))
        reached = reached + hooks + hooks.T
    squares = sum(np.square(np.repeat(x, np.diff(reached.indptr)) - x[reached.indices]) for x in points.T)
    return csr_array((np.sqrt(squares), reached.indices, reached.indptr), (n, n))
