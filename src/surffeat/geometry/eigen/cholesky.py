"""A sparse Cholesky factor in blocks of 8 columns, so that every step is a SIMD operation on whole rows of a block."""

from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.lanes import aligned_empty, load8, load16, peek, repeat8, store
from surffeat._kernels.threads import in_chunks, per_thread
from surffeat._memory import require_memory
from surffeat._types import Floats, Ints
from surffeat.geometry.eigen.dissection import BLOCK
from surffeat.surface.adjacency import Neighbors

_BLOCKS_PER_CALL = 64


class Symmetric(NamedTuple):
    """A matrix with a whole number of blocks. Entries at one place add up."""

    graph: Neighbors
    off_diagonal: Floats
    diagonal: Floats


class Factor(NamedTuple):
    """Block b holds `values[i]` in row `rows[i]`, for i from `offsets[b]`. Its first 8 rows are stored inverted."""

    offsets: Ints
    rows: Ints
    values: Floats  # (entries, 8)


def factorize(matrix: Symmetric, bounds: Ints) -> Factor:
    """Factor a positive definite matrix whose ranges of rows between `bounds` are independent."""
    n_blocks = len(matrix.diagonal) // BLOCK
    parents, ends = np.full(n_blocks, n_blocks), np.zeros(n_blocks, np.int64)
    _find_rows(matrix.graph, parents, np.full(n_blocks, -1), ends, np.empty(0, np.uint32))
    offsets = np.append(0, np.cumsum(ends))
    size = int(offsets[-1])
    require_memory(size * 100, "Factoring the Laplacian", "Simplify the surface.")
    factor = Factor(offsets, np.empty(size, np.uint32), aligned_empty((size, BLOCK), np.float64))
    _find_rows(matrix.graph, parents, np.full(n_blocks, -1), offsets[:-1].copy(), factor.rows)
    progress = np.column_stack([offsets[:-1] + BLOCK, np.full(n_blocks, -1), parents])
    scratch = per_thread(lambda: (np.empty(len(matrix.diagonal), np.int64), aligned_empty((BLOCK, BLOCK), np.float64)))
    ends = np.append(-(-bounds // BLOCK), n_blocks)

    def factor_range(index: int, _: int) -> None:
        for first in range(ends[index], ends[index + 1], _BLOCKS_PER_CALL):
            last = min(first + _BLOCKS_PER_CALL, int(ends[index + 1]))
            _factor_blocks(first, last, matrix, factor, progress, *scratch())

    in_chunks(factor_range, len(bounds) - 1, 1)
    factor_range(len(bounds) - 1, 0)
    return factor


def solve(factor: Factor, bounds: Ints, right: Floats, out: Floats) -> None:
    """Solve for 16 right-hand sides, given as (n, 16) in the type of the factor's values."""
    ends = [-(-int(bound) // BLOCK) for bound in bounds]
    n_pieces, top = len(ends) - 1, ends[-1] * BLOCK
    # Each piece sums what it owes the cuts on its own.
    owed = np.zeros((n_pieces, len(out) - top, 16), out.dtype)

    def forward(start: int, stop: int) -> None:
        for piece in range(start, stop):
            rows = slice(ends[piece] * BLOCK, ends[piece + 1] * BLOCK)
            out[rows] = right[rows]
            _forward(ends[piece], ends[piece + 1], factor, out, top, owed[piece])

    per_task = 1 if len(out) > 10_000 else n_pieces
    in_chunks(forward, n_pieces, per_task)
    out[top:] = right[top:] + owed.sum(axis=0)
    _forward(ends[-1], len(out) // BLOCK, factor, out, len(out), owed[0])
    _backward(ends[-1], len(out) // BLOCK, factor, out)
    in_chunks(lambda start, stop: _backward(ends[start], ends[stop], factor, out), n_pieces, per_task)


@kernel
def _find_rows(graph: Neighbors, parents: Ints, seen: Ints, ends: Ints, rows: Ints) -> None:
    """Row i fills the blocks from its neighbours' up the elimination tree. With no `rows`, only count."""
    for i in range(len(parents) * BLOCK):
        own = i // BLOCK
        for j in range(np.int64(graph.offsets[i]) - 1, np.int64(graph.offsets[i + 1])):
            block = own if j < graph.offsets[i] else peek(graph.indices, j) // BLOCK
            while block <= own and peek(seen, block) != i:
                seen[block] = i
                if len(rows):
                    rows[ends[block]] = i
                ends[block] += 1
                if block < own < parents[block]:
                    parents[block] = own
                block = peek(parents, block)


@step
def _weighted_sum(values: Floats, i: Any, terms: Any) -> Any:
    a, b, c, d, e, f, g, h = terms
    at = i * BLOCK
    even = a * peek(values, (0, at)) + c * peek(values, (0, at + 2))
    odd = b * peek(values, (0, at + 1)) + d * peek(values, (0, at + 3))
    even = even + e * peek(values, (0, at + 4)) + g * peek(values, (0, at + 6))
    return even + (odd + f * peek(values, (0, at + 5)) + h * peek(values, (0, at + 7)))


@step
def _tile_rows(tile: Floats) -> Any:
    a, b, c, d = load8(tile, 0), load8(tile, 1), load8(tile, 2), load8(tile, 3)
    return a, b, c, d, load8(tile, 4), load8(tile, 5), load8(tile, 6), load8(tile, 7)


@step
def _subtract_block(source: int, target: int, factor: Factor, progress: Ints, places: Ints, tile: Floats) -> None:
    offsets, rows, values = factor
    for column in range(BLOCK):
        store(tile, column, repeat8(0.0))
    first = i = progress[source, 0]
    while i < offsets[source + 1] and peek(rows, i) // BLOCK == target:
        for column in range(BLOCK):
            tile[column, peek(rows, i) & (BLOCK - 1)] = peek(values, (i, column))
        i += 1
    progress[source, 0] = i
    terms = _tile_rows(tile)
    for i in range(first, offsets[source + 1]):
        place = peek(places, peek(rows, i))
        store(values, place, load8(values, place) - _weighted_sum(values, i, terms))


@step
def _invert_diagonal_block(block: Floats, tile: Floats) -> None:
    """Replace an 8x8 matrix by the inverse of its Cholesky factor, and write the transpose of that to `tile`."""
    for i in range(BLOCK):
        store(tile, i, repeat8(0.0))
        tile[i, i] = 1
    for pivot in range(BLOCK):
        scale = 1 / np.sqrt(block[pivot, pivot])
        reduced, inverse = load8(block, pivot) * scale, load8(tile, pivot) * scale
        store(block, pivot, inverse)
        for i in range(pivot + 1, BLOCK):
            multiple = block[i, pivot] * scale
            store(block, i, load8(block, i) - reduced * multiple)
            store(tile, i, load8(tile, i) - inverse * multiple)
    for i in range(BLOCK * BLOCK):
        tile[i // BLOCK, i % BLOCK] = block[i % BLOCK, i // BLOCK]


@kernel
def _factor_blocks(
    start: int, stop: int, matrix: Symmetric, factor: Factor, progress: Ints, places: Ints, tile: Floats
) -> None:
    """Left-looking. A row of `progress` is a block's next unused entry, the last block it updated, and its parent."""
    offsets, rows, values = factor
    for block in range(start, stop):
        first = offsets[block]
        for i in range(first, offsets[block + 1]):
            places[peek(rows, i)] = i
            store(values, i, repeat8(0.0))
        for column in range(BLOCK):
            v = block * BLOCK + column
            values[first + column, column] += matrix.diagonal[v]
            for j in range(matrix.graph.offsets[v], matrix.graph.offsets[v + 1]):
                w = matrix.graph.indices[j]
                source = w // BLOCK
                if source >= block:
                    values[places[w], column] += matrix.off_diagonal[j]
                while source < block and progress[source, 1] != block:
                    _subtract_block(source, block, factor, progress, places, tile)
                    progress[source, 1] = block
                    source = progress[source, 2]
        _invert_diagonal_block(values[first : first + BLOCK], tile)
        terms = _tile_rows(tile)
        for i in range(first + BLOCK, offsets[block + 1]):
            store(values, i, _weighted_sum(values, i, terms))


@step
def _block_rows(x: Floats, first: int) -> Any:
    a, b, c, d = load16(x, first), load16(x, first + 1), load16(x, first + 2), load16(x, first + 3)
    return a, b, c, d, load16(x, first + 4), load16(x, first + 5), load16(x, first + 6), load16(x, first + 7)


@kernel
def _forward(start: int, stop: int, factor: Factor, x: Floats, top: int, owed: Floats) -> None:
    offsets, rows, values = factor
    for block in range(start, stop):
        terms = _block_rows(x, block * BLOCK)
        for i in range(BLOCK):
            store(x, block * BLOCK + i, _weighted_sum(values, offsets[block] + i, terms))
        terms = _block_rows(x, block * BLOCK)
        for i in range(offsets[block] + BLOCK, offsets[block + 1]):
            target, product = peek(rows, i), _weighted_sum(values, i, terms)
            if target < top:
                store(x, target, load16(x, target) - product)
            else:
                store(owed, target - top, load16(owed, target - top) - product)


@step
def _subtract_rows(first: int, last: int, factor: Factor, x: Floats, sums: Any) -> Any:
    a, b, c, d, e, f, g, h = sums
    values = factor.values
    for i in range(first, last):
        known, at = load16(x, peek(factor.rows, i)), i * BLOCK
        a, b = a - known * peek(values, (0, at)), b - known * peek(values, (0, at + 1))
        c, d = c - known * peek(values, (0, at + 2)), d - known * peek(values, (0, at + 3))
        e, f = e - known * peek(values, (0, at + 4)), f - known * peek(values, (0, at + 5))
        g, h = g - known * peek(values, (0, at + 6)), h - known * peek(values, (0, at + 7))
    return a, b, c, d, e, f, g, h


@kernel
def _backward(start: int, stop: int, factor: Factor, x: Floats) -> None:
    for block in range(stop - 1, start - 1, -1):
        first, own = factor.offsets[block], block * BLOCK
        sums = _subtract_rows(first + BLOCK, factor.offsets[block + 1], factor, x, _block_rows(x, own))
        for i in range(BLOCK):
            store(x, own + i, sums[i])
        zero = sums[0] * 0
        sums = _subtract_rows(first, first + BLOCK, factor, x, (zero, zero, zero, zero, zero, zero, zero, zero))
        for i in range(BLOCK):
            store(x, own + i, 0 - sums[i])
