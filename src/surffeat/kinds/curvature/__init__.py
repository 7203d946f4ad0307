"""Principal curvatures and the kinds that follow from them. Kinds with the same options share one fit."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from surffeat._options import positive_integer, positive_number, settle
from surffeat._remembered import remembered
from surffeat._types import Floats
from surffeat.geometry.normals import geometric_normals
from surffeat.kinds.builtin import BuiltinKind
from surffeat.kinds.curvature.fit import fit_heights
from surffeat.kinds.curvature.libigl import libigl_curvatures
from surffeat.kinds.curvature.shape_operator import principal_curvatures, principal_directions
from surffeat.neighborhoods.patches import Reach
from surffeat.surface import Query

_FLAT = 1e-6  # curvature times the surface's size: what rounding leaves on a plane


@dataclass(frozen=True)
class _Fitted(BuiltinKind):
    rings: int | tuple[int, ...] = 5
    radius: float | tuple[float, ...] | None = None
    method: Literal["quadric", "jet", "libigl"] = "quadric"

    labels: ClassVar[tuple[str, ...]] = ("",)
    power: ClassVar[int] = -1
    failure: ClassVar[str] = "the vertex has no normal or too few neighbours"

    def __post_init__(self) -> None:
        settle(self, "rings", positive_integer, several=True)
        settle(self, "radius", positive_number, several=True)
        if self.method not in ("quadric", "jet", "libigl"):
            raise ValueError(f'method must be "quadric", "jet" or "libigl", not {self.method!r}')
        if self.radius is not None and self.rings != _Fitted.rings:
            raise ValueError("give rings or radius, not both")
        if self.method == "libigl" and (self.radius is not None or min(self._sizes) < 2):
            raise ValueError('method="libigl" takes rings of 2 or more, and no radius')

    @property
    def _sizes(self) -> tuple[float, ...]:
        sizes = self.rings if self.radius is None else self.radius
        return sizes if isinstance(sizes, tuple) else (sizes,)

    @property
    def columns(self) -> tuple[str, ...]:
        if len(self._sizes) == 1:
            return self.labels
        option = "rings" if self.radius is None else "radius"
        return tuple(f"{label}_{option}{size}".lstrip("_") for size in self._sizes for label in self.labels)

    @property
    def power_of_length(self) -> int:
        return self.power

    def evaluate(self, query: Query) -> Floats:
        reaches = [Reach(int(size)) if self.radius is None else Reach(0, query.to_clean(size)) for size in self._sizes]
        return np.hstack([self._evaluate(query, reach) for reach in reaches])

    def _evaluate(self, query: Query, reach: Reach) -> Floats:
        if self.method == "libigl":
            curvatures = query.pick(libigl_curvatures(query, reach)[0])
        else:
            curvatures = principal_curvatures(_fits(query, reach, self.method), query.vertices)
        return self._derive(curvatures).reshape(len(curvatures), len(self.labels))

    def _derive(self, curvatures: Floats) -> Floats:
        return curvatures


@remembered
def _fits(query: Query, reach: Reach, method: str) -> Floats:
    wanted = np.zeros(len(query.clean.points) + 1, bool)  # the last takes the -1s
    wanted[query.vertices] = True
    return fit_heights(query.clean, wanted[:-1], reach, method == "jet")


@dataclass(frozen=True)
class Curvature(_Fitted):
    """The principal curvatures k1 >= k2, in 1/length. A sphere gives +1/r.

    Args:
        rings: how many edges away the neighbours reach. A cloud takes the 3 * rings * (rings + 1) nearest points.
        radius: instead of rings, a distance in the surface's units. Several rings or radii give columns for each.
        method: "quadric"; "jet", a degree-4 fit (Cazals and Pouget 2005); or "libigl", for exactly its numbers.
    """

    name: ClassVar[str] = "curvature"
    labels: ClassVar[tuple[str, ...]] = ("k1", "k2")


@dataclass(frozen=True)
class GaussianCurvature(_Fitted):
    """k1 * k2, with the options of `Curvature`."""

    name: ClassVar[str] = "gaussian_curvature"
    power: ClassVar[int] = -2

    def _derive(self, curvatures: Floats) -> Floats:
        return curvatures[:, 0] * curvatures[:, 1]


@dataclass(frozen=True)
class MeanCurvature(_Fitted):
    """(k1 + k2) / 2, with the options of `Curvature`."""

    name: ClassVar[str] = "mean_curvature"

    def _derive(self, curvatures: Floats) -> Floats:
        return (curvatures[:, 0] + curvatures[:, 1]) / 2


@dataclass(frozen=True)
class ShapeIndex(_Fitted):
    """Koenderink's shape index, from -1 (cup) to 1 (cap) and 0 on a plane, with the options of `Curvature`."""

    name: ClassVar[str] = "shape_index"
    power: ClassVar[int] = 0

    def _derive(self, curvatures: Floats) -> Floats:
        k1, k2 = curvatures.T
        is_flat = np.hypot(k1, k2) < _FLAT
        return np.where(is_flat, 0, np.arctan2(k1 + k2, k1 - k2) * (2 / np.pi))


@dataclass(frozen=True)
class Curvedness(_Fitted):
    """sqrt((k1^2 + k2^2) / 2), with the options of `Curvature`."""

    name: ClassVar[str] = "curvedness"

    def _derive(self, curvatures: Floats) -> Floats:
        return np.hypot(*curvatures.T) * 0.5**0.5


@dataclass(frozen=True)
class PrincipalDirections(_Fitted):
    """The unit tangents along which k1 and k2 are taken, up to sign, with the options of `Curvature`."""

    name: ClassVar[str] = "principal_directions"
    power: ClassVar[int] = 0
    labels: ClassVar[tuple[str, ...]] = ("d1x", "d1y", "d1z", "d2x", "d2y", "d2z")

    def _evaluate(self, query: Query, reach: Reach) -> Floats:
        if self.method == "libigl":
            return query.pick(libigl_curvatures(query, reach)[1])
        return principal_directions(_fits(query, reach, self.method), geometric_normals(query.clean), query.vertices)
