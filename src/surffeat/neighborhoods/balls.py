"""Finding the points in a ball, 8 at a time: a tree of boxes over points sorted along a space-filling curve."""

from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.lanes import SET_LANES_FIRST, aligned_empty, bits_of, count_set, load8, peek, store, where
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import Vector, dot
from surffeat._remembered import remembered
from surffeat._types import Floats, Ints
from surffeat.surface.clean import Clean

_FAR = 1e100  # where the padding lies


class BoxTree(NamedTuple):
    """Node i of one level holds items 8i to 8i + 7 of the next. The last level's items are leaves."""

    leaves: Floats  # (leaves, 3, 8) the points' coordinates
    boxes: Floats  # (nodes, 6, 8) the low and high corners of each node's items
    level_starts: Ints


def in_eights(rows: Floats, fill: float, dtype: type = np.float64) -> Floats:
    """Rearrange (n, c) values as (n / 8, c, 8), padded with `fill`."""
    n_whole, n_left = divmod(len(rows), 8)
    groups = aligned_empty((n_whole + (n_left > 0), rows.shape[1], 8), dtype)

    def transpose(start: int, stop: int) -> None:
        groups[start:stop] = rows[8 * start : 8 * stop].reshape(stop - start, 8, -1).transpose(0, 2, 1)

    in_chunks(transpose, n_whole, 2**14)
    groups[n_whole:] = fill
    groups[n_whole:, :, :n_left] = rows[8 * n_whole :].T
    return groups


def box_tree(points: Floats) -> BoxTree:
    leaves = in_eights(points, _FAR)
    levels, count = [leaves], len(points)
    while len(levels) == 1 or len(levels[0]) > 1:
        boxes = np.full((-(-len(levels[0]) // 8), 6, 8), _FAR)
        _enclose(levels[0], count, boxes)
        count = len(levels[0])
        levels.insert(0, boxes)
    return BoxTree(leaves, np.concatenate(levels[:-1]), np.cumsum([0, *map(len, levels[:-1])]))


@remembered
def tree_of(clean: Clean) -> BoxTree:
    return box_tree(clean.points)


@kernel
def _enclose(groups: Floats, n_items: int, out: Floats) -> None:
    """Write the box around each group of 8 points or boxes, without the padding."""
    high_corner = groups.shape[1] - 3
    for group in range(len(groups)):
        for axis in range(3):
            low, high = _FAR, -_FAR
            for item in range(min(8, n_items - 8 * group)):
                below, above = peek(groups, (group, axis, item)), peek(groups, (group, high_corner + axis, item))
                low, high = below if below < low else low, above if above > high else high
            out[group // 8, axis, group % 8], out[group // 8, 3 + axis, group % 8] = low, high


@step
def vectors_of(groups: Floats, leaf: Any) -> Vector:
    """Eight vectors of an array made by `in_eights`."""
    return load8(groups, (leaf, 0)), load8(groups, (leaf, 1)), load8(groups, (leaf, 2))


@step
def _gap(boxes: Floats, node: int, axis: int, coordinate: float) -> Floats:
    below, above = load8(boxes, (node, axis)) - coordinate, coordinate - load8(boxes, (node, axis + 3))
    gap = where(below > above, below, above)
    return where(gap > 0, gap, 0)


@step
def leaves_near(tree: BoxTree, centre: Vector, radius: float, found: Ints) -> int:
    """List in `found[0]` the leaves whose boxes reach into the ball, and count them. `found` is (2, leaves + 8)."""
    count, side = 1, (len(tree.level_starts) - 1) % 2
    found[side, 0] = 0
    for level in range(len(tree.level_starts) - 1):
        parents, children, count = found[side, :count], found[1 - side], 0
        for i in range(len(parents)):
            node, boxes = tree.level_starts[level] + peek(parents, i), tree.boxes
            gaps = _gap(boxes, node, 0, centre[0]), _gap(boxes, node, 1, centre[1]), _gap(boxes, node, 2, centre[2])
            hits = dot(gaps, gaps) <= radius * radius
            store(children, count, load8(SET_LANES_FIRST, bits_of(hits)) + 8 * peek(parents, i))
            count += count_set(hits)
        side = 1 - side
    return count
