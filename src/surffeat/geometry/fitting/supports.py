"""The shape of each fit's support, the level of the pyramid that it rests on, and the vertices that it serves."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from surffeat._types import Bools, Floats, Ints
from surffeat.geometry.fitting.levels import Level
from surffeat.geometry.fitting.pyramid import Pyramid
from surffeat.surface.adjacency import Neighbors

NARROWEST = 2.7  # in edges: about 28 vertices, for 15 terms
NARROWEST_OF_CLOUD = 2.2  # its links are longer than edges: about 37 points, as they lie unevenly
RUNG = 3.3  # in a merged level's spacings: about 42 nodes, whose residuals are steady
_COARSEST = 2.9  # in those spacings: about 32 nodes. Finer levels cost more and are no better
BAREST = 0.75  # of the narrowest support: two edges, the least that a given radius is raised to
ONE_RING = 1.5
AMONG_SLIVERS = 1.1  # in the short semi-axes of level 1
THICKENING = 1.5  # of the barest support's short axis, or a thin one may hold two rows alone
_MOST_LEVELS, _MOST_RINGS = 14, 12


class Supports(NamedTuple):
    """Ellipsoids on one level, each as high as its longer semi-axis.

    Support i is centred on node `owners[i]` of the level `around`, which also gives its axes.
    """

    level: Level
    around: Level
    owners: Ints
    normals: Floats
    semi_axes: Floats
    starts: Ints  # the node of `level` that the search starts from
    rings: int  # after so many the search stops, or a little later if it has few samples
    is_weighted: bool  # whether nodes count by their weights, or all alike
    served: Neighbors  # by owner: the vertices that take their jets from its fit
    vertices: Floats


def narrowest_supports(pyramid: Pyramid) -> Supports:
    """The least supports that determine a quartic. They follow the vertices' ellipses, so long triangles do no harm."""
    level, each, semi_axes = pyramid[0], pyramid.each_vertex, _narrowest_axes(pyramid)
    return Supports(level, level, each.indices, level.normals, semi_axes, each.indices, 3, False, each, level.points)


def _narrowest_axes(pyramid: Pyramid) -> Floats:
    semi_axes = pyramid[0].semi_axes * (NARROWEST_OF_CLOUD if pyramid.is_cloud else NARROWEST)
    # A vertex among slivers, as marching cubes leaves them, takes the spacing of its surroundings.
    least = (AMONG_SLIVERS * pyramid[1].semi_axes[:, 1]).take(pyramid.parents[0])
    among_slivers = np.flatnonzero((semi_axes[:, 1] < 0.7 * least) & (semi_axes[:, 0] < 2 * least))
    semi_axes[among_slivers] = np.maximum(semi_axes[among_slivers], least[among_slivers, None])
    return semi_axes


def trial_supports(pyramid: Pyramid, height: int) -> Supports:
    """Supports at the seeds of a merged level, which serve no vertex."""
    level, seeds = pyramid[height], pyramid.seeds[height]
    normals, semi_axes = level.normals.take(seeds, axis=0), RUNG * level.semi_axes.take(seeds, axis=0)
    nobody = Neighbors(np.zeros(len(level.points) + 1, np.uint32), seeds)
    return Supports(level, level, seeds, normals, semi_axes, seeds, 4, True, nobody, level.points)


def supports_of_radii(pyramid: Pyramid, radii: Floats) -> Iterator[Supports]:
    """Yield the supports for a radius, or 0 for none, at each node of level 1: each on the coarsest level that will do.

    Above level 0, a radius is so many edges that one fit serves all the children of a node of level 1.
    """
    fine, around = pyramid[0], pyramid[1]
    climbs = _resolves(pyramid, 1, np.arange(len(radii)), radii)
    vertices = np.flatnonzero(((radii > 0) & ~climbs).take(pyramid.parents[0])).astype(np.uint32)
    if len(vertices):
        parents = pyramid.parents[0].take(vertices)
        normals = around.normals.take(parents, axis=0)  # a vertex's own may be noise
        semi_axes = BAREST * _narrowest_axes(pyramid).take(vertices, axis=0)
        semi_axes[:, 1] = np.minimum(THICKENING * semi_axes[:, 1], semi_axes[:, 0])
        np.maximum(semi_axes, radii.take(parents)[:, None], out=semi_axes)
        each = pyramid.each_vertex
        yield Supports(fine, fine, vertices, normals, semi_axes, vertices, _MOST_RINGS, False, each, fine.points)
    pending = np.flatnonzero(climbs).astype(np.uint32)
    nodes: Ints = pending
    for height in range(1, _MOST_LEVELS + 1):
        if not len(pending):
            break
        level, _ = pyramid[height], pyramid[height + 1]
        parents = pyramid.parents[height].take(nodes)
        climbs = _resolves(pyramid, height + 1, parents, radii.take(pending)) & (height < _MOST_LEVELS)
        if not climbs.all():
            owners, starts = pending[~climbs], nodes[~climbs]
            semi_axes = np.maximum(ONE_RING * around.semi_axes.take(owners, axis=0), radii.take(owners)[:, None])
            normals, served = level.normals.take(starts, axis=0), pyramid.children[0]
            yield Supports(level, around, owners, normals, semi_axes, starts, _MOST_RINGS, True, served, fine.points)
        pending, nodes = pending[climbs], parents[climbs]


def _resolves(pyramid: Pyramid, height: int, nodes: Ints, radii: Floats) -> Bools:
    """Whether the level is fine enough, around these nodes, for supports of these radii."""
    return radii >= np.where(pyramid.is_sound[height], _COARSEST * pyramid[height].spacings, np.inf).take(nodes)
