"""The graphs that supports spread through: a cloud's, and that of a merged level."""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.vectors import dot, triple
from surffeat._types import Bools, Floats, Ints
from surffeat.geometry.parts import label_parts
from surffeat.geometry.vicinity import DOZEN, cloud_of, vicinity
from surffeat.neighborhoods.nearest import nearest, owners
from surffeat.surface.adjacency import Neighbors, group_by
from surffeat.surface.clean import Clean

_NOBODY = 2**32 - 1
_LARGEST_ISLAND = 64
_BRIDGES = 8  # nearest nodes, of which two or more lie on other scan lines once the gaps are under four spacings


def nearest_links(cloud: Clean) -> Ints:
    """(e, 2) from each point to its dozen nearest, and to any that tie with the last."""
    links, _, ellipsoids = vicinity(cloud)
    has_ties = ellipsoids.counts > DOZEN + 1
    pairs = np.column_stack([np.arange(len(links), dtype=np.uint32).repeat(DOZEN), links.ravel()])
    return (
        np.concatenate([pairs[~has_ties.repeat(DOZEN)], _links_from(cloud, has_ties, DOZEN)])
        if has_ties.any()
        else pairs
    )


def outvote_islands(links: Ints, part: Ints, normals: Floats) -> None:
    """Give a few points that face away from all around them their surroundings' normal, or they would stand alone."""
    agreeing = links.copy()
    island = label_parts(len(normals), agreeing[: _keep_agreeing(agreeing, normals)])
    sizes = np.bincount(island).take(island)
    is_pending = (sizes < np.minimum(_LARGEST_ISLAND, np.bincount(part).take(part) / 20)) & normals.any(axis=1)
    if is_pending.any():
        centres, others = links[is_pending.take(links[:, 0])].T
        while (is_shore := is_pending[centres] & ~is_pending[others]).any():
            shore, place = np.unique(centres[is_shore], return_inverse=True)
            sums = np.column_stack([np.bincount(place, column) for column in normals[others[is_shore]].T])
            normals[shore], is_pending[shore] = sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-300), False


def bridged(graph: Neighbors, points: Floats, normals: Floats, is_crowded: Bools) -> Neighbors:
    """The graph, with links from the flagged nodes to their nearest.

    Scan lines and repeated scans are apart until merging has thinned them.
    """
    known = np.column_stack([owners(graph).astype(np.uint32), graph.indices])
    return graph_of(np.concatenate([known, _links_from(cloud_of(points), is_crowded, _BRIDGES)]), normals)


def _links_from(cloud: Clean, is_chosen: Bools, count: int) -> Ints:
    centres = np.flatnonzero(is_chosen).astype(np.uint32)
    found = nearest(cloud, centres, count)[0]
    return np.column_stack([centres.take(owners(found)), found.indices])


def graph_of(links: Ints, normals: Floats) -> Neighbors:
    """Each link both ways and once, unless its ends face apart, as on the two sides of a wall. It reuses `links`."""
    ends = links[: _keep_agreeing(links, normals)].ravel()
    offsets, places = group_by(ends, len(normals))
    each = np.arange(len(normals) + 1, dtype=np.uint32)
    return quotient_graph(Neighbors(offsets, ends.take(places ^ np.uint32(1))), each[:-1], Neighbors(each, each[:-1]))


def quotient_graph(graph: Neighbors, parents: Ints, children: Neighbors) -> Neighbors:
    """Link two parents, once, if any of their children are linked."""
    n_parents = len(children.offsets) - 1
    out = Neighbors(np.zeros(n_parents + 1, np.uint32), np.empty(len(graph.indices) + 1, np.uint32))
    _link_parents(graph, parents, children, np.full(n_parents, _NOBODY, np.uint32), out)
    return Neighbors(out.offsets, out.indices[: out.offsets[-1]].copy())


@kernel
def _keep_agreeing(links: Ints, normals: Floats) -> int:
    count = 0
    for i in range(len(links)):
        a, b = links[i, 0], links[i, 1]
        links[count, 0], links[count, 1] = a, b
        count += dot(triple(normals, a), triple(normals, b)) > 0.01
    return count


@kernel
def _link_parents(graph: Neighbors, parents: Ints, children: Neighbors, last_linked: Ints, out: Neighbors) -> None:
    count = np.uint32(0)
    for node in range(np.uint32(0), np.uint32(len(last_linked))):
        last_linked[node] = node
        for i in range(children.offsets[node], children.offsets[node + 1]):
            child = children.indices[i]
            for j in range(graph.offsets[child], graph.offsets[child + 1]):
                other = parents[graph.indices[j]]
                out.indices[count] = other
                count = np.uint32(count + (last_linked[other] != node))
                last_linked[other] = node
        out.offsets[node + 1] = count
