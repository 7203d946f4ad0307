"""Nested dissection (George 1973): an order of the rows in which the Cholesky factor stays sparse.

The matrix's graph is split into two halves and a separator, which goes last, and then each half likewise. A split is
made where one of 16 keys passes its mean. The keys are directions in space, and hop counts from far-apart vertices,
which follow a graph that is folded up. All 16 are tried at once, one to a SIMD lane and to a bit.

A vertex's state is one int64:

    bits 0 to 15    bit k is set if the vertex is below its piece's mean in key k
    bits 16 to 62   its rank: its degree if it is a hub, or else 0
    all 64 bits     set, so that the state is -1, once it is in a separator

Of an edge that crosses a split, the separator takes the end of higher rank, so one hub instead of all its neighbours.
Between equal ranks it takes the end below the mean.
"""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.lanes import aligned_empty, bits_of, load16, mask_of_bits16, repeat16, store, where
from surffeat._kernels.threads import in_chunks
from surffeat._sparse.matrix import BLOCK, Symmetric
from surffeat._types import Floats, Ints

_DIRECTIONS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1], [1, 1, -1], [1, -1, 1], [-1, 1, 1]], np.float32)
_KEY_BITS, _RANK_SHIFT, _IN_SEPARATOR = 0xFFFF, 16, -1
_LOW, _HIGH, _SEPARATOR = 0, 1, 2
_HUB_DEGREE = 40  # well above the 6 to 15 of a triangulation's ordinary vertex
_MOST_TASKS, _SMALLEST_TASK = 8, 1500  # for threads; fixed, so that the order does not depend on their number


class Dissection(NamedTuple):
    """`order` lists pieces that no edge joins, ending at `bounds[1:]`, and then the separators between them.

    Where there are several pieces, each is a whole number of blocks.
    """

    order: Ints
    bounds: Ints


def dissect(graph: Symmetric, points: Floats) -> Dissection:
    """Order a matrix's rows, given a position in space for each. Any will do; true ones give a sparser factor."""
    keys = _keys(points, graph)
    degrees = np.diff(graph.offsets)
    states = np.where(degrees > _HUB_DEGREE, degrees, 0).astype(np.int64) << _RANK_SHIFT
    pieces = [np.arange(len(points), dtype=np.uint32)]
    separators: list[Ints] = []

    def split(index: int, _: int, only_once: bool, sizes: Ints) -> None:
        piece = pieces[index]
        work = np.empty((4, len(piece) + 1), np.uint32)
        sizes[index] = _dissect(piece, graph, keys, states, only_once, work, np.empty(16, np.float32))

    while len(pieces) < _MOST_TASKS and len(points) > 2 * _SMALLEST_TASK * len(pieces):
        sizes = np.empty((len(pieces), 2), int)
        in_chunks(split, len(pieces), 1, True, sizes)
        thirds = [np.split(piece, np.cumsum(size)) for piece, size in zip(pieces, sizes, strict=True)]
        pieces = [half for third in thirds for half in third[:2]]
        separators = [third[2] for third in thirds] + separators
    pieces.sort(key=len, reverse=True)
    in_chunks(split, len(pieces), 1, False, np.empty((len(pieces), 2), int))
    return Dissection(np.concatenate(pieces + separators), np.cumsum([0, *map(len, pieces)]))


def _keys(points: Floats, graph: Symmetric) -> Floats:
    """(n, 16): 7 directions, the row's number, and the hops from 8 vertices, each the farthest from those before."""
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
def _count_hops(graph: Symmetric, source: int, queue: Ints, out: Floats) -> None:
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
                w = graph.columns[i]
                if out[w] < 0:
                    out[w], queue[tail] = out[v] + 1, w
                    tail += 1


@step
def _best_key(piece: Ints, graph: Symmetric, keys: Floats, states: Ints, separated: Ints, scores: Floats) -> int:
    """Choose the key whose split has the greatest `low * high / separator`, in numbers of vertices.

    It sets the states' key bits, and bit k of `separated[i]` if the separator of key k takes `piece[i]`.
    """
    zero = repeat16(np.float32(0))
    origin, mean, n_low, n_separated = load16(keys, piece[0]), zero, zero, zero
    for i in range(len(piece)):
        mean += load16(keys, piece[i]) - origin
    mean = mean / len(piece)
    for i in range(len(piece)):
        v = piece[i]
        states[v] = states[v] & ~_KEY_BITS | bits_of(load16(keys, v) - origin < mean)
    for i in range(len(piece)):
        v, taken = piece[i], 0
        own = states[v]
        for j in range(graph.offsets[v], graph.offsets[v + 1]):
            other = states[graph.columns[j]]
            lead = (own >> _RANK_SHIFT) - (other >> _RANK_SHIFT)
            # Negating a truth value gives all bits or none. Branches here would be mispredicted.
            is_this_end = (own & -np.int64(lead == 0)) | -np.int64(lead > 0)
            taken |= (own ^ other) & is_this_end & -np.int64(other != _IN_SEPARATOR)
        separated[i] = taken & _KEY_BITS
        n_low = where(mask_of_bits16(own & ~taken), n_low + 1, n_low)
        n_separated = where(mask_of_bits16(taken), n_separated + 1, n_separated)
    # The 0.01 lets splits with an empty half be compared too.
    store(scores, 0, (n_low + 0.01) * (len(piece) + 0.01 - n_low - n_separated) / (n_separated + 1))
    best = 0
    for key in range(16):
        best = key if scores[key] > scores[best] else best
    return best


@kernel
def _dissect(
    order: Ints, graph: Symmetric, keys: Floats, states: Ints, only_once: bool, work: Ints, scores: Floats
) -> tuple[int, int]:
    """Rearrange `order` as low half, high half, separator, and then each half likewise. Return the last halves' sizes.

    The halves are rounded down to whole blocks, and the separator takes the rest.
    """
    separated, sides, copy, stack = work[0], work[1], work[2], work[3]
    start, stop, depth, n_low, n_high = 0, len(order), 0, 0, 0
    while True:
        piece = order[start:stop]
        if len(piece) > 2 * BLOCK:
            key = _best_key(piece, graph, keys, states, separated, scores)
            n_low = n_high = 0
            for i in range(len(piece)):
                copy[i] = piece[i]
                half = _LOW if states[piece[i]] >> key & 1 else _HIGH
                sides[i] = _SEPARATOR if separated[i] >> key & 1 else half
                n_low, n_high = n_low + (sides[i] == _LOW), n_high + (sides[i] == _HIGH)
            n_low, n_high = n_low - n_low % BLOCK, n_high - n_high % BLOCK
            if n_low + n_high == len(piece) and (n_low == 0 or n_high == 0):  # no key told the vertices apart
                n_low, n_high = max(n_low - BLOCK, 0), max(n_high - BLOCK, 0)
            low, high, last = 0, n_low, n_low + n_high
            for i in range(len(piece)):
                if sides[i] == _LOW and low < n_low:
                    piece[low] = copy[i]
                    low += 1
                elif sides[i] == _HIGH and high < n_low + n_high:
                    piece[high] = copy[i]
                    high += 1
                else:
                    piece[last], states[copy[i]] = copy[i], _IN_SEPARATOR
                    last += 1
            if only_once:
                return n_low, n_high
            stack[depth], stack[depth + 1] = start + n_low, start + n_low + n_high  # the high half waits
            stop, depth = start + n_low, depth + 2
        elif depth:
            depth -= 2
            start, stop = stack[depth], stack[depth + 1]
        else:
            return n_low, n_high
