"""The cotangent Laplacian of a mesh's intrinsic Delaunay triangulation (Sharp and Crane 2020).

It is built on the tufted cover: a front and a back copy of each face, glued into a closed manifold on which any edge
can be flipped. The matrices equal the robust-laplacian package's, which takes longer than the whole eigensolve.
They differ only beside a vertex so far away that its mollification would swamp the whole surface.
"""

from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.vectors import dot, minus, row
from surffeat._types import Bools, Floats, Ints
from surffeat.surface.adjacency import Mesh, ends_of, next_side, previous_side

_MOLLIFICATION = 1e-5  # of the mean edge length: the slack given to every triangle inequality
_DELAUNAY_TOLERANCE = 1e-6  # both are robust-laplacian's
_OUTLYING = 1e4  # times the upper quartile: longer edges lead to a misplaced vertex, and would rule the mean
_LEAST_SLACK = 1e-6  # of a face's longest side, beside such a vertex


class Cover(NamedTuple):
    """By side."""

    tails: Ints
    twins: Ints
    lengths: Floats


def tufted_laplacian(points: Floats, mesh: Mesh) -> tuple[Ints, Floats, Floats]:
    """Return the edges, their weights and the vertices' masses."""
    cover = delaunay_cover(points, mesh)
    size, n_copies = len(cover.tails), len(cover.tails) // mesh.faces.size
    edges, weights, mass = np.empty((size // 2, 2), np.uint32), np.empty(size // 2), np.zeros(len(points))
    count = _collect_weights(cover, edges, weights, mass)
    return edges[:count], weights[:count] / n_copies, mass / n_copies


def delaunay_cover(points: Floats, mesh: Mesh) -> Cover:
    """The same surface as a closed manifold of well-shaped triangles, which have lengths but no place in space."""
    corners, sides = mesh.faces.ravel(), np.arange(mesh.faces.size, dtype=np.uint32)
    branching = np.flatnonzero(mesh.mates[mesh.mates] != sides)
    # On a closed, oriented manifold the two copies never meet, and one will do.
    n_copies = 2 if len(branching) or (corners[mesh.mates] == corners).any() else 1
    size = n_copies * len(sides)
    cover = Cover(np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(size))
    longest = _OUTLYING * _quartile(points, mesh)
    _build_cover(points, corners, _mates_by_angle(points, mesh, branching), longest, cover)
    if cover.lengths.max() > longest:
        _mollify_locally(cover, len(points))
    _flip_to_delaunay(cover, np.empty(size, np.uint32), np.zeros(size, bool))
    return cover


def _quartile(points: Floats, mesh: Mesh) -> float:
    """The upper quartile of the sides' lengths, in a sample of the faces."""
    corners = points[mesh.faces[:: len(mesh.faces) // 200 + 1]]
    squares = np.square(corners - corners[:, [1, 2, 0]]).sum(axis=2).ravel()
    return float(np.sqrt(np.sort(squares)[len(squares) * 3 // 4]))


def _mollify_locally(cover: Cover, n_vertices: int) -> None:
    """Lengthen all the edges at a vertex by one amount. That adds slack at its corners, and changes no other's."""
    lengths, tails = cover.lengths.reshape(-1, 3), cover.tails.reshape(-1, 3)
    while True:
        slack = lengths + np.roll(lengths, 1, axis=1) - np.roll(lengths, -1, axis=1)
        wanted, padding = _LEAST_SLACK * lengths.max(axis=1, keepdims=True), np.zeros(n_vertices)
        np.maximum.at(padding, tails, np.where(slack < wanted, wanted - slack / 2, 0))
        if not padding.any():
            return
        lengths += padding[tails] + padding[np.roll(tails, -1, axis=1)]


def _mates_by_angle(points: Floats, mesh: Mesh, branching: Ints) -> Ints:
    """The mates, with the faces of each non-manifold edge in their order around it."""
    if not len(branching):
        return mesh.mates
    ends = np.sort(ends_of(mesh.faces, branching), axis=1).astype(np.int64)
    _, first, edge = np.unique(ends[:, 0] << 32 | ends[:, 1], return_index=True, return_inverse=True)
    axis = points[ends[:, 1]] - points[ends[:, 0]]
    axis /= np.linalg.norm(axis, axis=1, keepdims=True)
    across = np.cross(axis, points[mesh.faces[branching // 3, (branching + 2) % 3]] - points[ends[:, 0]])
    reference = across[first][edge]
    angles = np.arctan2((np.cross(reference, across) * axis).sum(axis=1), (reference * across).sum(axis=1))
    order = np.lexsort((angles, edge))
    starts = np.flatnonzero(np.diff(edge[order], prepend=-1))
    following = np.arange(1, len(order) + 1)
    following[np.append(starts[1:], len(order)) - 1] = starts
    mates = mesh.mates.copy()
    mates[branching[order]] = branching[order[following]]
    return mates


@step
def _copy_running(upward: bool, side: Any, corners: Ints) -> Any:
    """The front or the back copy of a side: the one that runs from its lower vertex up, or else down."""
    is_front = (corners[side] < corners[next_side(side)]) == upward
    return np.uint32(side if is_front else 2 * len(corners) - 1 - side)


@kernel
def _build_cover(points: Floats, corners: Ints, mates: Ints, longest: float, cover: Cover) -> None:
    """The back copies are the front's sides in reverse order. Edges beyond `longest` have no say in the mollifying."""
    n_sides, size = len(corners), len(cover.tails)
    summed, n_edges = 0.0, 0
    for side in range(n_sides):
        offset = minus(row(points, corners[next_side(side)]), row(points, corners[side]))
        cover.tails[side], cover.lengths[side] = corners[side], np.sqrt(dot(offset, offset))
        is_counted = (mates[side] <= side) & (cover.lengths[side] <= longest)  # each edge once
        summed, n_edges = summed + cover.lengths[side] * is_counted, n_edges + is_counted
        up, down = _copy_running(True, side, corners), _copy_running(False, mates[side], corners)
        if up < size:
            cover.twins[up], cover.twins[down] = down, up
    padding = 0.0
    for side in range(n_sides):
        slack = cover.lengths[next_side(side)] + cover.lengths[previous_side(side)] - cover.lengths[side]
        if max(cover.lengths[next_side(side)], cover.lengths[previous_side(side)]) <= longest:
            padding = max(padding, _MOLLIFICATION * summed / n_edges - slack)
    for side in range(n_sides):
        cover.lengths[side] += padding
        if size > n_sides:
            cover.tails[size - 1 - side], cover.lengths[size - 1 - side] = corners[next_side(side)], cover.lengths[side]


@step
def _area_and_cotangent(lengths: Floats, side: Any) -> tuple[float, float]:
    """The area of a side's face, and the cotangent of the angle opposite the side."""
    a, b, c = lengths[side], lengths[next_side(side)], lengths[previous_side(side)]
    area = np.sqrt((a + b + c) * (b + c - a) * (a + c - b) * (a + b - c)) / 4
    return area, (b * b + c * c - a * a) / (4 * area)


@step
def _is_triangle(a: float, b: float, c: float) -> bool:
    return a + b + c > (2 + 1e-14) * max(a, b, c)


@step
def _flip(cover: Cover, side: Any, area: float) -> bool:
    """Turn the edge of the faces abc and bad, of this area together, into dc, unless rounding would flatten a face."""
    tails, twins, lengths = cover
    twin = twins[side]
    bc, ca, ad, db = next_side(side), previous_side(side), next_side(twin), previous_side(twin)
    along = (lengths[ca] * lengths[ca] - lengths[bc] * lengths[bc]) - (
        lengths[ad] * lengths[ad] - lengths[db] * lengths[db]
    )
    dc = np.sqrt(along * along / 4 + 4 * area * area) / lengths[side]
    if not (_is_triangle(dc, lengths[ca], lengths[ad]) and _is_triangle(dc, lengths[db], lengths[bc])):
        return False
    lengths[side] = lengths[twin] = dc
    a, b, c, d = tails[side], tails[twin], tails[ca], tails[db]
    tails[side], tails[bc], tails[ca], tails[twin], tails[ad], tails[db] = d, c, a, c, d, b
    # The four outer sides each move one place round. Their twins may be among them.
    old, new = (ca, ad, db, bc), (bc, ca, ad, db)
    lengths[bc], lengths[ca], lengths[ad], lengths[db] = lengths[ca], lengths[ad], lengths[db], lengths[bc]
    outside = twins[ca], twins[ad], twins[db], twins[bc]
    for i in range(4):
        other = outside[i]
        for j in range(4):
            other = new[j] if outside[i] == old[j] else other
        twins[new[i]], twins[other] = other, new[i]
    return True


@kernel
def _flip_to_delaunay(cover: Cover, stack: Ints, is_stacked: Bools) -> None:
    for seed in range(len(stack)):
        stack[0], depth = seed, int(seed < cover.twins[seed])
        while depth:
            depth -= 1
            side = stack[depth]
            twin, is_stacked[side] = cover.twins[side], False
            area, cotangent = _area_and_cotangent(cover.lengths, side)
            twin_area, twin_cotangent = _area_and_cotangent(cover.lengths, twin)
            is_due = (cotangent + twin_cotangent) / 2 < -_DELAUNAY_TOLERANCE and side // 3 != twin // 3
            if is_due and _flip(cover, side, area + twin_area):
                for outer in (next_side(side), previous_side(side), next_side(twin), previous_side(twin)):
                    if not is_stacked[outer]:
                        stack[depth], is_stacked[outer] = outer, True
                        depth += 1


@kernel
def _collect_weights(cover: Cover, edges: Ints, weights: Floats, mass: Floats) -> int:
    count = 0
    for side in range(len(cover.tails)):
        twin = cover.twins[side]
        area, cotangent = _area_and_cotangent(cover.lengths, side)
        mass[cover.tails[side]] += area / 3
        if side < twin and cover.tails[side] != cover.tails[twin]:
            edges[count, 0], edges[count, 1] = cover.tails[side], cover.tails[twin]
            weights[count] = (cotangent + _area_and_cotangent(cover.lengths, twin)[1]) / 2
            count += 1
    return count
