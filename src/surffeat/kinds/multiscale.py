"""The input that we recommend for networks."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from surffeat._types import Floats
from surffeat.geometry.signatures import HEAT_TIMES, heat_kernel_signature, wave_kernel_signature
from surffeat.geometry.smooth_curvature import smooth_curvatures
from surffeat.geometry.spectrum import spectrum, spectrum_memory
from surffeat.kinds.builtin import BuiltinKind
from surffeat.surface import Query, Surface

_N_EIGEN = 128
_LENGTHS = (0.005, 0.015, 0.04, 0.1)
_TYPICAL_CURVATURES = np.array([10, 10, 100])
_TIMES = HEAT_TIMES[::2]
_ENERGIES = np.linspace(np.log(8), np.log(1000), 16)
_BAND_DEVIATION = 0.25


@dataclass(frozen=True)
class Multiscale(BuiltinKind):
    """Curvatures averaged over four lengths, and heat and wave signatures: 36 unit-free columns between -1 and 1."""

    name: ClassVar[str] = "multiscale"
    version: ClassVar[int] = 2
    failure: ClassVar[str] = "the point has no neighbours that span a surface"

    @property
    def columns(self) -> tuple[str, ...]:
        curvatures = [f"{name}{scale}" for scale in range(len(_LENGTHS)) for name in ("mean", "spread", "gaussian")]
        return (*curvatures, *(f"heat{i}" for i in range(len(_TIMES))), *(f"wave{i}" for i in range(len(_ENERGIES))))

    def evaluate(self, query: Query) -> Floats:
        modes = spectrum(query.clean, _N_EIGEN, None)
        curvatures = smooth_curvatures(query.clean, _LENGTHS) / _TYPICAL_CURVATURES
        logarithms = [
            np.arcsinh(query.pick(curvatures.reshape(len(curvatures), -1))),
            np.log(heat_kernel_signature(modes, query.vertices, _TIMES)),
            np.log(wave_kernel_signature(modes, query.vertices, _ENERGIES, _BAND_DEVIATION) + 0.03),
        ]
        return np.tanh(np.hstack(logarithms) / 3)

    def working_memory(self, surface: Surface) -> int:
        return spectrum_memory(surface.n_vertices, _N_EIGEN)
