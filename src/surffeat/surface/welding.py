"""Finding points that share a position."""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.vectors import dot, minus, row
from surffeat._types import Floats, Ints
from surffeat.surface.adjacency import Mesh
from surffeat.surface.arrangement import Arrangement
from surffeat.surface.precision import rounding_steps

_STEPS_APART = 2.5  # in each coordinate: two copies may each be one step off
_SHARE_OF_AN_EDGE = 0.25  # copies are closer than this, however coarse the numbers
_MOST_COPIES = 8  # that one pass looks for
_SHARE_OF_A_PATCH = 1e-6  # of the width of 64 neighbouring points: a float32 step in a cloud of a few thousand


def coincident_pairs(points: Floats, tolerance: float) -> Ints:
    """(p, 2) pairs of points within `tolerance` of each other: enough of them to link each cluster."""
    # Sort along a direction that no lattice or plane of real data is perpendicular to. Few points then share a height.
    heights = 0.5377 * points[:, 0] + 0.6143 * 2**0.1 * points[:, 1] + 0.4969 * 3**0.05 * points[:, 2]
    order = np.argsort(heights)
    twins = np.full(len(points), -1)
    _find_earlier_twins(points.take(order, axis=0), heights[order], tolerance, twins)
    has_twin = twins >= 0
    return np.column_stack([order[has_twin], order[twins[has_twin]]])


def rounded_copies(vertices: Floats, arranged: Arrangement, mesh: Mesh, rim: Ints) -> Ints:
    """(p, 2) pairs among the `rim` vertices that differ by no more than the rounding of the user's `vertices`."""
    sample = vertices[arranged.rows[:: len(arranged.rows) // 256 + 1]]
    reach = _STEPS_APART * rounding_steps(sample, vertices[arranged.rows[rim]]) / arranged.placement.unit
    points = arranged.points[rim]
    if not reach.any() or not len(coincident_pairs(points, 3**0.5 * reach.max())):
        return np.empty((0, 2), np.intp)
    from scipy.spatial import KDTree  # slow to import, and seldom needed

    reach = np.minimum(reach, _SHARE_OF_AN_EDGE * _shortest_edges(arranged.points, mesh)[rim])
    gaps, nearest = KDTree(points).query(points, _MOST_COPIES, p=np.inf, distance_upper_bound=reach.max())
    own, rank = np.nonzero(gaps <= reach[:, None])
    other = nearest[own, rank]
    return np.column_stack([own, other])[(own != other) & (gaps[own, rank] <= reach[other])]


def repeat_distance(arranged: Arrangement) -> float:
    """Two of a cloud's points that are this close are one: far closer than any others, even where it is densest."""
    widths = np.abs(np.diff(arranged.points[:: min(64, len(arranged.points) // 4 + 1)], axis=0)).max(axis=1)
    widths = widths[widths > 1000 * arranged.tolerance]  # the others lie within one heap of copies
    densest = np.partition(widths, len(widths) // 20)[len(widths) // 20] if len(widths) > 1 else 0.0
    return max(arranged.tolerance, _SHARE_OF_A_PATCH * float(densest))


def _shortest_edges(points: Floats, mesh: Mesh) -> Floats:
    offsets = mesh.ring.offsets.astype(np.intp)
    edges = points[mesh.ring.indices] - np.repeat(points, np.diff(offsets), axis=0)
    return np.sqrt(np.minimum.reduceat(np.einsum("ij,ij->i", edges, edges), offsets[:-1]))


@kernel
def _find_earlier_twins(points: Floats, heights: Floats, tolerance: float, out: Ints) -> None:
    for i in range(len(points)):
        j = i - 1
        while j >= 0 and out[i] < 0 and heights[i] - heights[j] <= 2 * tolerance:
            gap = minus(row(points, i), row(points, j))
            if dot(gap, gap) <= tolerance * tolerance:
                out[i] = j
            j -= 1
