"""Positions and normals, as features."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from surffeat._types import Floats, Ints
from surffeat.geometry.normals import vertex_normals
from surffeat.kinds.base import BuiltinKind, rows_of
from surffeat.surface import Surface


@dataclass(frozen=True)
class XYZ(BuiltinKind):
    """The vertex's coordinates, after `normalize`."""

    name: ClassVar[str] = "xyz"

    @property
    def columns(self) -> tuple[str, ...]:
        return ("x", "y", "z")

    def evaluate(self, surface: Surface, vertices: Ints) -> Floats:
        used = surface.used
        positions = np.empty_like(surface.clean.points)
        positions[surface.clean.index_of_row[used]] = surface.vertices[used]
        return rows_of(positions, vertices)


@dataclass(frozen=True)
class Normals(BuiltinKind):
    """The unit normal: the caller's, else the area-weighted mean of the faces', else estimated from the cloud."""

    name: ClassVar[str] = "normals"
    failure: ClassVar[str] = "the faces there cancel, or the points lie on a line"

    @property
    def columns(self) -> tuple[str, ...]:
        return ("x", "y", "z")

    def evaluate(self, surface: Surface, vertices: Ints) -> Floats:
        return rows_of(vertex_normals(surface.clean), vertices)
