"""Grouping a level's nodes around an even choice of seeds, as in the aggregation of algebraic multigrid.

Only short links count, so long triangles first lose their short edges. On a symmetric shape priorities tie. Then all
that tie are seeds, as is a node halfway between two of them, so that the groups are symmetric too.
"""

from typing import Any

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, minus, triple
from surffeat._types import Floats, Ints
from surffeat.geometry.fitting.levels import Level

_LONGEST_LINK = 2.97  # in short semi-axes; not a round number, at which a lattice would tie
_TIE = 1e-6  # of priorities, which run from 0 to 1, and relative between lengths
_UNDECIDED, _ABSORBED, _SEED = range(3)


def group_around_seeds(level: Level, priorities: Floats, rows: Ints) -> tuple[Ints, Ints]:
    """Return each node's group, and each group's seed. The groups are in the order of their seeds."""
    n, tie = len(priorities), _TIE
    leaders, states = np.empty(n, np.uint32), np.zeros(n, np.uint8)
    if _choose_seeds(level, priorities, tie, leaders, states) >= 0.7 and np.mean(states == _SEED) >= 0.35:
        # Around an axis of revolution whole rings tie, and the levels would never shrink. The caller's rows decide.
        priorities, tie, states = priorities + 1e-3 * (rows * 0.618034 % 1), -1e-300, np.zeros(n, np.uint8)
        _choose_seeds(level, priorities, tie, leaders, states)
    in_chunks(_follow_nearest_seeds, n, 8192, level, priorities, tie, states, leaders)
    seeds = np.flatnonzero(leaders == np.arange(n, dtype=np.uint32)).astype(np.uint32)
    groups = np.empty(n, np.uint32)
    groups[seeds] = np.arange(len(seeds), dtype=np.uint32)
    return groups.take(leaders), seeds


@step
def _link_length(level: Level, a: Any, b: Any) -> float:
    """The link's squared length, or infinity if it is too long to count."""
    link = minus(triple(level.points, a), triple(level.points, b))
    limit = _LONGEST_LINK * min(level.semi_axes[a, 1], level.semi_axes[b, 1])
    return dot(link, link) if dot(link, link) <= limit * limit else np.inf


@kernel
def _choose_seeds(level: Level, priorities: Floats, tie: float, stack: Ints, states: Ints) -> float:
    """From each node, climb to one that no undecided neighbour outranks: a seed. Return the share that tie."""
    (offsets, indices), n_seeds, n_tied = level.graph, 0, 0
    for first in range(np.uint32(0), np.uint32(len(states))):
        stack[0], depth = first, 1
        while depth:
            node = best = stack[np.uint32(depth - 1)]
            if states[node] != _UNDECIDED:
                depth -= 1
                continue
            highest = priorities[node] + tie
            for i in range(offsets[node], offsets[node + 1]):
                other = indices[i]
                is_better = (states[other] == _UNDECIDED) & (priorities[other] > highest)
                is_better &= _link_length(level, node, other) < np.inf
                best, highest = other if is_better else best, priorities[other] if is_better else highest
            if best != node:
                stack[np.uint32(depth)], depth = best, depth + 1
                continue
            states[node], has_twin = _SEED, False
            for i in range(offsets[node], offsets[node + 1]):
                if _link_length(level, node, indices[i]) < np.inf:
                    is_twin = abs(priorities[indices[i]] - priorities[node]) <= tie
                    states[indices[i]] = max(states[indices[i]], _ABSORBED * (not is_twin))
                    has_twin |= is_twin
            n_seeds, n_tied = n_seeds + 1, n_tied + has_twin
    return n_tied / n_seeds


@kernel
def _follow_nearest_seeds(
    start: int, stop: int, level: Level, priorities: Floats, tie: float, states: Ints, out: Ints
) -> None:
    offsets, indices = level.graph
    for node in range(np.uint32(start), np.uint32(stop)):
        leader, least, second = node, 1e300, np.inf
        for i in range(offsets[node], offsets[node + 1]):
            other = indices[i]
            cost = _link_length(level, node, other) * (1 + 0.1 * priorities[other])  # equal lengths alone don't tie
            cost = cost if states[other] == _SEED else np.inf
            is_nearer = cost < least
            second = least if is_nearer else cost if cost < second else second
            leader, least = other if is_nearer else leader, cost if is_nearer else least
        out[node] = node if (states[node] == _SEED) | (second - least <= tie * least) else leader
