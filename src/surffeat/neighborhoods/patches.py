"""Neighbourhoods, found for 64 consecutive vertices at a time.

Such a cluster is compact, so its neighbourhoods mostly overlap. Their union is the cluster's patch, and each member
has a mask whose bit i says that it is a neighbour of the cluster's vertex i. One search then serves all 64.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.lanes import SET_LANES_FIRST, bits_of, count_set, load8, peek, store
from surffeat._kernels.threads import in_chunks, per_thread
from surffeat._kernels.vectors import dot, minus, row
from surffeat._types import Bools, Floats, Ints
from surffeat.neighborhoods.nearest import nearest, within
from surffeat.surface.adjacency import Neighbors
from surffeat.surface.clean import Clean

CLUSTER = 64
_CLUSTERS_PER_CHUNK = 16
_SPARE_ENTRIES = 32768
_UNCHANGED, _GREW, _NEW = range(3)  # what became of a member's mask in the last round
_HUB = 256  # a search passes through no vertex with more neighbours, or a fan would cost the square of its size


class Reach(NamedTuple):
    """A neighbourhood's size: a radius if one is given, else rings. A cloud takes as many points as the rings hold."""

    rings: int
    radius: float | None = None


class Patches(NamedTuple):
    """Patch i surrounds the vertices from `firsts[i]` on. Its members lie between `offsets[i]` and the next."""

    firsts: Ints
    wanted: Ints  # a mask of the cluster's vertices that were asked for
    offsets: Ints
    members: Ints
    masks: Ints


class _Search(NamedTuple):
    reached: Ints  # by vertex: the mask so far. All zero between searches
    allowed: Ints  # by member: the centres that it is close enough to
    growth: Ints  # by member: `_UNCHANGED`, `_GREW` or `_NEW`
    members: Ints
    masks: Ints


def for_each_patch(clean: Clean, wanted: Bools, reach: Reach, crowding: int, visit: Callable[[Patches], None]) -> None:
    """Call `visit`, from several threads, with the patches of the wanted vertices.

    The order of a vertex's neighbours does not depend on what else is wanted. A cloud takes `crowding` times as many
    points as the rings hold.
    """
    n = len(clean.points)
    bits = np.zeros(-(-n // CLUSTER), "<i8")
    bits.view(np.uint8)[: -(-n // 8)] = np.packbits(wanted, bitorder="little")
    firsts, bits = CLUSTER * np.flatnonzero(bits), bits[bits != 0]
    size = n + 1 + _SPARE_ENTRIES
    reached = per_thread(lambda: np.zeros(n, np.int64))
    scratch = per_thread(
        lambda: _Search(
            reached(),
            np.empty(size, np.int64),
            np.empty(size, np.uint8),
            np.empty(size, np.uint32),
            np.empty(size, np.int64),
        )
    )

    def search_mesh(start: int, stop: int, ring: Neighbors) -> None:
        search = scratch()
        rounds, radius = (min(reach.rings, n), np.inf) if reach.radius is None else (n, reach.radius)
        while start < stop:
            offsets = np.zeros(stop - start + 1, np.uint32)
            end = start + _grow_patches(clean.points, ring, firsts[start:stop], rounds, radius, search, offsets)
            visit(Patches(firsts[start:end], bits[start:end], offsets, search.members, search.masks))
            start = end

    def search_cloud(start: int, stop: int) -> None:
        centres = (firsts[start:stop, None] + np.arange(CLUSTER)).ravel()
        centres = centres[np.unpackbits(bits[start:stop].view(np.uint8), bitorder="little").view(bool)]
        if reach.radius is None:
            neighbors, _ = nearest(clean, centres, crowding * 3 * reach.rings * (reach.rings + 1))
        else:
            neighbors = within(clean, centres, reach.radius)
        offsets, size = np.zeros(stop - start + 1, np.uint32), len(neighbors.indices) + 1
        keys, masks = np.empty(size, np.int64), np.empty(size, np.int64)
        _unite(centres, neighbors, reached(), offsets, keys, masks)
        order = np.argsort(keys[: offsets[-1]])
        visit(Patches(firsts[start:stop], bits[start:stop], offsets, keys[order].astype(np.uint32), masks[order]))

    if clean.mesh is None:
        in_chunks(search_cloud, len(firsts), _CLUSTERS_PER_CHUNK if (reach.radius, crowding) == (None, 1) else 1)
    else:
        in_chunks(search_mesh, len(firsts), _CLUSTERS_PER_CHUNK, clean.mesh.ring)


@step
def entries_of(patches: Patches, patch: int, centres: int, out: Ints) -> int:
    """List where the patch holds a neighbour of one of the `centres`, a mask, and count those. `out` needs 8 spare."""
    start, stop, count = np.int64(patches.offsets[patch]), np.int64(patches.offsets[patch + 1]), 0
    while start + 8 <= stop:
        hits = (load8(patches.masks, start) & centres) != 0
        store(out, count, load8(SET_LANES_FIRST, bits_of(hits)) + start)
        count += count_set(hits)
        start += 8
    for entry in range(start, stop):
        out[count] = entry
        count += patches.masks[entry] & centres != 0
    return count


@kernel
def _unite(centres: Ints, neighbors: Neighbors, reached: Ints, offsets: Ints, keys: Ints, masks: Ints) -> None:
    """Join the neighbours of each cluster's centres. A key is the patch's number, with the member's in the low half."""
    patch = end = 0
    for i in range(len(centres)):
        for j in range(neighbors.offsets[i], neighbors.offsets[i + 1]):
            member = neighbors.indices[j]
            keys[np.uint64(end)] = patch << 32 | member
            end += reached[member] == 0
            reached[member] |= 1 << centres[i] % CLUSTER
        if i + 1 == len(centres) or centres[i + 1] // CLUSTER != centres[i] // CLUSTER:
            for entry in range(offsets[patch], end):
                masks[entry], reached[np.uint32(keys[entry])] = reached[np.uint32(keys[entry])], 0
            patch += 1
            offsets[patch] = end


@step
def _centres_within(points: Floats, first: int, vertex: int, radius: float) -> int:
    mask = 0
    for centre in range(first, min(first + CLUSTER, len(points))):
        offset = minus(row(points, centre), row(points, vertex))
        mask |= (dot(offset, offset) <= radius * radius) << (centre - first)
    return mask


@step
def _reach(search: _Search, vertex: Any, mask: int, end: int, may_be_new: bool) -> int:
    before = search.reached[vertex]
    search.reached[vertex] = before | mask
    if may_be_new:
        search.members[np.uint32(end)] = vertex
        end += before == 0
    return end


@step
def _pass_on(ring: Neighbors, search: _Search, entry: Any, end: int, is_first_time: bool, hub: int) -> int:
    """Give a member's mask to its neighbours, and return the patch's new end."""
    vertex, mask = search.members[entry], search.masks[entry]
    low, high = np.int64(ring.offsets[vertex]), np.int64(peek(ring.offsets, vertex + 1))
    if 4 <= high - low <= 8:  # meeting some twice is cheaper than mispredicting how many there are
        for first in (low, high - 4):
            for j in range(4):
                end = _reach(search, peek(ring.indices, first + j), mask, end, is_first_time)
    elif high - low <= hub:
        while low < high:
            end = _reach(search, peek(ring.indices, low), mask, end, True)
            low += 1
    return end


@step
def _spread(ring: Neighbors, search: _Search, start: int, stop: int, hub: int) -> int:
    """Pass the masks that grew on to the members' neighbours, and return the patch's new end."""
    end = stop
    for i in range(np.uint32(start), np.uint32(stop)):
        if search.growth[i] == _NEW:
            end = _pass_on(ring, search, i, end, True, hub)
        elif search.growth[i] == _GREW:
            _pass_on(ring, search, i, end, False, hub)
    return end


@kernel
def _grow_patches(
    points: Floats, ring: Neighbors, firsts: Ints, rounds: int, radius: float, search: _Search, offsets: Ints
) -> int:
    """Search outward from each cluster while a whole mesh would still fit in `search`. Return how many were done."""
    n_done = end = 0
    while n_done < len(firsts) and end <= _SPARE_ENTRIES:
        first, start = firsts[n_done], end
        for vertex in range(first, min(first + CLUSTER, len(points))):
            search.members[end], search.reached[vertex] = vertex, 1 << (vertex - first)
            end += 1
        known = start
        for round_ in range(rounds + 1):
            for i in range(np.uint32(known), np.uint32(end)):
                search.allowed[i] = (
                    -1 if radius == np.inf else _centres_within(points, first, search.members[i], radius)
                )
                search.masks[i] = 0
            known, has_grown = end, False
            for i in range(np.uint32(start), np.uint32(end)):
                mask = search.reached[search.members[i]] & search.allowed[i]
                before = search.masks[i]
                search.growth[i] = _UNCHANGED if mask == before else _GREW if before else _NEW
                has_grown |= mask != before
                search.masks[i] = mask
            if round_ == rounds or not has_grown:
                break
            end = _spread(ring, search, start, end, _HUB if round_ else len(points))
        for i in range(np.uint32(start), np.uint32(end)):
            search.reached[search.members[i]] = 0
        n_done += 1
        offsets[n_done] = end
    return n_done
