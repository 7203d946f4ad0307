"""A vertex order in which neighbours in space are close in memory: that of a Morton curve."""

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.vectors import minus, scaled, triple
from surffeat._types import Floats, Ints

_LONGEST_UNSORTED_RUN = 64


def spatial_order(points: Floats) -> Ints:
    """The permutation that sorts `points` along the curve, which does not depend on the order that they come in."""
    index_bits = len(points).bit_length()
    keys = np.empty(len(points), np.int64)
    _morton_keys(points, (63 - index_bits) // 3, index_bits, keys)
    keys.sort()
    order, cells = keys & ((1 << index_bits) - 1), keys >> index_bits
    # A far outlier leaves everything else in a few cells, which are then sorted on their own.
    crowded = cells[_LONGEST_UNSORTED_RUN:] == cells[:-_LONGEST_UNSORTED_RUN]
    if cells[0] != cells[-1] and crowded.any():
        for cell in np.unique(cells[_LONGEST_UNSORTED_RUN:][crowded]):
            run = order[slice(*np.searchsorted(cells, [cell, cell + 1]))]
            run[:] = run[spatial_order(points[run])]
    return order


@step
def _spread_bits(value: int) -> int:
    """Put two zeros between each of the lowest 21 bits."""
    value = (value | value << 32) & 0x1F00000000FFFF
    value = (value | value << 16) & 0x1F0000FF0000FF
    value = (value | value << 8) & 0x100F00F00F00F00F
    value = (value | value << 4) & 0x10C30C30C30C30C3
    return (value | value << 2) & 0x1249249249249249


@kernel
def _morton_keys(points: Floats, axis_bits: int, index_bits: int, out: Ints) -> None:
    """Write each point's cell along the curve, with its index in the low bits."""
    low = high = triple(points, 0)
    for i in range(len(points)):
        x, y, z = triple(points, i)
        low = x if x < low[0] else low[0], y if y < low[1] else low[1], z if z < low[2] else low[2]
        high = x if x > high[0] else high[0], y if y > high[1] else high[1], z if z > high[2] else high[2]
    cells_per_length = ((1 << axis_bits) - 1) / (max(minus(high, low)) + 1e-290)
    for i in range(len(points)):
        x, y, z = scaled(minus(triple(points, i), low), cells_per_length)
        cell = _spread_bits(int(x)) | _spread_bits(int(y)) << 1 | _spread_bits(int(z)) << 2
        out[i] = cell << index_bits | i
