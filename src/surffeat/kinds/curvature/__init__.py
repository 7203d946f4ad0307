"""Principal curvatures and the kinds that follow from them. Kinds with the same options share one fit."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from surffeat._types import Floats, Ints
from surffeat.geometry.normals import geometric_normals
from surffeat.geometry.patches import Reach
from surffeat.kinds.base import BuiltinKind, positive_integer, positive_number, rows_of, settle, shared
from surffeat.kinds.curvature.fit import fit_heights
from surffeat.kinds.curvature.libigl import libigl_curvatures
from surffeat.kinds.curvature.shape_operator import principal_curvatures, principal_directions
from surffeat.surface import Surface

_FLAT = 1e-6  # curvature times the surface's size: what rounding leaves on a plane


@dataclass(frozen=True)
class _Fitted(BuiltinKind):
    rings: int | tuple[int, ...] = 5
    radius: float | tuple[float, ...] | None = None
    method: Literal["quadric", "jet", "libigl"] = "quadric"

    labels: ClassVar[tuple[str, ...]] = ("",)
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

    def evaluate(self, surface: Surface, vertices: Ints) -> Floats:
        unit = surface.placement.unit
        reaches = [Reach(int(size)) if self.radius is None else Reach(0, size / unit) for size in self._sizes]
        return np.hstack([self._evaluate(surface, vertices, reach) for reach in reaches])

    def _evaluate(self, surface: Surface, vertices: Ints, reach: Reach) -> Floats:
        if self.method == "libigl":
            curvatures = rows_of(self._libigl(surface, reach)[0], vertices)
        else:
            curvatures = principal_curvatures(self._fits(surface, vertices, reach), vertices)
            curvatures /= surface.placement.unit
        return self._derive(curvatures, surface).reshape(len(vertices), len(self.labels))

    def _derive(self, curvatures: Floats, surface: Surface) -> Floats:
        return curvatures

    def _libigl(self, surface: Surface, reach: Reach) -> tuple[Floats, Floats]:
        return shared((self.method, reach), lambda: libigl_curvatures(surface, reach))

    def _fits(self, surface: Surface, vertices: Ints, reach: Reach) -> Floats:
        def fit() -> Floats:
            wanted = np.zeros(len(surface.clean.points) + 1, bool)  # the last takes the -1s
            wanted[vertices] = True
            return fit_heights(surface.clean, wanted[:-1], reach, self.method == "jet")

        return shared((self.method, reach), fit)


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

    def _derive(self, curvatures: Floats, surface: Surface) -> Floats:
        return curvatures[:, 0] * curvatures[:, 1]


@dataclass(frozen=True)
class MeanCurvature(_Fitted):
    """(k1 + k2) / 2, with the options of `Curvature`."""

    name: ClassVar[str] = "mean_curvature"

    def _derive(self, curvatures: Floats, surface: Surface) -> Floats:
        return (curvatures[:, 0] + curvatures[:, 1]) / 2


@dataclass(frozen=True)
class ShapeIndex(_Fitted):
    """Koenderink's shape index, from -1 (cup) to 1 (cap) and 0 on a plane, with the options of `Curvature`."""

    name: ClassVar[str] = "shape_index"

    def _derive(self, curvatures: Floats, surface: Surface) -> Floats:
        k1, k2 = curvatures.T
        is_flat = np.hypot(k1, k2) * surface.placement.unit < _FLAT
        return np.where(is_flat, 0, np.arctan2(k1 + k2, k1 - k2) * (2 / np.pi))


@dataclass(frozen=True)
class Curvedness(_Fitted):
    """sqrt((k1^2 + k2^2) / 2), with the options of `Curvature`."""

    name: ClassVar[str] = "curvedness"

    def _derive(self, curvatures: Floats, surface: Surface) -> Floats:
        return np.hypot(*curvatures.T) * 0.5**0.5


@dataclass(frozen=True)
class PrincipalDirections(_Fitted):
    """The unit tangents along which k1 and k2 are taken, up to sign, with the options of `Curvature`."""

    name: ClassVar[str] = "principal_directions"
    labels: ClassVar[tuple[str, ...]] = ("d1x", "d1y", "d1z", "d2x", "d2y", "d2z")

    def _evaluate(self, surface: Surface, vertices: Ints, reach: Reach) -> Floats:
        if self.method == "libigl":
            return rows_of(self._libigl(surface, reach)[1], vertices)
        return principal_directions(self._fits(surface, vertices, reach), geometric_normals(surface.clean), vertices)
