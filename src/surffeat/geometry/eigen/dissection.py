"""Nested dissection: a vertex order in which the Cholesky factor stays sparse.

Each piece is cut where one of 16 keys passes its mean, by the key that gives the shortest cut for its balance. The
keys are directions in space and hop counts from far-apart vertices, which follow a folded surface.
"""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.lanes import aligned_empty, bits_of, load16, mask_of_bits16, repeat16, store, where
from surffeat._kernels.threads import in_chunks
from surffeat._types import Floats, Ints
from surffeat.surface.adjacency import Neighbors

BLOCK = 8  # every piece holds a whole number of blocks
_DIRECTIONS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1], [1, 1, -1], [1, -1, 1], [-1, 1, 1]], np.float32)
_HUB_DEGREE = 40
_PLACED = -1
_SMALLEST_TASK = 1500


class Dissection(NamedTuple):
    """`order` lists pieces that no edge joins, ending at `bounds[1:]`, and then the cuts between them."""

    order: Ints
    bounds: Ints


def dissect(points: Floats, graph: Neighbors) -> Dissection:
    keys = _keys(points, graph)
    degrees = np.diff(graph.offsets)
    # A cut edge is given to its end of higher rank, so that a hub is cut out instead of all its neighbours.
    states = np.where(degrees > _HUB_DEGREE, degrees, 0).astype(np.int64) << 16
    pieces = [np.arange(len(points), dtype=np.uint32)]
    cuts: list[Ints] = []

    def split(index: int, _: int, only_once: bool, sizes: Ints) -> None:
        piece = pieces[index]
        work = np.empty((3, len(piece) + 1), np.uint32)
        sizes[index] = _dissect(piece, graph, keys, states, only_once, work, np.empty((2, 16), np.float32))

    while len(pieces) < 8 and len(points) > 2 * _SMALLEST_TASK * len(pieces):
        sizes = np.empty((len(pieces), 2), int)
        in_chunks(split, len(pieces), 1, True, sizes)
        thirds = [np.split(piece, np.cumsum(size)) for piece, size in zip(pieces, sizes, strict=True)]
        pieces, cuts = [half for third in thirds for half in third[:2]], [third[2] for third in thirds] + cuts
    pieces.sort(key=len, reverse=True)
    in_chunks(split, len(pieces), 1, False, np.empty((len(pieces), 2), int))
    return Dissection(np.concatenate(pieces + cuts), np.cumsum([0, *map(len, pieces)]))


def _keys(points: Floats, graph: Neighbors) -> Floats:
    n = len(points)
    keys, hops = aligned_empty((n, 16), np.float32), np.full((8, n), -1, np.float32)
    keys[:, :7] = np.einsum("da,an->dn", _DIRECTIONS, points.T.astype(np.float32, order="C")).T
    keys[:, 7] = np.arange(n)  # tells any points apart
    queue, from_sources = np.empty(n + 1, np.uint32), keys[:, 0].copy()
    for index, counts in enumerate(hops):
        _count_hops(graph, int(from_sources.argmax()), queue, counts)
        from_sources = np.minimum(from_sources, counts) if index else counts
    keys[:, 8:] = hops.T
    return keys


@kernel
def _count_hops(graph: Neighbors, source: int, queue: Ints, out: Floats) -> None:
    """Search breadth first from `source`, and then through each part that it does not reach."""
    head = tail = 0
    for attempt in range(-1, len(out)):
        seed = source if attempt < 0 else attempt
        if out[seed] < 0:
            out[seed], queue[tail] = out[queue[tail - 1]] + 1 if tail else 0, seed
            tail += 1
        while head < tail:
            v = queue[head]
            head += 1
            for i in range(graph.offsets[v], graph.offsets[v + 1]):
                w = graph.indices[i]
                if out[w] < 0:
                    out[w], queue[tail] = out[v] + 1, w
                    tail += 1


@step
def _best_key(piece: Ints, graph: Neighbors, keys: Floats, states: Ints, in_cut: Ints, counts: Floats) -> int:
    """Set bit k of a vertex's state if it is low in key k, and of `in_cut` if that key's cut takes it."""
    zero = repeat16(np.float32(0))
    origin, mean, n_low, n_cut = load16(keys, piece[0]), zero, zero, zero
    for i in range(len(piece)):
        mean += load16(keys, piece[i]) - origin
    mean = mean / len(piece)
    for i in range(len(piece)):
        v = piece[i]
        states[v] = states[v] & ~0xFFFF | bits_of(load16(keys, v) - origin < mean)
    for i in range(len(piece)):
        v, cut = piece[i], 0
        own = states[v]
        for j in range(graph.offsets[v], graph.offsets[v + 1]):
            other = states[graph.indices[j]]
            claim = (own & -np.int64(own >> 16 == other >> 16)) | -np.int64(own >> 16 > other >> 16)
            cut |= (own ^ other) & claim & ~(other >> 63)
        in_cut[i] = cut & 0xFFFF
        n_low = where(mask_of_bits16(own & ~cut), n_low + 1, n_low)
        n_cut = where(mask_of_bits16(cut), n_cut + 1, n_cut)
    store(counts, 0, (n_low + 0.01) * (len(piece) + 0.01 - n_low - n_cut) / (n_cut + 1))
    best = 0
    for key in range(16):
        best = key if counts[0, key] > counts[0, best] else best
    return best


@kernel
def _dissect(
    order: Ints, graph: Neighbors, keys: Floats, states: Ints, only_once: bool, work: Ints, counts: Floats
) -> tuple[int, int]:
    """Rearrange `order` as low half, high half, cut, and then each half likewise. Return the last halves' sizes."""
    in_cut, copy, stack = work[0], work[1], work[2]
    start, stop, depth, n_low, n_high = 0, len(order), 0, 0, 0
    while True:
        piece = order[start:stop]
        if len(piece) > 2 * BLOCK:
            key = _best_key(piece, graph, keys, states, in_cut, counts)
            n_low = n_high = 0
            for i in range(len(piece)):
                copy[i] = piece[i]
                in_cut[i] = (in_cut[i] >> key & 1) * 2 | ~states[piece[i]] >> key & 1  # 0 low, 1 high, more: cut
                n_low, n_high = n_low + (in_cut[i] == 0), n_high + (in_cut[i] == 1)
            n_low, n_high = n_low - n_low % BLOCK, n_high - n_high % BLOCK
            if n_low + n_high == len(piece) and (n_low == 0 or n_high == 0):  # no key told the vertices apart
                n_low, n_high = max(n_low - BLOCK, 0), max(n_high - BLOCK, 0)
            low, high, cut = 0, n_low, n_low + n_high
            for i in range(len(piece)):
                if in_cut[i] == 0 and low < n_low:
                    piece[low] = copy[i]
                    low += 1
                elif in_cut[i] == 1 and high < n_low + n_high:
                    piece[high] = copy[i]
                    high += 1
                else:
                    piece[cut], states[copy[i]] = copy[i], _PLACED
                    cut += 1
            if only_once:
                return n_low, n_high
            stack[depth], stack[depth + 1] = start + n_low, start + n_low + n_high
            stop, depth = start + n_low, depth + 2
        elif depth:
            depth -= 2
            start, stop = stack[depth], stack[depth + 1]
        else:
            return n_low, n_high
