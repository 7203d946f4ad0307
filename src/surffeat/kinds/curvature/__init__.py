"""Principal curvatures and the kinds that follow from them. Kinds with the same options share one fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from surffeat._options import positive_integer, positive_number, settle
from surffeat._remembered import remembered
from surffeat._types import Floats, Ints
from surffeat.geometry.fitting import fit_surface
from surffeat.geometry.fitting.jets import Jets
from surffeat.geometry.normals import geometric_normals
from surffeat.kinds.builtin import BuiltinKind
from surffeat.kinds.curvature.libigl import libigl_curvatures
from surffeat.kinds.curvature.shape_operator import principal_curvatures, principal_directions
from surffeat.kinds.curvature.through_vertex import fit_heights
from surffeat.neighborhoods.patches import Reach
from surffeat.surface import Query, Surface

_PAPERS_RINGS = 5
_FLAT = 1e-6  # curvature times the surface's size: what rounding leaves on a plane


@dataclass(frozen=True)
class _Fitted(BuiltinKind):
    rings: int | Sequence[int] | Ints | None = None
    radius: float | Sequence[float] | Floats | None = None
    method: Literal["quadric", "jet", "libigl"] | None = None

    version: ClassVar[int] = 2
    labels: ClassVar[tuple[str, ...]] = ("",)
    power: ClassVar[int] = -1
    failure: ClassVar[str] = "the vertex has no normal or too few neighbours"

    def __post_init__(self) -> None:
        settle(self, "rings", positive_integer, several=True)
        settle(self, "radius", positive_number, several=True)
        if self.method not in (None, "quadric", "jet", "libigl"):
            raise ValueError(f'method must be None, "quadric", "jet" or "libigl", not {self.method!r}')
        if self.radius is not None and self.rings is not None:
            raise ValueError("give rings or radius, not both")
        if self.radius is None and (self.rings or self.method):
            vars(self).update(rings=self.rings or _PAPERS_RINGS, method=self.method or "quadric")
        if self.method == "libigl" and (self.radius is not None or min(self._sizes) < 2):
            raise ValueError('method="libigl" takes rings of 2 or more, and no radius')

    @property
    def _sizes(self) -> tuple[Any, ...]:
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
        return np.hstack([self._evaluate(query, reach) for reach in self._reaches(query)])

    def support_radii(self, query: Query) -> tuple[float, ...]:
        if self.method is not None:
            return tuple(reach.radius for reach in self._reaches(query) if reach.radius is not None)
        return tuple(radius for reach in self._reaches(query) for radius in _median_radius(query, reach))

    def working_memory(self, surface: Surface) -> int:
        """Measured on even meshes and on fans, whose hub's neighbours all enter one search."""
        most_faces = 0 if surface.faces is None else int(np.bincount(surface.faces.ravel()).max())
        return 300 * surface.n_vertices + 1600 * most_faces

    def _reaches(self, query: Query) -> list[Reach]:
        if self.radius is None:
            return [Reach(rings or 0) for rings in self._sizes]
        return [Reach(0, query.to_clean(radius)) for radius in self._sizes]

    def _evaluate(self, query: Query, reach: Reach) -> Floats:
        if self.method == "libigl":
            curvatures = query.pick(libigl_curvatures(query, reach)[0])
        else:
            curvatures = principal_curvatures(_jets(query, reach, self.method).coefficients, query.vertices)
        return self._derive(curvatures).reshape(len(curvatures), len(self.labels))

    def _derive(self, curvatures: Floats) -> Floats:
        return curvatures


@remembered
def _jets(query: Query, reach: Reach, method: str | None) -> Jets:
    if method is None:
        return fit_surface(query.clean, reach.radius)
    wanted = np.zeros(len(query.clean.points) + 1, bool)  # the last takes the -1s
    wanted[query.vertices] = True
    coefficients, unsuited = fit_heights(query.clean, wanted[:-1], reach, method == "jet")
    normals = geometric_normals(query.clean)
    if unsuited.any():
        default = _jets(query, Reach(0), None)
        coefficients[unsuited] = default.coefficients[unsuited]
        normals = np.where(unsuited[:, None], default.normals, normals)
    return Jets(coefficients, normals, np.empty(0))


@remembered
def _median_radius(query: Query, reach: Reach) -> tuple[float, ...]:
    """The middle one of the fitted vertices' radii, if there are any."""
    jets = _jets(query, reach, None)
    radii = jets.radii[~np.isnan(jets.coefficients[:, 0])]
    return (float(np.partition(radii, len(radii) // 2)[len(radii) // 2]),) if len(radii) else ()


@dataclass(frozen=True)
class Curvature(_Fitted):
    """The principal curvatures k1 >= k2, in 1/length. A sphere gives +1/r.

    By default the support is chosen from the data: a few edges on a clean surface, and wide on a noisy or terraced one.

    Args:
        rings: instead, a quadric through the vertex. How many edges away its neighbours reach; a cloud takes the
            3 * rings * (rings + 1) nearest points.
        radius: the default's fit, within this distance in the surface's units. Several rings or radii give columns
            for each.
        method: an unweighted fit through the vertex, over 5 rings unless told otherwise: "quadric"; "jet", of degree 4
            (Cazals and Pouget 2005); or "libigl", for exactly its numbers.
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
        jets = _jets(query, reach, self.method)
        return principal_directions(jets.coefficients, jets.normals, query.vertices)
