"""The shape of the points in a ball, from the eigenvalues of their covariance."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from surffeat._kernels.threads import in_chunks
from surffeat._options import positive_number, settle
from surffeat._types import Floats
from surffeat.geometry.ellipsoids import chunk_size, distinct, ellipsoids_within
from surffeat.geometry.support import neighborly_radius
from surffeat.kinds.builtin import BuiltinKind
from surffeat.surface import Query

_LABELS = ("linearity", "planarity", "sphericity", "variation", "verticality")
_FEWEST_POINTS = 3


@dataclass(frozen=True)
class Covariance(BuiltinKind):
    """Whether the points around a vertex form a line, a plane or a volume. It needs no surface.

    For eigenvalues a >= b >= c, the columns are (a - b) / a, (b - c) / a, c / a, c / (a + b + c), and 1 - |z| of the
    last one's unit eigenvector.

    Args:
        radius: in the surface's units. Several give columns for each. By default, a ball typically holds 48 points.
    """

    radius: float | tuple[float, ...] | None = None

    name: ClassVar[str] = "covariance"
    failure: ClassVar[str] = f"there are fewer than {_FEWEST_POINTS} points within the radius"

    def __post_init__(self) -> None:
        settle(self, "radius", positive_number, several=True)

    @property
    def columns(self) -> tuple[str, ...]:
        if isinstance(self.radius, tuple) and len(self.radius) > 1:
            return tuple(f"{label}_radius{radius}" for radius in self.radius for label in _LABELS)
        return _LABELS

    def support_radii(self, query: Query) -> tuple[float, ...]:
        if self.radius is None:
            return (neighborly_radius(query.clean),)
        return tuple(query.to_clean(np.atleast_1d(self.radius)))

    def evaluate(self, query: Query) -> Floats:
        clean, radii = query.clean, self.support_radii(query)
        wanted = distinct(query.vertices)
        values = np.empty((len(clean.points), len(radii), len(_LABELS)))

        def fill(start: int, stop: int) -> None:
            centres = clean.points.take(wanted[start:stop], axis=0)
            for index, radius in enumerate(radii):
                fits = ellipsoids_within(clean, centres, np.full(len(centres), radius))
                (a, b, c), is_valid = fits.variances.T, fits.counts >= _FEWEST_POINTS
                a = np.where(is_valid, a, np.nan)
                columns = (a - b) / a, (b - c) / a, c / a, c / (a + b + c), 1 - abs(fits.normals[:, 2])
                values[wanted[start:stop], index] = np.clip(columns, 0, 1).T

        in_chunks(fill, len(wanted), chunk_size(clean))
        return query.pick(values.reshape(len(values), -1))
