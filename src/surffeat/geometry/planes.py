"""The plane that fits each cloud point's neighbours best."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.linalg import add_outer_product, bilinear_form, major_and_minor_axes
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import cross, minus, plus, row, scaled, set_row
from surffeat._remembered import remembered
from surffeat._types import Floats, Ints
from surffeat.neighborhoods.nearest import distances, nearest, owners
from surffeat.surface.adjacency import Neighbors
from surffeat.surface.clean import Clean

_NEIGHBOR_COUNTS = (12, 48, 192, 768)  # widened while the neighbours lie along a line, as on one sweep of a scanner
_LINE_LIKE = 0.05  # the ratio of the second variance to the first
_TYPICALLY_BROAD, _TYPICALLY_THIN = 0.2, 0.25  # the medians of that ratio, and of the third variance to the second


class Planes(NamedTuple):
    normals: Floats  # of either sign; NaN where all the neighbours lie on a line
    counts: Ints  # the number of neighbours that it took
    areas: Floats  # a rough share of the surface
    links: Ints  # (e, 2) to about a dozen of each point's neighbours
    crowding: int  # how many times the usual number of neighbours it takes to see the surface


@remembered
def local_planes(clean: Clean) -> Planes:
    n = len(clean.points)
    normals, ratios, areas = np.empty((n, 3)), np.zeros((n, 2)), np.empty(n)
    breadth = ratios[:, 0]
    counts = np.empty(n, np.int16)
    links: dict[tuple[int, int], Ints] = {}

    def fit(start: int, stop: int, pending: Ints, count: int) -> None:
        centres = pending[start:stop]
        neighbors, reach = nearest(clean, centres, count)
        _fit_planes(clean.points, centres, neighbors, normals, ratios)
        areas[centres] = np.pi * reach**2 / count
        owner = owners(neighbors)
        if count > _NEIGHBOR_COUNTS[0]:  # near and far ones are linked alike
            by_distance = np.lexsort((distances(clean, centres, neighbors), owner))
            neighbors = neighbors._replace(indices=neighbors.indices[by_distance])
        linked = (np.arange(len(owner)) - neighbors.offsets[owner]) % (count // _NEIGHBOR_COUNTS[0]) == 0
        links[count, start] = np.column_stack([centres[owner[linked]], neighbors.indices[linked]]).astype(np.int32)

    def fit_all(pending: Ints, count: int) -> None:
        counts[pending] = count
        in_chunks(fit, len(pending), 65536 // count, pending, count)

    # Noise, repeated scans and scan lines hide the surface from a dozen neighbours. No single point can tell that from
    # a sharp feature, so the whole cloud decides.
    for least in (*(count for count in _NEIGHBOR_COUNTS if 20 * count <= n), _NEIGHBOR_COUNTS[0]):
        links.clear()
        fit_all(np.arange(n), least)
        typical_breadth, typical_thickness = np.median(np.nan_to_num(ratios), axis=0)
        if typical_breadth > _TYPICALLY_BROAD and typical_thickness < _TYPICALLY_THIN:
            break
    line_like = _LINE_LIKE if least == _NEIGHBOR_COUNTS[0] else _TYPICALLY_BROAD  # noise makes a line look broader
    for count in _NEIGHBOR_COUNTS[_NEIGHBOR_COUNTS.index(least) + 1 :]:
        fit_all(np.flatnonzero(~(breadth > line_like)), count)
    normals[~(breadth > 1e-10)] = np.nan
    all_links = np.concatenate([links[chunk] for chunk in sorted(links)])
    return Planes(normals, counts, areas, all_links, least // _NEIGHBOR_COUNTS[0])


@kernel
def _fit_planes(points: Floats, centres: Ints, neighbors: Neighbors, normals: Floats, ratios: Floats) -> None:
    """Write the direction of least variance, and each variance's ratio to the next larger."""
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
        second = bilinear_form(covariance, middle, middle)
        ratios[centres[i], 0] = second / bilinear_form(covariance, major, major)
        ratios[centres[i], 1] = bilinear_form(covariance, minor, minor) / (second + 1e-300)
