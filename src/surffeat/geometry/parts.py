"""Connected parts, and which of them are only specks."""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._types import Bools, Floats, Ints
from surffeat.surface.adjacency import lowest_connected

_SPECK_FRACTION = 1e-3


def label_parts(n_points: int, links: Ints) -> Ints:
    """Number the connected parts from 0. Each row of `links` connects its points."""
    roots = lowest_connected(n_points, links)
    return (np.cumsum(roots == np.arange(n_points)) - 1).astype(np.uint32)[roots]


def is_speck(areas: Floats) -> Bools:
    """Flag the parts too small to count towards a default scale: under a thousandth of the largest's area."""
    return areas < _SPECK_FRACTION * areas.max()


def spanning_forest(n_items: int, links: Ints, costs: Floats) -> Ints:
    """The numbers of the cheapest links that connect what `links` does, by Boruvka's method. Some come twice.

    A link of infinite cost connects nothing.
    """
    part: Ints = np.arange(n_items, dtype=np.uint32)
    open_links, chosen = np.arange(len(links), dtype=np.uint32), [np.empty(0, np.uint32)]
    while len(open_links):
        exits, exit_costs = np.empty(n_items, np.uint32), np.full(n_items, np.inf)
        open_links = open_links[: _cheapest_exits(links, costs, part, open_links, exits, exit_costs)]
        chosen.append(exits[exit_costs < np.inf])
        part = lowest_connected(n_items, part.take(links.take(chosen[-1], axis=0))).take(part)
    return np.concatenate(chosen)


@kernel
def _cheapest_exits(links: Ints, costs: Floats, part: Ints, open_links: Ints, exits: Ints, exit_costs: Floats) -> int:
    """Find each part's first cheapest link to another. Keep the links between parts in `open_links`, and count them."""
    count = 0
    for i in range(len(open_links)):
        link = open_links[i]
        ends = part[np.uint32(links[link, 0])], part[np.uint32(links[link, 1])]
        if ends[0] != ends[1] and costs[link] < np.inf:
            open_links[count] = link
            count += 1
            for end in ends:
                if costs[link] < exit_costs[end]:
                    exits[end], exit_costs[end] = link, costs[link]
    return count
