"""Each cloud point's dozen nearest: the graph that strays, supports and sides are all read from."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.lanes import load4, peek, store
from surffeat._kernels.threads import in_chunks
from surffeat._remembered import remembered
from surffeat._types import Floats, Ints
from surffeat.geometry.ellipsoids import Ellipsoids, ellipsoids_of, empty_ellipsoids
from surffeat.neighborhoods.nearest import nearest
from surffeat.surface.clean import Clean, Repairs

DOZEN = 12


class Vicinity(NamedTuple):
    links: Ints  # (k, 12) uint32. A cloud too small for that fills the rows with the point itself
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
        centres = np.arange(start, stop)
        neighbors, result.reaches[start:stop] = nearest(clean, centres, DOZEN)
        if n <= DOZEN:
            result.links[:] = np.minimum(np.arange(DOZEN), n - 1)
        elif len(neighbors.indices) == DOZEN * len(centres):
            result.links[start:stop] = neighbors.indices.reshape(-1, DOZEN)
        else:
            result.links[start:stop] = neighbors.indices[neighbors.offsets[:-1, None] + np.arange(DOZEN)]
        for whole, part in zip(result.ellipsoids, ellipsoids_of(clean.points, centres, neighbors), strict=True):
            whole[start:stop] = part

    in_chunks(fill, n, 4096)
    return result


@remembered
def region(clean: Clean) -> Region:
    links, reaches, fits = vicinity(clean)
    thickness, breadth, unit = fits.thickness(), fits.breadth(), reaches.min() + 1e-300
    columns = np.log(thickness + 1e-6), breadth, thickness * breadth, np.log(reaches / unit + 1e-30)
    means = averaged(links, np.stack(columns, axis=1, dtype=np.float32), np.arange(len(links)), 4).T
    return Region(np.exp(means[0]), means[1], means[2], unit * np.exp(means[3], dtype=float))


def averaged(links: Ints, values: Floats, centres: Ints, passes: int) -> Floats:
    """Replace the centres' rows of the (k, 4) float32 `values` by their neighbours' mean, several times over."""
    values, spare = values.copy(), values.copy()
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
