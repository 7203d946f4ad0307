"""SHOT (Salti, Tombari and Di Stefano 2014), whole and pooled. Kinds with the same options share one descriptor."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from surffeat._kernels.threads import in_chunks
from surffeat._options import positive_integer, positive_number, settle
from surffeat._remembered import remembered
from surffeat._types import Floats
from surffeat.geometry.support import support_radius
from surffeat.kinds.builtin import BuiltinKind
from surffeat.kinds.shot.describe import FEWEST_NEIGHBORS, describe
from surffeat.kinds.shot.votes import N_BINS
from surffeat.surface import Query, Surface

_COSINE_GROUP_STARTS = [0, 1, 5, 10]  # the end bins stay apart: on a smooth patch they hold most votes


@dataclass(frozen=True)
class SHOT(BuiltinKind):
    """The signature of histograms of orientations: 352 values of unit length, interchangeable with PCL's.

    Args:
        radius: in the surface's units. By default a tenth of the distance from the centroid to the farthest vertex,
            and at least three mean edge lengths.
        max_neighbors: thin the points evenly until a ball holds this many on average, which makes the time linear in
            the vertex count. The result then depends a little on the pose.
    """

    radius: float | None = None
    max_neighbors: int | None = None

    name: ClassVar[str] = "shot"
    failure: ClassVar[str] = f"the point is a stray, or has fewer than {FEWEST_NEIGHBORS} others within the radius"
    version: ClassVar[int] = 2
    n_columns: ClassVar[int] = N_BINS

    def __post_init__(self) -> None:
        settle(self, "radius", positive_number)
        settle(self, "max_neighbors", positive_integer)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(map(str, range(self.n_columns)))

    def evaluate(self, query: Query) -> Floats:
        return _descriptors(query, support_radius(query, self.radius), self.max_neighbors)

    def support_radii(self, query: Query) -> tuple[float, ...]:
        return (support_radius(query, self.radius),)


@remembered
def _descriptors(query: Query, radius: float, max_neighbors: int | None) -> Floats:
    return describe(query.clean, query.vertices, radius, max_neighbors)


class _Pooled(SHOT):
    def evaluate(self, query: Query) -> Floats:
        whole, pooled = super().evaluate(query), np.empty((len(query.vertices), self.n_columns), np.float32)

        def pool(start: int, stop: int) -> None:
            wedges = whole[start:stop].reshape(stop - start, self.n_columns // 16, -1, 44).sum(axis=2)
            sums = np.add.reduceat(wedges.reshape(-1, 11), _COSINE_GROUP_STARTS, axis=1).reshape(stop - start, -1)
            pooled[start:stop] = sums / np.linalg.norm(sums, axis=1, keepdims=True)

        in_chunks(pool, len(pooled), 2048)
        return pooled

    def working_memory(self, surface: Surface) -> int:
        return 4 * N_BINS * surface.n_vertices


@dataclass(frozen=True)
class SHOT64(_Pooled):
    """SHOT summed into 4 quadrants, 2 shells, 2 hemispheres and 4 groups of cosine bins, with the options of `SHOT`."""

    name: ClassVar[str] = "shot64"
    n_columns: ClassVar[int] = 64


@dataclass(frozen=True)
class SHOT16(_Pooled):
    """`SHOT64` summed over the quadrants, with the options of `SHOT`."""

    name: ClassVar[str] = "shot16"
    n_columns: ClassVar[int] = 16
