"""A vertex order in which neighbours in space are close in memory: that of a Morton curve."""

import numpy as np

from surffeat._jit import kernel, step
from surffeat._types import Floats, Ints

_LONGEST_UNSORTED_RUN = 64


def spatial_order(points: Floats) -> Ints:
    """The permutation that sorts `points` along the curve."""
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
    low = high = 0.0
    for i in range(len(points)):
        for axis in range(3):
            offset = points[i, axis] - points[0, axis]
            low = offset if offset < low else low
            high = offset if offset > high else high
    cells_per_length = ((1 << axis_bits) - 1) / (high - low + 1e-290)
    for i in range(len(points)):
        cell = 0
        for axis in range(3):
            cell |= _spread_bits(int((points[i, axis] - points[0, axis] - low) * cells_per_length)) << axis
        out[i] = cell << index_bits | i
