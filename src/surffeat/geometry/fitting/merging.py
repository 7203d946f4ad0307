"""The next coarser level, which has a node for each group of about four."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, minus, plus, scaled, set_row, triple
from surffeat._types import Bools, Floats, Ints
from surffeat.geometry.fitting.graphs import bridged, quotient_graph
from surffeat.geometry.fitting.levels import Level, make_level
from surffeat.geometry.fitting.seeds import group_around_seeds
from surffeat.surface.adjacency import Neighbors, group_by


class Merger(NamedTuple):
    level: Level
    parents: Ints  # each finer node's node in `level`
    children: Neighbors
    seeds: Ints  # each node's seed in the finer level
    spreads: Floats  # 0 where the normals around a node agree, up to 1 where they cancel


def merge(fine: Level, priorities: Floats, rows: Ints, is_crowded: Bools | None) -> Merger:
    """Seeds are taken by falling priority, so the result depends on neither the pose nor the nodes' numbers.

    `is_crowded` is for a cloud: the nodes whose nearest neighbours don't show the surface.
    """
    parents, seeds = group_around_seeds(fine, priorities, rows)
    children, m = group_by(parents, len(seeds)), len(seeds)
    points, normals, weights = np.empty((m, 3)), np.empty((m, 3)), np.empty(m)
    in_chunks(_average_children, m, 16384, fine, children, points, normals, weights)
    graph = quotient_graph(fine.graph, parents, children)
    if is_crowded is not None and is_crowded.any():
        graph = bridged(graph, points, normals, is_crowded.take(seeds))
    smooth_normals, spreads = np.empty((m, 3)), np.empty(m)
    _smooth_normals(points, graph, normals, smooth_normals, spreads)
    level = make_level(points, smooth_normals, weights, graph, is_round=is_crowded is not None)
    return Merger(level, parents, children, seeds, spreads)


@kernel
def _average_children(
    start: int, stop: int, fine: Level, children: Neighbors, points: Floats, normals: Floats, weights: Floats
) -> None:
    """A curved patch's centroid lies below it, by half the covariance of its positions and normals. Lift it back."""
    for node in range(np.uint32(start), np.uint32(stop)):
        origin = triple(fine.points, children.indices[children.offsets[node]])
        weight, moment, offset, normal = 1e-300, 0.0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
        for i in range(children.offsets[node], children.offsets[node + 1]):
            child = children.indices[i]
            own_offset, own_normal = minus(triple(fine.points, child), origin), triple(fine.normals, child)
            own = fine.weights[child]
            weight, moment = weight + own, moment + own * dot(own_offset, own_normal)
            offset, normal = plus(offset, scaled(own_offset, own)), plus(normal, scaled(own_normal, own))
        offset, normal = scaled(offset, 1 / weight), scaled(normal, 1 / weight)
        lift = (moment / weight - dot(offset, normal)) / 2
        set_row(points, node, plus(plus(origin, offset), scaled(normal, lift)))
        set_row(normals, node, normal)
        weights[node] = weight


@kernel
def _smooth_normals(points: Floats, graph: Neighbors, normals: Floats, out: Floats, spreads: Floats) -> None:
    """Average each node's normal with its neighbours', of which those far beyond the rest hardly count."""
    offsets, indices = graph
    for node in range(np.uint32(0), np.uint32(len(normals))):
        count, nearness = offsets[node + 1] - offsets[node], 0.0
        for i in range(offsets[node], offsets[node + 1]):
            link = minus(triple(points, indices[i]), triple(points, node))
            nearness += 1 / (dot(link, link) + 1e-200)
        around, lengths = (0.0, 0.0, 0.0), 1e-300
        for i in range(offsets[node], offsets[node + 1]):
            link = minus(triple(points, indices[i]), triple(points, node))
            weight = min(1.0, 4 * count / (nearness * (dot(link, link) + 1e-200)))
            other = scaled(triple(normals, indices[i]), weight * weight)
            around, lengths = plus(around, other), lengths + np.sqrt(dot(other, other))
        mean = plus(around, scaled(triple(normals, node), 0.5 * count + 1))
        set_row(out, node, scaled(mean, 1 / (np.sqrt(dot(mean, mean)) + 1e-300)))
        spreads[node] = 1 - np.sqrt(dot(around, around)) / lengths
