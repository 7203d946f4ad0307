"""Positions and normals, as features."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from surffeat._options import positive_number, settle
from surffeat._types import Floats
from surffeat.geometry.normals import normals_within, vertex_normals
from surffeat.geometry.planes import local_planes
from surffeat.kinds.builtin import BuiltinKind
from surffeat.surface import Query, Surface


@dataclass(frozen=True)
class XYZ(BuiltinKind):
    """The vertex's coordinates, after `normalize`."""

    name: ClassVar[str] = "xyz"

    @property
    def columns(self) -> tuple[str, ...]:
        return ("x", "y", "z")

    def evaluate(self, query: Query) -> Floats:
        return query.pick(query.surface.vertices[query.first_rows()])  # as given, without a round trip through units


@dataclass(frozen=True)
class Normals(BuiltinKind):
    """The unit normal: the caller's, else the area-weighted mean of the faces', else estimated from the cloud.

    Args:
        radius: on a cloud, fit each plane to the points within this distance, in the surface's units. By default the
            support follows the noise and the density around each point.
    """

    radius: float | None = None

    name: ClassVar[str] = "normals"
    version: ClassVar[int] = 2
    failure: ClassVar[str] = "the faces there cancel, or the points there are strays, fill a volume or lie on a curve"

    def __post_init__(self) -> None:
        settle(self, "radius", positive_number)

    @property
    def columns(self) -> tuple[str, ...]:
        return ("x", "y", "z")

    def evaluate(self, query: Query) -> Floats:
        if self.radius is None or query.clean.mesh is not None:
            return query.pick(vertex_normals(query.clean))
        return query.pick(normals_within(query.clean, query.vertices, query.to_clean(self.radius)))

    def support_radii(self, query: Query) -> tuple[float, ...]:
        clean = query.clean
        if clean.mesh is not None:
            return ()
        if self.radius is not None:
            return (query.to_clean(self.radius),)
        if clean.given_normals is not None and not np.isnan(clean.given_normals).any():
            return ()
        radii = local_planes(clean).radii
        return () if np.isnan(radii).all() else (float(np.median(radii[~np.isnan(radii)])),)

    def working_memory(self, surface: Surface) -> int:
        return (500 if surface.is_cloud else 100) * surface.n_vertices
