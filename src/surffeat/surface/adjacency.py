"""Which vertices and faces touch.

Side 3f + i of a mesh runs from corner i of face f to the next corner. Indices are uint32, which spares kernels the
check for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._types import Bools, Ints

_END = 2**32 - 1


class Neighbors(NamedTuple):
    """Item v's neighbours are `indices[offsets[v] : offsets[v + 1]]`."""

    offsets: Ints
    indices: Ints


class Mesh(NamedTuple):
    """Faces and their connectivity."""

    faces: Ints  # (m, 3)
    ring: Neighbors
    mates: Ints  # (3m,) the next side on the same edge, in a cycle: itself on a boundary


@step
def next_side(side: Any) -> Any:
    return np.uint32(side - 2 if side % 3 == 2 else side + 1)


@step
def previous_side(side: Any) -> Any:
    return np.uint32(side + 2 if side % 3 == 0 else side - 1)


def connect(faces: Ints, n_vertices: int) -> Mesh:
    """Find each vertex's ring of neighbours and each side's mates, in time linear in the faces at any valence."""
    ring = Neighbors(np.zeros(n_vertices + 1, np.uint32), np.empty(2 * faces.size + 1, np.uint32))
    mates, fans = np.empty(faces.size, np.uint32), np.full(n_vertices + faces.size, _END, np.uint32)
    last_seen = np.full(2 * n_vertices, n_vertices, np.uint32)
    _link_sides(faces.ravel(), fans[:n_vertices], fans[n_vertices:], last_seen, ring, mates)
    return Mesh(faces, Neighbors(ring.offsets, ring.indices[: ring.offsets[-1]]), mates)


def boundary_vertices(mesh: Mesh) -> Bools:
    """Flag the ends of the edges that have one face."""
    on_boundary = np.zeros(len(mesh.ring.offsets) - 1, bool)
    _flag_boundary(mesh.faces.ravel(), mesh.mates, on_boundary)
    return on_boundary


def ends_of(faces: Ints, sides: Ints) -> Ints:
    """(len(sides), 2) the vertices that each side runs between."""
    face, corner = np.divmod(sides, 3)
    return np.column_stack([faces[face, corner], faces[face, (corner + 1) % 3]])


def group_by(keys: Ints, n_keys: int) -> Neighbors:
    """For each key, the positions in `keys` that hold it, in order."""
    offsets, positions = np.zeros(n_keys + 2, np.uint32), np.empty(len(keys), np.uint32)
    _counting_sort(keys, offsets, positions)
    return Neighbors(offsets[:-1], positions)


def lowest_connected(n_items: int, links: Ints) -> Ints:
    """For each item, the lowest one that it is connected to. Each row of `links` connects its items."""
    roots = np.arange(n_items, dtype=np.uint32)
    _union_find(np.ascontiguousarray(links, np.uint32), roots)
    return roots


@kernel
def _counting_sort(keys: Ints, offsets: Ints, out: Ints) -> None:
    for i in range(len(keys)):
        offsets[keys[i] + 2] += 1
    for key in range(2, len(offsets)):
        offsets[key] += offsets[key - 1]
    for i in range(len(keys)):
        out[offsets[keys[i] + 1]] = i
        offsets[keys[i] + 1] += 1


@step
def _meet(v: Any, w: Any, side: Any, last_seen: Ints, ring: Ints, count: Any, mates: Ints) -> Any:
    """Join a side between v and w to its edge, and return the new length of `ring`."""
    is_new = last_seen[2 * np.uint64(w)] != v  # used in arithmetic, because an `if` would be mispredicted
    ring[count] = w
    seen = last_seen[np.uint64(2 * w + 1)]
    first = np.uint32(seen ^ ((seen ^ side) * is_new))  # side if is_new else seen
    last_seen[2 * np.uint64(w)], last_seen[np.uint64(2 * w + 1)] = v, first
    mates[side] = side
    mates[side], mates[first] = mates[first], side  # insert it into the edge's cycle
    return np.uint32(count + is_new)


@kernel
def _link_sides(corners: Ints, heads: Ints, later: Ints, last_seen: Ints, ring: Neighbors, mates: Ints) -> None:
    """Visit the faces around each vertex v, which are a linked list of corners: `heads[v]`, then `later[corner]`.

    `last_seen[2w]` is the last v that had w as a neighbour, and `last_seen[2w + 1]` the first side found between them.
    """
    for corner in range(len(corners) - 1, -1, -1):
        later[np.uint32(corner)], heads[corners[np.uint32(corner)]] = heads[corners[np.uint32(corner)]], corner
    count = np.uint32(0)
    for v in range(len(heads)):
        leaving = heads[v]
        while leaving != _END:
            arriving = previous_side(leaving)
            count = _meet(v, corners[next_side(leaving)], leaving, last_seen, ring.indices, count, mates)
            count = _meet(v, corners[arriving], arriving, last_seen, ring.indices, count, mates)
            leaving = later[leaving]
        ring.offsets[v + 1] = count


@kernel
def _flag_boundary(corners: Ints, mates: Ints, out: Bools) -> None:
    for side in range(len(mates)):
        if mates[side] == side:
            out[corners[side]] = out[corners[next_side(side)]] = True


@step
def _find_root(parents: Ints, item: Any) -> Any:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def _union_find(links: Ints, parents: Ints) -> None:
    for link in range(len(links)):
        for i in range(1, links.shape[1]):
            a, b = _find_root(parents, links[link, 0]), _find_root(parents, links[link, i])
            if a < b:
                parents[b] = a
            else:
                parents[a] = b
    for item in range(len(parents)):
        parents[item] = parents[parents[item]]
