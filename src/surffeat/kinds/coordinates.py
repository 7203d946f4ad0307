"""Positions and normals, as features."""

from dataclasses import dataclass
from typing import ClassVar

from surffeat._types import Floats
from surffeat.geometry.normals import vertex_normals
from surffeat.kinds.builtin import BuiltinKind
from surffeat.surface import Query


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
    """The unit normal: the caller's, else the area-weighted mean of the faces', else estimated from the cloud."""

    name: ClassVar[str] = "normals"
    failure: ClassVar[str] = "the faces there cancel, or the points lie on a line"

    @property
    def columns(self) -> tuple[str, ...]:
        return ("x", "y", "z")

    def evaluate(self, query: Query) -> Floats:
        return query.pick(vertex_normals(query.clean))
