"""Centring and scaling a shape for a network."""

from collections.abc import Iterable
from typing import Literal

from surffeat._options import positive_number
from surffeat.geometry.extent import centroid, normalized, radius
from surffeat.io import MeshLike, as_surface
from surffeat.surface import Surface

type Normalize = Literal["radius", "area"] | float | None


def placed(mesh: MeshLike, normalize: Normalize) -> Surface:
    """The surface centred, with its "radius", its "area" or a given length scaled to 1. None leaves it as it is."""
    surface = as_surface(mesh)
    if normalize is None or isinstance(normalize, str):
        return normalized(surface, normalize)
    return surface.moved(centroid(surface), positive_number(normalize, "normalize"))


def shared_scale(meshes: Iterable[MeshLike]) -> float:
    """The largest radius among the meshes. As `normalize=`, it fits them in the unit ball at their relative sizes."""
    radii = [radius(as_surface(mesh)) for mesh in meshes]
    if not radii:
        raise ValueError("shared_scale needs at least one mesh")
    return max(radii)
