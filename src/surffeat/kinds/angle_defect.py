"""The discrete Gaussian curvature that each vertex holds."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from surffeat._types import Floats, Ints
from surffeat.errors import SurfaceError
from surffeat.geometry.faces import angle_sums
from surffeat.kinds.base import BuiltinKind, rows_of
from surffeat.surface import Surface


@dataclass(frozen=True)
class AngleDefect(BuiltinKind):
    """2 pi, or pi on a boundary, minus the sum of the face angles. It is not divided by area."""

    name: ClassVar[str] = "angle_defect"

    @property
    def columns(self) -> tuple[str, ...]:
        return ("",)

    def evaluate(self, surface: Surface, vertices: Ints) -> Floats:
        if surface.is_cloud:
            raise SurfaceError("angle_defect needs faces, and this is a point cloud: use gaussian_curvature")
        defects = np.where(surface.clean.boundary, np.pi, 2 * np.pi) - angle_sums(surface.clean)
        return rows_of(defects[:, None], vertices)
