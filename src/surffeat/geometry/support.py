"""The default radius of a local descriptor."""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, minus, row
from surffeat._remembered import remembered
from surffeat._types import Floats
from surffeat.geometry.extent import bounding_ball
from surffeat.geometry.faces import normals_and_areas
from surffeat.geometry.parts import is_speck, label_parts
from surffeat.geometry.planes import local_planes
from surffeat.geometry.sheet import without_strays
from surffeat.geometry.vicinity import vicinity
from surffeat.neighborhoods.nearest import distances, nearest, owners
from surffeat.surface import Query
from surffeat.surface.adjacency import Neighbors
from surffeat.surface.clean import Clean

_FRACTION_OF_RADIUS = 0.1
_FEWEST_EDGES = 3
_FAR_SPACING = 10  # times the median: the far reaches of a scan would set the radius for all of it


def support_radius(query: Query, radius: float | None) -> float:
    """The caller's radius, or the default, in the units of `query.clean`."""
    return _default_radius(query.clean) if radius is None else min(query.to_clean(radius), 1e50)


@remembered
def neighborly_radius(clean: Clean) -> float:
    """The radius within which a typical point of a surface has four dozen others. Strays do not count."""
    return max(2 * float(np.median(vicinity(without_strays(clean)).reaches)), 1e-100)


@remembered
def _default_radius(clean: Clean) -> float:
    points = without_strays(clean).points
    spacings = np.zeros(len(points))
    if clean.mesh is None:
        if len(points) > 1:
            cloud = without_strays(clean)
            in_chunks(_mean_neighbor_distances, len(points), 1024, cloud, 6 * local_planes(clean).crowding, spacings)
            counts = spacings <= _FAR_SPACING * np.median(spacings)
            points, spacings = points[counts], spacings[counts]
    else:
        in_chunks(_mean_edge_lengths, len(points), 32768, points, clean.mesh.ring, spacings)
        part = label_parts(len(points), clean.mesh.faces)
        if part.any():
            counts = ~is_speck(np.bincount(part, normals_and_areas(clean)[1]).astype(float))[part]
            points, spacings = points[counts], spacings[counts]
    return max(_FRACTION_OF_RADIUS * bounding_ball(points)[1], _FEWEST_EDGES * float(spacings.mean()), 1e-100)


def _mean_neighbor_distances(start: int, stop: int, clean: Clean, count: int, out: Floats) -> None:
    centres = np.arange(start, stop)
    neighbors = nearest(clean, centres, count)[0]
    sums = np.bincount(owners(neighbors), distances(clean, centres, neighbors), len(centres))
    out[start:stop] = sums / np.maximum(np.diff(neighbors.offsets), 1)


@kernel
def _mean_edge_lengths(start: int, stop: int, points: Floats, ring: Neighbors, out: Floats) -> None:
    for v in range(start, stop):
        length = 0.0
        for i in range(ring.offsets[v], ring.offsets[v + 1]):
            edge = minus(row(points, ring.indices[i]), row(points, v))
            length += np.sqrt(dot(edge, edge))
        out[v] = length / (ring.offsets[v + 1] - ring.offsets[v])
