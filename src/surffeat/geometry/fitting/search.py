"""The nodes that a fit rests on: those that can be reached through the graph without leaving its ellipsoid.

Eight consecutive supports mostly overlap, so one search serves them all. Bit i of a mask, and lane i of a sample,
belong to the i-th of them. A node that is no member of a support has weight zero in its lane.
"""

from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import step
from surffeat._kernels.lanes import (
    SET_LANES_FIRST,
    aligned_empty,
    bits_of,
    count_set,
    load8,
    peek,
    repeat8,
    sqrt,
    store,
    where,
)
from surffeat._kernels.vectors import Vector, cross, dot, minus, scaled, triple
from surffeat._types import Floats, Ints
from surffeat.geometry.fitting.levels import Level
from surffeat.geometry.fitting.supports import Supports

LANES = 8
U, V, HEIGHT, WEIGHT, _FACING = range(0, 5 * LANES, LANES)  # where each field starts in a row
SAMPLE, _FIELDS = 4 * LANES, 5 * LANES  # the lengths of a row of `samples`, and of `placed`
CENTRE, LONG_AXIS, SHORT_AXIS, NORMAL, SEMI_AXES = 0, 3, 6, 9, 12  # where each starts in `frames`

_HUB = 40  # a node with more neighbours, such as a fan's centre, is not passed through
LEAST_FACING = 0.05  # a direct neighbour always counts a little, or a tetrahedron would have no samples
_FEWEST_SAMPLES, _BAREST_SAMPLES = 16, 6  # a support is widened up to twice to reach 16, then until it has 6
_WIDENING, _MOST_WIDENINGS = 1.37, 100
_ENOUGH_SAMPLES, _SPARE_RINGS = 24, 2
_LANE_BITS = 1 << np.arange(LANES)


class Search(NamedTuple):
    """A thread's scratch space. All but the first two have a row for each node met."""

    frames: Floats  # (14, LANES)
    reached: Ints  # by node: the searches that came to it. All zero between calls
    nodes: Ints
    inside: Ints  # the supports whose ellipsoid holds it
    allowed: Ints  # inside, and facing the same way
    members: Ints  # the supports that it is a sample of
    adjacent: Ints  # a member from the first ring
    listed: Ints
    frontier: Ints  # a node that passes the search on, shifted left by 8, and the mask that it passes
    placed: Floats  # u and v are in semi-axes, and the height is a length
    samples: Floats  # the same without the facing, and with only its own members in each lane


def make_search(level: Level) -> Search:
    n_nodes = len(level.points)
    room = min(n_nodes, 4096 + 8 * level.most_neighbors) + level.most_neighbors + 2 * LANES
    frames, (placed, samples) = aligned_empty((14, LANES), np.float64), aligned_empty((2, room * _FIELDS), np.float64)
    reached, nodes, frontier = np.zeros(n_nodes, np.uint8), np.empty(room, np.uint32), np.empty(room, np.uint64)
    inside, allowed, members, adjacent, listed = np.empty((5, room), np.int32)
    return Search(frames, reached, nodes, inside, allowed, members, adjacent, listed, frontier, placed, samples)


@step
def vector_at(frames: Floats, first: int) -> Vector:
    return load8(frames, first), load8(frames, first + 1), load8(frames, first + 2)


@step
def _lanes_of(mask: Any) -> Any:
    return (load8(_LANE_BITS, 0) & mask) != 0


@step
def gather(supports: Supports, first: int, n_lanes: int, search: Search) -> tuple[int, Any]:
    """Fill `search.samples` and `search.frames`. Return the number of samples, and how many count in each lane.

    A support with too few is widened.
    """
    frames = search.frames
    for lane in range(LANES):
        index = np.uint32(first + min(lane, n_lanes - 1))
        for axis in range(3):
            frames[CENTRE + axis, lane] = supports.around.points[supports.owners[index], axis]
            frames[LONG_AXIS + axis, lane] = supports.around.long_axes[supports.owners[index], axis]
            frames[NORMAL + axis, lane] = supports.normals[index, axis]
        frames[SEMI_AXES, lane], frames[SEMI_AXES + 1, lane] = (
            supports.semi_axes[index, 0],
            supports.semi_axes[index, 1],
        )
    short = cross(vector_at(frames, NORMAL), vector_at(frames, LONG_AXIS))
    short = scaled(short, 1.0 / sqrt(dot(short, short)))
    long = cross(short, vector_at(frames, NORMAL))
    for axis in range(3):
        store(frames, LONG_AXIS + axis, long[axis])
        store(frames, SHORT_AXIS + axis, short[axis])
    for attempt in range(_MOST_WIDENINGS + 1):
        n_met, counts = _flood(supports, first, n_lanes, search)
        starved = bits_of(counts < (_FEWEST_SAMPLES if attempt < 2 else _BAREST_SAMPLES)) & (1 << n_lanes) - 1
        is_done = not starved or attempt == _MOST_WIDENINGS or not _widen(search, n_met, starved)
        for row in range(n_met):
            search.reached[peek(search.nodes, row)] = 0
        if is_done:
            break
    _weigh(supports.level, supports.is_weighted, search, n_met)
    return _compact(search, n_met, counts), counts


@step
def _flood(supports: Supports, first: int, n_lanes: int, search: Search) -> tuple[Any, Any]:
    """Search ring by ring. Return the number of nodes met, and each support's number of members."""
    level, n_placed, n_met = supports.level, np.uint64(0), np.uint64(0)
    for lane in range(n_lanes):
        n_met = _reach(search, supports.starts[first + lane], 1 << lane, n_met)
    counts, growing, exempt = repeat8(0.0), 255, 255  # the start is a member wherever it lies
    for ring in range(supports.rings + _SPARE_RINGS + 1):
        _place(level, search, n_placed, n_met)
        n_placed, n_frontier = n_met, np.uint64(0)
        allowed = search.inside if ring < 2 else search.allowed
        for row in range(n_met):
            node = peek(search.nodes, row)
            gained = peek(search.reached, node) & (allowed[row] | exempt) & growing & ~search.members[row]
            search.members[row] |= gained
            counts += where(_lanes_of(gained), repeat8(1.0), 0.0)
            search.frontier[n_frontier] = node << 8 | gained
            n_frontier += np.uint64(gained != 0)
        exempt = 0
        for row in range(n_met if ring < 2 else np.uint64(0)):
            search.adjacent[row] = search.members[row]
        if ring >= supports.rings:
            growing = bits_of(counts < _ENOUGH_SAMPLES) & (1 << n_lanes) - 1
        if not (n_frontier and growing) or ring == supports.rings + _SPARE_RINGS:
            break
        for i in range(n_frontier):
            entry = np.int64(peek(search.frontier, i))
            if entry & growing and n_met + level.most_neighbors + LANES < len(search.nodes):
                n_met = _pass_on(level, search, entry >> 8, entry & growing, n_met, ring == 0)
    return n_met, counts


@step
def _reach(search: Search, node: Any, mask: int, n_met: Any) -> Any:
    before = search.reached[node]
    search.reached[node], search.nodes[n_met] = before | mask, node
    return n_met + np.uint64(before == 0)  # no branch, as it can't be predicted


@step
def _pass_on(level: Level, search: Search, node: Any, mask: Any, n_met: Any, is_start: bool) -> Any:
    offsets, indices = level.graph
    low, high = np.int64(peek(offsets, node)), np.int64(peek(offsets, node + 1))
    if 4 <= high - low <= 8:  # meeting some twice is cheaper than mispredicting how many there are
        for i in range(4):
            n_met = _reach(search, peek(indices, low + i), mask, n_met)
            n_met = _reach(search, peek(indices, high - 4 + i), mask, n_met)
    elif is_start or high - low <= _HUB:
        for i in range(low, high):
            n_met = _reach(search, peek(indices, i), mask, n_met)
    return n_met


@step
def _place(level: Level, search: Search, start: Any, stop: Any) -> None:
    """Write these rows' coordinates in each frame, and which supports they may belong to."""
    frames = search.frames
    centre, normal, flattening = vector_at(frames, CENTRE), vector_at(frames, NORMAL), 1.0 / load8(frames, SEMI_AXES)
    long = scaled(vector_at(frames, LONG_AXIS), flattening)
    short = scaled(vector_at(frames, SHORT_AXIS), 1.0 / load8(frames, SEMI_AXES + 1))
    for row in range(start, stop):
        node = peek(search.nodes, row)
        offset = minus(triple(level.points, node), centre)
        u, v, height = dot(offset, long), dot(offset, short), dot(offset, normal)
        depth = 1.0 - u * u - v * v - (height * flattening) * (height * flattening)
        facing = dot(triple(level.normals, node), normal)
        for field, value in enumerate((u, v, height, depth, facing)):
            store(search.placed, _FIELDS * np.int64(row) + LANES * field, value)
        inside = bits_of(depth > 1e-6)
        search.inside[row], search.allowed[row] = inside, inside & bits_of(facing > 1e-6)
        search.members[row] = search.adjacent[row] = 0


@step
def _widen(search: Search, n_met: Any, starved: int) -> bool:
    """Lengthen the starved supports' axes that cut a node off, and tell whether there were any."""
    beyond_long = beyond_short = 0
    for row in range(np.int64(n_met)):
        v, depth = load8(search.placed, _FIELDS * row + V), load8(search.placed, _FIELDS * row + WEIGHT)
        facing = load8(search.placed, _FIELDS * row + _FACING)
        cut_off = search.reached[search.nodes[row]] & starved & bits_of((depth < 0.1) & (facing > 0.5))
        beyond_long |= cut_off & bits_of(2.0 * v * v < 1.0 - depth)
        beyond_short |= cut_off & bits_of(3.0 * v * v > 1.0 - depth)
    for axis, beyond in enumerate((beyond_long, beyond_short)):
        length = load8(search.frames, SEMI_AXES + axis)
        store(search.frames, SEMI_AXES + axis, where(_lanes_of(beyond), length * _WIDENING, length))
    return beyond_long | beyond_short != 0


@step
def _weigh(level: Level, is_weighted: bool, search: Search, n_met: Any) -> None:
    """Turn each row's depth in the ellipsoid into its weight."""
    for row in range(np.int64(n_met)):
        least = where(_lanes_of(peek(search.adjacent, row)), repeat8(LEAST_FACING), 0.0)
        facing = 2.0 * load8(search.placed, _FIELDS * row + _FACING)  # 1 at 60 degrees, where heights get steep
        facing = where(facing < 1.0, where(facing > least, facing, least), 1.0)
        depth = load8(search.placed, _FIELDS * row + WEIGHT)
        weight = where(depth > 0.0, depth * facing, 0.0)
        weight *= peek(level.weights, peek(search.nodes, row)) if is_weighted else 1.0
        store(search.placed, _FIELDS * row + WEIGHT, weight)


@step
def _compact(search: Search, n_met: Any, counts: Any) -> int:
    """Copy each support's members to the top of its lane in `samples`, over zeros. Return the most that one has."""
    placed, samples, most = search.placed, search.samples, 1
    while bits_of(counts > most):
        most += 1
    for field in range(4 * most + 4):
        store(samples, LANES * field, repeat8(0.0))
    store(search.members, n_met, repeat8(np.int32(0)))
    for lane in range(LANES):
        count = 0
        for first in range(0, np.int64(n_met), 8):
            is_member = (load8(search.members, first) & (1 << lane)) != 0
            store(search.listed, count, load8(SET_LANES_FIRST, (0, 8 * bits_of(is_member))) + first)
            count += count_set(is_member)
        for i in range(count):
            source = _FIELDS * np.int64(peek(search.listed, i)) + lane
            for field in (U, V, HEIGHT, WEIGHT):
                samples[np.uint64(SAMPLE * i + field + lane)] = peek(placed, source + field)
    return most
