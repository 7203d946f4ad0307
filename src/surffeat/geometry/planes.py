"""The plane that fits each cloud point's neighbours best."""

from typing import NamedTuple

import numpy as np

from surffeat._jit import kernel
from surffeat._linalg import add_outer_product, bilinear_form, major_and_minor_axes
from surffeat._parallel import in_chunks
from surffeat._types import Floats, Ints
from surffeat._vectors import cross, minus, plus, row, scaled, set_row
from surffeat.geometry.nearest import distances, nearest, owners
from surffeat.surface.adjacency import Neighbors
from surffeat.surface.clean import Clean, remembered

_NEIGHBOR_COUNTS = (12, 48, 192, 768)  # widened while the neighbours lie along a line, as on one sweep of a scanner
_LINE_LIKE = 0.05  # the ratio of the second variance to the first


class Planes(NamedTuple):
    normals: Floats  # of either sign; NaN where all the neighbours lie on a line
    counts: Ints  # the number of neighbours that it took
    areas: Floats  # a rough share of the surface
    links: Ints  # (e, 2) to about a dozen of each point's neighbours


@remembered
def local_planes(clean: Clean) -> Planes:
    n = len(clean.points)
    normals, breadth, areas = np.empty((n, 3)), np.zeros(n), np.empty(n)
    counts = np.empty(n, np.int16)
    links: dict[tuple[int, int], Ints] = {}

    def fit(start: int, stop: int, pending: Ints, count: int) -> None:
        centres = pending[start:stop]
        neighbors, reach = nearest(clean, centres, count)
        _fit_planes(clean.points, centres, neighbors, normals, breadth)
        areas[centres] = np.pi * reach**2 / count
        owner = owners(neighbors)
        if count > _NEIGHBOR_COUNTS[0]:  # near and far ones are linked alike
            by_distance = np.lexsort((distances(clean, centres, neighbors), owner))
            neighbors = neighbors._replace(indices=neighbors.indices[by_distance])
        linked = (np.arange(len(owner)) - neighbors.offsets[owner]) % (count // _NEIGHBOR_COUNTS[0]) == 0
        links[count, start] = np.column_stack([centres[owner[linked]], neighbors.indices[linked]]).astype(np.int32)

    for count in _NEIGHBOR_COUNTS:
        pending = np.flatnonzero(~(breadth > _LINE_LIKE))
        counts[pending] = count
        in_chunks(fit, len(pending), 65536 // count, pending, count)
    normals[~(breadth > 1e-10)] = np.nan
    return Planes(normals, counts, areas, np.concatenate([links[chunk] for chunk in sorted(links)]))


@kernel
def _fit_planes(points: Floats, centres: Ints, neighbors: Neighbors, normals: Floats, breadth: Floats) -> None:
    """Write the direction of least variance, and the ratio of the other two variances."""
    for i in range(len(centres)):
        summed, moments = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        for j in range(neighbors.offsets[i], neighbors.offsets[i + 1]):
            offset = minus(row(points, neighbors.indices[j]), row(points, centres[i]))
            summed, moments = plus(summed, offset), add_outer_product(moments, offset, offset)
        count = 1 + neighbors.offsets[i + 1] - neighbors.offsets[i]
        covariance = add_outer_product(moments, summed, scaled(summed, -1 / count))
        major, minor = major_and_minor_axes(covariance)
        middle = cross(major, minor)
        set_row(normals, centres[i], minor)
        breadth[centres[i]] = bilinear_form(covariance, middle, middle) / bilinear_form(covariance, major, major)
