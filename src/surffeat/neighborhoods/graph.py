"""`neighbors`: who is near whom, in the caller's rows and units."""

from typing import Any

import numpy as np

from surffeat._kernels.threads import in_chunks
from surffeat._memory import require_memory
from surffeat._options import positive_integer, positive_number
from surffeat._types import Ints
from surffeat.io import as_surface
from surffeat.neighborhoods.nearest import distances, nearest, owners, within
from surffeat.surface import Query
from surffeat.surface.adjacency import Neighbors
from surffeat.surface.clean import Clean

_BYTES_PER_ENTRY = 32  # the result's 12, and the copies on the way to it


def neighbors(mesh: Any, *, rings: int | None = None, radius: float | None = None, k: int | None = None) -> Any:
    """Return an (n, n) CSR array whose row i holds a 1 for each neighbour of vertex i, other than itself.

    Welded copies get the same row, and only the first of them is listed as a neighbour, so `graph @ values` counts each
    vertex once. Unused vertices have no neighbours and are nobody's.

    Args:
        mesh: anything that `compute_features` takes.
        rings: at most this many edges away; 1 if nothing is given. A cloud takes k = 3 * rings * (rings + 1).
        radius: instead, within this straight-line distance, in the surface's units.
        k: instead, the k nearest, or all the others if there are fewer.
    """
    from scipy.sparse import vstack

    if sum(option is not None for option in (rings, radius, k)) > 1:
        raise ValueError("give one of rings, radius and k")
    rings = 1 if rings is None else positive_integer(rings, "rings")
    radius = None if radius is None else positive_number(radius, "radius")
    k = None if k is None else positive_integer(k, "k")
    query = Query(as_surface(mesh))
    clean, n = query.clean, len(query.clean.points)
    edges = None if clean.mesh is None else _as_matrix(clean.mesh.ring, n)

    def rows_of(centres: Ints) -> Any:
        if radius is not None:
            return _as_matrix(within(clean, centres, query.to_clean(radius)), n)
        if k is None and edges is not None:
            return _rings_around(edges, centres, rings)
        return _as_matrix(_exactly_nearest(clean, centres, k or 3 * rings * (rings + 1)), n)

    sample = np.arange(0, n, n // 16 + 1)
    per_row = rows_of(sample).nnz // len(sample) + 1
    require_memory(_BYTES_PER_ENTRY * per_row * len(query.vertices), "The neighbours", "Ask for fewer of them.")
    blocks = {n: _as_matrix(Neighbors(np.zeros(2, int), np.zeros(0, int)), n)}  # the empty row that -1 picks
    in_chunks(lambda start, stop: blocks.update({start: rows_of(np.arange(start, stop))}), n, 2**19 // per_row + 1)
    graph = vstack([blocks[start] for start in sorted(blocks)], format="csr")[query.vertices]
    graph = _as_matrix(Neighbors(graph.indptr, query.first_rows()[graph.indices]), len(query.vertices))
    return graph.astype(float).sorted_indices()


def _as_matrix(lists: Neighbors, n_columns: int) -> Any:
    from scipy.sparse import csr_array

    dtype = np.int32 if len(lists.indices) < 2**31 else np.int64  # scikit-learn takes only the first
    entries = np.ones(len(lists.indices), bool), lists.indices.astype(dtype), lists.offsets.astype(dtype)
    return csr_array(entries, (len(lists.offsets) - 1, n_columns))


def _rings_around(edges: Any, centres: Ints, rings: int) -> Any:
    reached = front = themselves = _as_matrix(Neighbors(np.arange(len(centres) + 1), centres), edges.shape[1])
    for _ in range(rings):
        front = (front @ edges) > reached
        if not front.nnz:
            break
        reached = reached + front
    return reached > themselves


def _exactly_nearest(clean: Clean, centres: Ints, count: int) -> Neighbors:
    """`nearest` without the extra points that tie with the last."""
    found, count = nearest(clean, centres, count)[0], min(count, len(clean.points) - 1)
    by_distance = np.lexsort((distances(clean, centres, found), owners(found)))
    kept = by_distance[(found.offsets[:-1, None] + np.arange(count)).ravel()]
    return Neighbors(count * np.arange(len(centres) + 1), found.indices[kept])
