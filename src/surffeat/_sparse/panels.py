"""Products of tall matrices held as panels: (count, n, 16) arrays, with n a multiple of 8.

A panel is 16 columns, so that one of its rows is one SIMD vector, and in float32 one cache line.

BLAS is not used: its threads are a global setting, they spin against ours, and their number moves the last digits.
"""

from typing import Any

import numpy as np

from surffeat._kernels.jit import compiles_for, kernel, step
from surffeat._kernels.lanes import aligned_empty, load16, peek, store
from surffeat._kernels.threads import in_chunks
from surffeat._types import Floats

WIDTH = 16
_ROWS_PER_SUM = 2048  # summed in the panels' type, before the sums are added in float64
_TILE = 128  # rows of a result that stay in the first-level cache
_ROWS_AT_ONCE = 8 if compiles_for("avx512f") else 4  # as many as the registers hold
_WORK_PER_TASK = 40_000  # rows times panels: about what starting a thread costs


def to_panels(matrix: Floats, dtype: Any) -> Floats:
    """Cut a matrix into panels, padded with zeros."""
    n, count = len(matrix), -(-matrix.shape[1] // WIDTH)
    panels = aligned_empty((count, n + -n % 8, WIDTH), dtype)
    panels.fill(0)
    for index, panel in enumerate(panels):
        columns = matrix[:, index * WIDTH : (index + 1) * WIDTH]
        panel[:n, : columns.shape[1]] = columns
    return panels


def from_panels(panels: Floats) -> Floats:
    """Join panels side by side."""
    return panels.transpose(1, 0, 2).reshape(panels.shape[1], len(panels) * WIDTH)


def inner(panels: Floats, other: Floats) -> Floats:
    """`panels^T other` in float64, for one (n, 16) panel."""
    n_sums = -(-len(other) // _ROWS_PER_SUM)
    sums = np.zeros((n_sums, len(panels) * WIDTH, WIDTH), other.dtype)
    in_chunks(_inner, n_sums, _WORK_PER_TASK // (_ROWS_PER_SUM * len(panels)) + 1, panels, other, sums)
    return sums.sum(axis=0, dtype=np.float64)


def combine(panels: Floats, coefficients: Floats, out: Floats | None = None) -> Floats:
    """`panels @ coefficients`, as panels. If `out` is one panel, it may be among the inputs."""
    weights = to_panels(coefficients, panels.dtype)
    result = aligned_empty((len(weights), *panels.shape[1:]), panels.dtype) if out is None else out

    def combine_tiles(start: int, stop: int) -> None:
        _combine(start, stop, panels, weights, aligned_empty((_TILE, WIDTH), panels.dtype), result)

    in_chunks(combine_tiles, -(-panels.shape[1] // _TILE), _WORK_PER_TASK // (_TILE * max(len(panels), 1)) + 1)
    return result


@step
def _four_rows(array: Floats, first: int) -> Any:
    return load16(array, first), load16(array, first + 1), load16(array, first + 2), load16(array, first + 3)


@step
def _add_multiples(sums: Any, numbers: Floats, at: int, stride: int, lanes: Any) -> Any:
    a, b = sums[0] + lanes * peek(numbers, (0, at)), sums[1] + lanes * peek(numbers, (0, at + stride))
    c, d = peek(numbers, (0, at + 2 * stride)), peek(numbers, (0, at + 3 * stride))
    return a, b, sums[2] + lanes * c, sums[3] + lanes * d


@step
def _multiply_add(out: Floats, left: Floats, row_stride: int, term_stride: int, right: Floats) -> None:
    """`out += left @ right`, where the strides say whether `left` is read transposed."""
    for first in range(0, len(out), _ROWS_AT_ONCE):
        upper, lower = _four_rows(out, first), _four_rows(out, first + _ROWS_AT_ONCE - 4)
        for term in range(len(right)):
            lanes, at = load16(right, (0, term * WIDTH)), first * row_stride + term * term_stride
            upper = _add_multiples(upper, left, at, row_stride, lanes)
            if _ROWS_AT_ONCE == 8:
                lower = _add_multiples(lower, left, at + 4 * row_stride, row_stride, lanes)
        for i in range(4):
            store(out, first + i, upper[i])
            if _ROWS_AT_ONCE == 8:
                store(out, first + 4 + i, lower[i])


@kernel
def _inner(start: int, stop: int, panels: Floats, other: Floats, sums: Floats) -> None:
    for index in range(start, stop):
        for p in range(len(panels)):
            for first in range(index * _ROWS_PER_SUM, min((index + 1) * _ROWS_PER_SUM, len(other)), 32):
                out = sums[index][p * WIDTH : (p + 1) * WIDTH]
                _multiply_add(out, panels[p][first:], 1, WIDTH, other[first : first + 32])


@kernel
def _combine(start: int, stop: int, panels: Floats, weights: Floats, scratch: Floats, out: Floats) -> None:
    for first in range(start * _TILE, stop * _TILE, _TILE):
        tile = scratch[: panels.shape[1] - first]
        for q in range(len(weights)):
            for i in range(len(tile)):
                for column in range(WIDTH):
                    tile[i, column] = 0
            for p in range(len(panels)):
                _multiply_add(tile, panels[p][first:], WIDTH, 1, weights[q][p * WIDTH : (p + 1) * WIDTH])
            for i in range(len(tile)):
                store(out, (q, first + i), load16(tile, i))
