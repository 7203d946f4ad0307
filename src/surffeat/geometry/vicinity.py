"""Each cloud point's dozen nearest: the graph that strays, supports and sides are all read from."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.lanes import load4, peek, store
from surffeat._kernels.threads import in_chunks
from surffeat._remembered import remembered
from surffeat._types import Floats, Ints
from surffeat.geometry.ellipsoids import Ellipsoids, ellipsoids_of, empty_ellipsoids
from surffeat.neighborhoods.balls import tree_of
from surffeat.neighborhoods.nearest import nearest_to
from surffeat.surface.adjacency import Neighbors
from surffeat.surface.clean import Clean, Repairs

DOZEN = 12


class Vicinity(NamedTuple):
    links: Ints  # (k, 12) uint32. A cloud too small for that lists all its points, over and over
    reaches: Floats  # the distance to the twelfth nearest
    ellipsoids: Ellipsoids  # of the point, its dozen, and any that tie with the last


class Region(NamedTuple):
    """Averages over the few dozen points around each. One dozen alone is too random to tell noise from shape."""

    thickness: Floats  # a geometric mean, which the points on a sharp edge hardly move
    breadth: Floats
    sphericity: Floats  # the least variance over the largest
    reach: Floats


@remembered
def vicinity(clean: Clean) -> Vicinity:
    n = len(clean.points)
    result = Vicinity(np.empty((n, DOZEN), np.uint32), np.empty(n), empty_ellipsoids(n))

    def fill(start: int, stop: int) -> None:
        rows = slice(start, stop)
        result.links[rows], result.reaches[rows], with_ties = dozen_nearest(clean, clean.points[rows])
        ellipsoids_of(
            clean.points, np.arange(start, stop), with_ties, Ellipsoids._make(x[rows] for x in result.ellipsoids)
        )

    tree_of(clean)  # once, and not by each thread
    in_chunks(fill, n, 4096)
    return result


def dozen_nearest(clean: Clean, positions: Floats) -> tuple[Ints, Floats, Neighbors]:
    """(m, 12) the nearest points, the distance to the last, and their list with any that tie with the last."""
    neighbors, reaches = nearest_to(clean, positions, DOZEN)
    if len(clean.points) <= DOZEN:
        return np.tile(np.arange(DOZEN) % len(clean.points), (len(positions), 1)), reaches, neighbors
    if len(neighbors.indices) == DOZEN * len(positions):
        return neighbors.indices.reshape(-1, DOZEN), reaches, neighbors
    return neighbors.indices[neighbors.offsets[:-1, None] + np.arange(DOZEN)], reaches, neighbors


@remembered
def region(clean: Clean) -> Region:
    (links, reaches, fits), n = vicinity(clean), len(clean.points)
    values, unit = np.empty((n, 4), np.float32), reaches.min() + 1e-300

    def fill(start: int, stop: int) -> None:
        own = Ellipsoids._make(x[start:stop] for x in fits)
        thickness, breadth = own.thickness(), own.breadth()
        values[start:stop].T[:] = (
            np.log(thickness + 1e-6),
            breadth,
            thickness * breadth,
            np.log(reaches[start:stop] / unit + 1e-30),
        )

    in_chunks(fill, n, 16384)
    means = averaged(links, values, np.arange(n), 4).T
    return Region(np.exp(means[0]), means[1], means[2], unit * np.exp(means[3], dtype=float))


def averaged(links: Ints, values: Floats, centres: Ints, passes: int) -> Floats:
    """Replace the centres' rows of the (k, 4) float32 `values` by their neighbours' mean, several times over.

    `values` is used as scratch space.
    """
    spare = values.copy()
    for _ in range(passes):
        in_chunks(_average, len(centres), 65536, links, centres, values, spare)
        values, spare = spare, values
    return values


def cloud_of(points: Floats) -> Clean:
    """A bare cloud of points that keep the order and the coordinates of the `Clean` that they come from."""
    return Clean(points, None, None, np.zeros(len(points), bool), np.arange(len(points), dtype=np.int32), Repairs())


@kernel
def _average(start: int, stop: int, links: Ints, centres: Ints, values: Floats, out: Floats) -> None:
    for i in range(start, stop):
        summed = load4(values, centres[i])
        for j in range(DOZEN):
            summed += load4(values, peek(links, (centres[i], j)))
        store(out, centres[i], summed * (1 / (DOZEN + 1)))
