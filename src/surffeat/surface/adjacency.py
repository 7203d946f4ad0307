"""Which vertices and faces touch.

Side 3f + i of a mesh runs from corner i of face f to the next corner. Indices are uint32, which spares kernels the
check for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np

from surffeat._jit import kernel, step
from surffeat._types import Bools, Ints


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
    mates = np.empty(faces.size, np.uint32)
    last_seen = np.full((n_vertices, 2), n_vertices, np.uint32)
    _link_sides(faces.ravel(), group_by(faces.ravel(), n_vertices), last_seen, ring, mates)
    return Mesh(faces, Neighbors(ring.offsets, ring.indices[: ring.offsets[-1]]), mates)


def boundary_vertices(mesh: Mesh) -> Bools:
    """Flag the ends of the edges that have one face."""
    sides = np.flatnonzero(mesh.mates == np.arange(len(mesh.mates), dtype=np.uint32))
    on_boundary = np.zeros(len(mesh.ring.offsets) - 1, bool)
    on_boundary[ends_of(mesh.faces, sides)] = True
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


@kernel
def _link_sides(corners: Ints, fans: Neighbors, last_seen: Ints, ring: Neighbors, mates: Ints) -> None:
    """`last_seen[w]` holds the last vertex that met w, and a side of the edge between them."""
    count = 0
    for v in range(len(last_seen)):
        for i in range(fans.offsets[v], fans.offsets[v + 1]):
            leaving = fans.indices[i]
            arriving = previous_side(leaving)
            for side, w in ((leaving, corners[next_side(leaving)]), (arriving, corners[arriving])):
                is_new = last_seen[w, 0] != v  # used as a number, since a branch on it can't be predicted
                ring.indices[count] = w
                count += is_new
                first = np.uint32(last_seen[w, 1] ^ ((last_seen[w, 1] ^ side) * is_new))
                last_seen[w, 0], last_seen[w, 1] = v, first
                mates[side] = side
                mates[side], mates[first] = mates[first], side
        ring.offsets[v + 1] = count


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
