"""Connected parts, and which of them are only specks."""

import numpy as np

from surffeat._types import Bools, Floats, Ints
from surffeat.surface.adjacency import lowest_connected

_SPECK_FRACTION = 1e-3


def label_parts(n_points: int, links: Ints) -> Ints:
    """Number the connected parts from 0. Each row of `links` connects its points."""
    roots = lowest_connected(n_points, links)
    return (np.cumsum(roots == np.arange(n_points)) - 1).astype(np.uint32)[roots]


def is_speck(areas: Floats) -> Bools:
    """Flag the parts too small to count towards a default scale: under a thousandth of the largest's area."""
    return areas < _SPECK_FRACTION * areas.max()
