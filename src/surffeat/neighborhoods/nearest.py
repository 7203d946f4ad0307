"""Nearest neighbours in a cloud. Each centre's are listed in the order of their numbers."""

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.lanes import SET_LANES_FIRST, bits_of, count_set, load8, peek, repeat16, store
from surffeat._kernels.vectors import Vector, dot, minus, row
from surffeat._types import Floats, Ints
from surffeat.neighborhoods.balls import BoxTree, leaves_near, tree_of, vectors_of
from surffeat.neighborhoods.selection import bracket_rank
from surffeat.surface.adjacency import Neighbors
from surffeat.surface.clean import Clean

_TIE_MARGIN = 100  # enough for the ring around the pole of a surface of revolution
_TIE_FACTOR = 1 + 2e-6  # on squared distances


def nearest(clean: Clean, centres: Ints, count: int) -> tuple[Neighbors, Floats]:
    """Each centre's `count` nearest other points, and the distance to the last.

    Up to 100 more that tie with the last are included, so that the choice does not depend on their order.
    """
    return nearest_to(clean, clean.points.take(centres, axis=0), count)


def nearest_to(clean: Clean, positions: Floats, count: int) -> tuple[Neighbors, Floats]:
    """`nearest`, for any positions. A point at the very position is left out."""
    n, tree = len(clean.points), tree_of(clean)
    count, reaches = min(count, n - 1), np.zeros(len(positions))
    offsets = np.zeros(len(positions) + 1, np.uint32)
    indices = np.empty(len(positions) * (count + _TIE_MARGIN) + 1, np.uint32)
    if count:
        scratch = np.empty((2, len(tree.leaves) + 8), np.int32), np.empty(n + 16, np.int32), np.empty(n + 16)
        _find_nearest(clean.points, tree, positions, count, *scratch, Neighbors(offsets, indices), reaches)
    return Neighbors(offsets, indices[: offsets[-1]]), reaches


def within(clean: Clean, centres: Ints, radius: float) -> Neighbors:
    """The other points within `radius` of each centre."""
    tree, offsets = tree_of(clean), np.zeros(len(centres) + 1, np.uint32)
    found, indices = np.empty((2, len(tree.leaves) + 8), np.int32), np.empty(len(clean.points) + 16, np.int32)
    for is_counting in (True, False):
        _find_within(
            clean.points, tree, centres.astype(np.int64), min(radius, 1e50), is_counting, found, offsets, indices
        )
        indices = np.empty(int(offsets[-1]) + 16, np.int32) if is_counting else indices
    return Neighbors(offsets, indices[: offsets[-1]].view(np.uint32))


def owners(neighbors: Neighbors) -> Ints:
    """For each entry of `neighbors.indices`, the item whose neighbour it is."""
    return np.repeat(np.arange(len(neighbors.offsets) - 1), np.diff(neighbors.offsets))


def distances(clean: Clean, centres: Ints, neighbors: Neighbors) -> Floats:
    """For each entry of `neighbors.indices`, its distance from its centre."""
    offsets = clean.points.take(neighbors.indices, axis=0) - clean.points.take(centres[owners(neighbors)], axis=0)
    return np.sqrt(np.einsum("ij,ij->i", offsets, offsets))


@step
def _gather(tree: BoxTree, leaves: Ints, centre: Vector, radius: float, out: Ints) -> tuple[int, int]:
    """List the other points in the ball. Return their number, and that of those whose ties are all in it too."""
    count = n_sure = 0
    for i in range(len(leaves)):
        offsets = minus(vectors_of(tree.leaves, peek(leaves, i)), centre)
        squares = dot(offsets, offsets)
        inside = (squares <= radius * radius) & (squares > 0)
        store(out, count, load8(SET_LANES_FIRST, bits_of(inside)) + 8 * peek(leaves, i))
        count += count_set(inside)
        n_sure += count_set(inside & (squares * _TIE_FACTOR < radius * radius))
    return count, n_sure


@step
def _gather_enough(
    tree: BoxTree, centre: Vector, radius: float, count: int, found: Ints, out: Ints
) -> tuple[int, float]:
    """Adjust the radius until the ball holds `count` points, and if possible not many times more."""
    too_small, too_large, n_shrinks = 0.0, np.inf, 0
    while True:
        n_leaves = leaves_near(tree, centre, radius, found)
        if n_leaves > count + 32 and n_shrinks < 16:
            too_large, n_shrinks = radius, n_shrinks + 1
            radius = (too_small + too_large) / 2
            continue
        n_gathered, n_sure = _gather(tree, found[0][:n_leaves], centre, radius, out)
        if n_sure >= count or radius > 1e3:
            return n_gathered, radius
        too_small, n_shrinks = radius, n_shrinks + (too_large < np.inf)
        radius = min(1.3 * radius, (too_small + too_large) / 2) if n_shrinks < 16 else 1.3 * radius


@step
def _select(values: Floats, size: int, rank: int, above_all: float) -> float:
    """The `rank`th smallest value, counted from 1."""
    store(values, size, repeat16(np.inf))
    high, largest = bracket_rank(values, size, rank, above_all, 1e-14)[1], 0.0
    for i in range(size):
        largest = max(largest, values[i] if values[i] <= high else 0.0)
    return largest


@kernel
def _find_nearest(
    points: Floats,
    tree: BoxTree,
    centres: Floats,
    count: int,
    found: Ints,
    candidates: Ints,
    squares: Floats,
    out: Neighbors,
    reaches: Floats,
) -> None:
    end, guess = 0, np.sqrt(count / len(points))
    for i in range(len(centres)):
        centre = row(centres, i)
        size, radius = _gather_enough(tree, centre, guess, count, found, candidates)
        for j in range(size):
            offset = minus(row(points, np.uint32(candidates[j])), centre)
            squares[j] = dot(offset, offset)
        last = _select(squares, size, count, 1.01 * radius * radius)
        reaches[i], room_for_ties = np.sqrt(last), count + _TIE_MARGIN
        for j in range(size):
            room_for_ties -= squares[j] * _TIE_FACTOR < last
        for j in range(size):
            out.indices[np.uint64(end)] = candidates[j]
            is_nearer = squares[j] * _TIE_FACTOR < last
            is_tie = (squares[j] <= last * _TIE_FACTOR) & (room_for_ties > 0) & (not is_nearer)
            end, room_for_ties = end + (is_nearer | is_tie), room_for_ties - is_tie
        out.offsets[i + 1], guess = end, 1.15 * reaches[i] + 1e-100


@kernel
def _find_within(
    points: Floats,
    tree: BoxTree,
    centres: Ints,
    radius: float,
    is_counting: bool,
    found: Ints,
    offsets: Ints,
    out: Ints,
) -> None:
    for i in range(len(centres)):
        centre, first = row(points, centres[i]), 0 if is_counting else offsets[i]
        leaves = found[0][: leaves_near(tree, centre, radius, found)]
        offsets[i + 1] = offsets[i] + _gather(tree, leaves, centre, radius, out[first:])[0]
