"""Finding points that share a position."""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.vectors import dot, minus, row
from surffeat._types import Floats, Ints


def coincident_pairs(points: Floats, tolerance: float) -> Ints:
    """(p, 2) pairs of points within `tolerance` of each other: enough of them to link each cluster."""
    # No lattice or plane of real data is perpendicular to this direction, so equal heights mean equal points.
    heights = 0.5377 * points[:, 0] + 0.6143 * 2**0.1 * points[:, 1] + 0.4969 * 3**0.05 * points[:, 2]
    order = np.argsort(heights)
    twins = np.full(len(points), -1)
    _find_earlier_twins(points.take(order, axis=0), heights[order], tolerance, twins)
    has_twin = twins >= 0
    return np.column_stack([order[has_twin], order[twins[has_twin]]])


@kernel
def _find_earlier_twins(points: Floats, heights: Floats, tolerance: float, out: Ints) -> None:
    for i in range(len(points)):
        j = i - 1
        while j >= 0 and out[i] < 0 and heights[i] - heights[j] <= 2 * tolerance:
            gap = minus(row(points, i), row(points, j))
            if dot(gap, gap) <= tolerance * tolerance:
                out[i] = j
            j -= 1
