"""The discrete Gaussian curvature that each vertex holds."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from surffeat._types import Floats
from surffeat.errors import SurfaceError
from surffeat.geometry.faces import angle_sums
from surffeat.kinds.builtin import BuiltinKind
from surffeat.surface import Query


@dataclass(frozen=True)
class AngleDefect(BuiltinKind):
    """2 pi, or pi on a boundary, minus the sum of the face angles. It is not divided by area."""

    name: ClassVar[str] = "angle_defect"

    @property
    def columns(self) -> tuple[str, ...]:
        return ("",)

    def evaluate(self, query: Query) -> Floats:
        if query.surface.is_cloud:
            raise SurfaceError("angle_defect needs faces, and this is a point cloud: use gaussian_curvature")
        defects = np.where(query.clean.boundary, np.pi, 2 * np.pi) - angle_sums(query.clean)
        return query.pick(defects[:, None])
