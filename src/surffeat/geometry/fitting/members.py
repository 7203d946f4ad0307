"""What the search finds for each support, as plain lists, for a fit that is made elsewhere."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.lanes import store
from surffeat._types import Bools, Floats
from surffeat.geometry.fitting.search import LANES, SEMI_AXES, Search, gather, make_search
from surffeat.geometry.fitting.supports import Supports
from surffeat.surface.adjacency import Neighbors


class Members(NamedTuple):
    nodes: Neighbors  # by support
    is_adjacent: Bools  # for each of those: whether it is the start or in the first ring
    semi_axes: Floats  # after any widening


def members_of(supports: Supports) -> Members:
    n, search = len(supports.starts), make_search(supports.level)
    offsets, semi_axes, room = np.zeros(n + 1, np.int64), np.empty((n, 2)), 64 * n
    while True:
        out = Members(Neighbors(offsets, np.empty(room, np.int64)), np.empty(room, bool), semi_axes)
        _list_members(supports, search, np.empty(LANES), out)
        if offsets[-1] <= room:
            return Members(Neighbors(offsets, out.nodes.indices[: offsets[-1]]), out.is_adjacent, semi_axes)
        room = int(offsets[-1])


@kernel
def _list_members(supports: Supports, search: Search, counts: Floats, out: Members) -> None:
    """Members that there is no room for are only counted."""
    offsets, indices = out.nodes
    for first in range(0, len(supports.starts), LANES):
        n_lanes = min(LANES, len(supports.starts) - first)
        store(counts, 0, gather(supports, first, n_lanes, search)[1])
        for lane in range(n_lanes):
            i, row = first + lane, 0
            out.semi_axes[i, 0], out.semi_axes[i, 1] = (
                search.frames[SEMI_AXES, lane],
                search.frames[SEMI_AXES + 1, lane],
            )
            offsets[i + 1] = offsets[i] + int(counts[lane])
            for entry in range(offsets[i], min(offsets[i + 1], len(indices))):
                while not search.members[row] >> lane & 1:
                    row += 1
                indices[entry], out.is_adjacent[entry] = search.nodes[row], search.adjacent[row] >> lane & 1
                row += 1
