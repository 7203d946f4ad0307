"""Nearest neighbours in a cloud."""

from typing import Any

import numpy as np

from surffeat._types import Floats, Ints
from surffeat.surface.adjacency import Neighbors
from surffeat.surface.clean import Clean, remembered

_TIE_MARGIN = 12  # the most points that a lattice puts at one distance, near its centre
_TIE_TOLERANCE = 1e-6


@remembered
def kd_tree(clean: Clean) -> Any:
    from scipy.spatial import KDTree

    return KDTree(clean.points, balanced_tree=False)


def nearest(clean: Clean, centres: Ints, count: int) -> tuple[Neighbors, Floats]:
    """Each centre's `count` nearest other points, nearest first, and the distance to the last.

    Points that tie with the last are included, so that the choice does not depend on their order.
    """
    count = min(count, len(clean.points) - 1)
    if not count:
        return _neighbors(np.zeros(len(centres), int), np.empty(0)), np.zeros(len(centres))
    distances, indices = kd_tree(clean).query(clean.points[centres], 1 + count + _TIE_MARGIN)
    reach = distances[:, count]
    keep = distances <= reach[:, None] * (1 + _TIE_TOLERANCE)
    keep[:, 0] = False
    return _neighbors(keep.sum(axis=1), indices[keep]), reach


def within(clean: Clean, centres: Ints, radius: float) -> Neighbors:
    """The points within `radius` of each centre, itself included."""
    found = kd_tree(clean).query_ball_point(clean.points[centres], radius, return_sorted=True)
    return _neighbors(np.fromiter(map(len, found), int), np.concatenate(found))


def owners(neighbors: Neighbors) -> Ints:
    """For each entry of `neighbors.indices`, the item whose neighbour it is."""
    return np.repeat(np.arange(len(neighbors.offsets) - 1), np.diff(neighbors.offsets))


def _neighbors(counts: Ints, indices: np.ndarray) -> Neighbors:
    return Neighbors(np.append(0, np.cumsum(counts)).astype(np.uint32), indices.astype(np.uint32))
