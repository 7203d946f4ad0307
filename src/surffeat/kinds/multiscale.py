"""The input that we recommend for networks."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from surffeat._options import positive_number, settle
from surffeat._types import Floats
from surffeat.geometry.denoising import denoised
from surffeat.geometry.signatures import (
    HEAT_TIMES,
    WAVE_DEVIATION,
    WAVE_ENERGIES,
    heat_kernel_signature,
    scaled_spectrum,
    wave_kernel_signature,
)
from surffeat.geometry.smooth_curvature import smooth_curvatures
from surffeat.geometry.spectrum import spectrum_memory
from surffeat.kinds.builtin import BuiltinKind
from surffeat.surface import Query, Surface

_N_EIGEN = 128
_LENGTHS = (0.005, 0.015, 0.04, 0.1)
_TYPICAL_CURVATURES = np.array([10, 10, 100])
_TIMES = HEAT_TIMES[::2]


@dataclass(frozen=True)
class Multiscale(BuiltinKind):
    """Curvatures averaged over four lengths, and heat and wave signatures: 36 unit-free columns between -1 and 1.

    Args:
        length: divide the surface by this length, in its units, instead of by the root of its own area.
        denoise: describe the surface that noisy or terraced data samples. False takes the data as it is given.
    """

    length: float | None = None
    denoise: bool = True

    name: ClassVar[str] = "multiscale"
    version: ClassVar[int] = 2
    failure: ClassVar[str] = "the point has no neighbours that span a surface"

    def __post_init__(self) -> None:
        settle(self, "length", positive_number)

    @property
    def columns(self) -> tuple[str, ...]:
        curvatures = [f"{name}{scale}" for scale in range(len(_LENGTHS)) for name in ("mean", "spread", "gaussian")]
        waves = [f"wave{i}" for i in range(len(WAVE_ENERGIES))]
        return (*curvatures, *(f"heat{i}" for i in range(len(_TIMES))), *waves)

    def evaluate(self, query: Query) -> Floats:
        query = denoised(query) if self.denoise else query
        modes, area = scaled_spectrum(query, _N_EIGEN, self.length, None)
        curvatures = smooth_curvatures(query.clean, _LENGTHS, area) / _TYPICAL_CURVATURES
        logarithms = [
            np.arcsinh(query.pick(curvatures.reshape(len(curvatures), -1))),
            np.log(heat_kernel_signature(modes, query.vertices, _TIMES, area)),
            np.log(wave_kernel_signature(modes, query.vertices, WAVE_ENERGIES, WAVE_DEVIATION, area) + 0.03),
        ]
        return np.tanh(np.hstack(logarithms) / 3)

    def working_memory(self, surface: Surface) -> int:
        return spectrum_memory(surface.n_vertices, _N_EIGEN)
