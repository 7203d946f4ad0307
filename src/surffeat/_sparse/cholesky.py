"""A sparse Cholesky factor `A = L L^T`, in blocks of 8 columns, so that a row of a block is one SIMD vector.

It is a left-looking supernodal factorisation (Ng and Peyton 1993) whose supernodes all have the same width.
"""

from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.lanes import aligned_empty, load8, load16, peek, repeat8, store
from surffeat._kernels.threads import in_chunks, per_thread
from surffeat._memory import require_memory
from surffeat._sparse.matrix import BLOCK, Symmetric
from surffeat._types import Floats, Ints

_BLOCKS_PER_CALL = 64  # so that Ctrl-C is heard
_FEWEST_THREADED_ROWS = 10_000  # below it a solve takes less than starting a thread


class _Blocks(NamedTuple):
    """Block b of L holds `values[i]` in row `rows[i]`, for i from `offsets[b]`.

    The first 8 are its triangle on the diagonal, which is stored inverted, so that a solve only multiplies.
    """

    offsets: Ints
    rows: Ints
    values: Floats  # (entries, 8)


class Factor(NamedTuple):
    """A factored matrix. Solving does not change it, so it can be kept, and shared between threads."""

    blocks: _Blocks
    ends: list[int]  # piece p has the blocks from `ends[p]` to `ends[p + 1]`; the separators have the rest

    def solve(self, x: Floats, multiple: float = 0.0, added: Floats | None = None) -> None:
        """Replace x by `A^-1 (x + multiple * added)`. Both are (n, 16) panels of the factor's type."""
        blocks, ends, n_pieces = self.blocks, self.ends, len(self.ends) - 1
        added, first_serial = x if added is None else added, ends[-1] if len(x) > _FEWEST_THREADED_ROWS else 0
        if first_serial:
            # Every piece updates the separators' rows, so each sums its updates apart.
            top = first_serial * BLOCK
            updates = np.zeros((n_pieces, len(x) - top, 16), x.dtype)
            in_chunks(lambda p, _: _forward(ends[p], ends[p + 1], blocks, x, multiple, added, updates[p]), n_pieces, 1)
            x[top:] += updates.sum(axis=0)
        _forward(first_serial, len(x) // BLOCK, blocks, x, multiple, added, x[:0])
        _backward(first_serial, len(x) // BLOCK, blocks, x)
        if first_serial:
            in_chunks(lambda p, _: _backward(ends[p], ends[p + 1], blocks, x), n_pieces, 1)


def factorize(matrix: Symmetric, bounds: Ints, dtype: Any) -> Factor:
    """Factor a positive definite matrix of whole blocks, in float64, and round the result to `dtype`.

    No entry joins two of the ranges of rows between `bounds`, so those are factored in parallel.
    """
    n_blocks = len(matrix.diagonal) // BLOCK
    parents, lengths = np.full(n_blocks, n_blocks), np.zeros(n_blocks, np.int64)
    _find_rows(matrix, parents, np.full(n_blocks, -1), lengths, np.empty(0, np.uint32))
    offsets = np.append(0, np.cumsum(lengths))
    size = int(offsets[-1])
    require_memory(size * 100, "Factoring the Laplacian", "Simplify the surface.")
    blocks = _Blocks(offsets, np.empty(size, np.uint32), aligned_empty((size, BLOCK), np.float64))
    _find_rows(matrix, parents, np.full(n_blocks, -1), offsets[:-1].copy(), blocks.rows)
    progress = _Progress(offsets[:-1] + BLOCK, np.full(n_blocks, -1), parents)
    scratch = per_thread(lambda: (np.empty(len(matrix.diagonal), np.int64), aligned_empty((BLOCK, BLOCK), np.float64)))
    ends = [-(-int(bound) // BLOCK) for bound in bounds]

    def factor_range(start: int, stop: int) -> None:
        for first in range(start, stop, _BLOCKS_PER_CALL):
            _factor_blocks(first, min(first + _BLOCKS_PER_CALL, stop), matrix, blocks, progress, *scratch())

    in_chunks(lambda p, _: factor_range(ends[p], ends[p + 1]), len(ends) - 1, 1)
    factor_range(ends[-1], n_blocks)
    values = aligned_empty((size, BLOCK), dtype)
    values[:] = blocks.values
    return Factor(blocks._replace(values=values), ends)


class _Progress(NamedTuple):
    """By block, during the factorisation."""

    next_entry: Ints  # its first entry whose row lies in a block that it has not yet updated
    last_target: Ints  # the block that it updated last
    parents: Ints  # in the elimination tree: the first block that it updates


@kernel
def _find_rows(matrix: Symmetric, parents: Ints, seen: Ints, ends: Ints, rows: Ints) -> None:
    """Append each row i to the blocks of L that hold it, or with no `rows` only count. Find the elimination tree too.

    Those are its own block, and the blocks on the tree's paths from its entries in A up to there (Liu 1990).
    """
    for i in range(len(parents) * BLOCK):
        own = i // BLOCK
        for j in range(np.int64(matrix.offsets[i]) - 1, np.int64(matrix.offsets[i + 1])):  # the diagonal comes first
            block = own if j < matrix.offsets[i] else peek(matrix.columns, j) // BLOCK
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
    """`sum_k values[i, k] terms[k]`, in two chains that the processor can overlap."""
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
def _subtract_block(source: int, target: int, factor: _Blocks, progress: _Progress, places: Ints, tile: Floats) -> None:
    """`target -= S T^T`, where S is the source block from the target's rows down, and T those rows of it alone."""
    offsets, rows, values = factor
    for column in range(BLOCK):
        store(tile, column, repeat8(0.0))
    first = i = progress.next_entry[source]
    while i < offsets[source + 1] and peek(rows, i) // BLOCK == target:
        for column in range(BLOCK):
            tile[column, peek(rows, i) & (BLOCK - 1)] = peek(values, (i, column))
        i += 1
    progress.next_entry[source] = i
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
    start: int, stop: int, matrix: Symmetric, factor: _Blocks, progress: _Progress, places: Ints, tile: Floats
) -> None:
    """Fill each block from A, subtract the earlier blocks that reach its rows, and divide by its diagonal triangle.

    `places[row]` is the entry of the current block that holds the row.
    """
    offsets, rows, values = factor
    for block in range(start, stop):
        first = offsets[block]
        for i in range(first, offsets[block + 1]):
            places[peek(rows, i)] = i
            store(values, i, repeat8(0.0))
        for column in range(BLOCK):
            v = block * BLOCK + column
            values[first + column, column] += matrix.diagonal[v]
            for j in range(matrix.offsets[v], matrix.offsets[v + 1]):
                w = matrix.columns[j]
                source = w // BLOCK
                if source >= block:
                    values[places[w], column] += matrix.off_diagonal[j]
                while source < block and progress.last_target[source] != block:
                    _subtract_block(source, block, factor, progress, places, tile)
                    progress.last_target[source] = block
                    source = progress.parents[source]
        _invert_diagonal_block(values[first : first + BLOCK], tile)
        terms = _tile_rows(tile)
        for i in range(first + BLOCK, offsets[block + 1]):
            store(values, i, _weighted_sum(values, i, terms))


@step
def _block_rows(x: Floats, first: int) -> Any:
    a, b, c, d = load16(x, first), load16(x, first + 1), load16(x, first + 2), load16(x, first + 3)
    return a, b, c, d, load16(x, first + 4), load16(x, first + 5), load16(x, first + 6), load16(x, first + 7)


@kernel
def _forward(
    start: int, stop: int, factor: _Blocks, x: Floats, multiple: float, added: Floats, updates: Floats
) -> None:
    """`x = L^-1 (x + multiple * added)` over these blocks. Changes to the separators' rows go to `updates`."""
    offsets, rows, values = factor
    top = len(x) - len(updates)
    for block in range(start, stop):
        for i in range(block * BLOCK, (block + 1) * BLOCK):
            store(x, i, load16(x, i) + load16(added, i) * multiple)
        terms = _block_rows(x, block * BLOCK)
        for i in range(BLOCK):
            store(x, block * BLOCK + i, _weighted_sum(values, offsets[block] + i, terms))
        terms = _block_rows(x, block * BLOCK)
        for i in range(offsets[block] + BLOCK, offsets[block + 1]):
            target, product = peek(rows, i), _weighted_sum(values, i, terms)
            if target < top:
                store(x, target, load16(x, target) - product)
            else:
                store(updates, target - top, load16(updates, target - top) - product)


@step
def _subtract_rows(first: int, last: int, factor: _Blocks, x: Floats, sums: Any) -> Any:
    """`sums[k] -= values[i, k] x[rows[i]]` over these entries."""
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
def _backward(start: int, stop: int, factor: _Blocks, x: Floats) -> None:
    """`x = L^-T x` over these blocks, from the last."""
    for block in range(stop - 1, start - 1, -1):
        first, own = factor.offsets[block], block * BLOCK
        sums = _subtract_rows(first + BLOCK, factor.offsets[block + 1], factor, x, _block_rows(x, own))
        for i in range(BLOCK):
            store(x, own + i, sums[i])
        zero = sums[0] * 0
        sums = _subtract_rows(first, first + BLOCK, factor, x, (zero, zero, zero, zero, zero, zero, zero, zero))
        for i in range(BLOCK):
            store(x, own + i, 0 - sums[i])
