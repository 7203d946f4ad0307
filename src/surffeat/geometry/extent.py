"""A surface's centre, radius and area, in its own units, over its used and distinct vertices, without strays."""

import numpy as np

from surffeat._types import Floats
from surffeat.errors import SurfaceError
from surffeat.geometry.faces import normals_and_areas
from surffeat.geometry.laplacian import laplacian
from surffeat.geometry.sheet import without_strays
from surffeat.surface import Query, Surface


def centroid(surface: Surface) -> Floats:
    """The mean of the vertices."""
    query = Query(surface)
    return query.to_user_position(bounding_ball(without_strays(query.clean).points)[0])


def radius(surface: Surface) -> float:
    """The distance from the centroid to the farthest vertex."""
    query = Query(surface)
    return query.to_user(bounding_ball(without_strays(query.clean).points)[1])


def area(surface: Surface) -> float:
    """The faces' area. For a cloud it is estimated, as the total mass of its Laplacian."""
    return float(vertex_areas(surface).sum())


def vertex_areas(surface: Surface) -> Floats:
    """(n,) each row's share of the area. Of welded copies the first carries it."""
    query, areas = Query(surface), np.zeros(surface.n_vertices)
    shares = laplacian(query.clean).mass if surface.is_cloud else normals_and_areas(query.clean)[1]
    areas[query.first_rows()] = query.to_user(shares, 2)
    return areas


def normalized(surface: Surface, mode: str | None) -> Surface:
    """The surface centred, with its "radius" or its "area" scaled to 1. None leaves it as it is."""
    if mode is None:
        return surface
    if mode not in ("radius", "area"):
        raise ValueError(f'normalize must be None, "radius" or "area", not {mode!r}')
    length = radius(surface) if mode == "radius" else area(surface) ** 0.5
    if not length > 0:
        raise SurfaceError(f"the surface cannot be normalized: its {mode} is zero")
    return surface.moved(centroid(surface), length)


def bounding_ball(points: Floats) -> tuple[Floats, float]:
    """The mean of the points, and the distance from it to the farthest."""
    centre = np.array([column.mean() for column in points.T])
    x, y, z = ((column - mean) ** 2 for column, mean in zip(points.T, centre, strict=True))
    return centre, float(np.sqrt((x + y + z).max()))
