"""The inputs that the experiments compare. The grid's first six are the paper's, on shapes of radius 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from surffeat._types import Floats
from surffeat.kinds.curvature import Curvature, GaussianCurvature
from surffeat.kinds.shot import SHOT16, SHOT64
from surffeat.kinds.spectral import HKS
from surffeat.surface import Query


def _or_zero(descriptors: Floats, query: Query) -> Floats:
    """On a coarse mesh the paper's radius holds too few points. Zeros keep those vertices in the network."""
    return np.where(query.vertices[:, None] < 0, np.nan, np.nan_to_num(descriptors))


@dataclass(frozen=True)
class SHOT16OrZero(SHOT16):
    def evaluate(self, query: Query) -> Floats:
        return _or_zero(super().evaluate(query), query)


@dataclass(frozen=True)
class SHOT64OrZero(SHOT64):
    def evaluate(self, query: Query) -> Floats:
        return _or_zero(super().evaluate(query), query)


GRID_KINDS: dict[str, Any] = {
    "xyz": "xyz",
    "shot16": SHOT16OrZero(radius=0.1),
    "shot64": SHOT64OrZero(radius=0.1),
    "hks": HKS(times=np.geomspace(0.01, 1, 16)),
    "curvature": Curvature(rings=5, method="libigl"),
    "gaussian_curvature": GaussianCurvature(rings=5, method="libigl"),
    "angle_defect": "angle_defect",
    "multiscale": "multiscale",
}
INPUTS = tuple(GRID_KINDS)

# libigl needs faces, so the paper's curvature is our quadric over its 5 rings, which takes clouds too.
DIGITIZATION_KINDS: dict[str, Any] = {
    "xyz": "xyz",
    "curvature_5_rings": Curvature(rings=5),
    "curvature": "curvature",
    "hks": "hks",
    "multiscale": "multiscale",
}
