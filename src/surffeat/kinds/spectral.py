"""Signatures from the Laplacian's eigenpairs. Kinds with the same `n_eigen` and `method` share one eigensolve."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from surffeat._options import positive_integer, positive_number, settle
from surffeat._types import Floats, Ints
from surffeat.geometry.denoising import denoised
from surffeat.geometry.laplacian import Method, checked_method, reference_for
from surffeat.geometry.signatures import (
    HEAT_TIMES,
    WAVE_DEVIATION,
    WAVE_ENERGIES,
    heat_kernel_signature,
    scaled_spectrum,
    wave_kernel_signature,
)
from surffeat.geometry.spectrum import Spectrum, spectrum_memory
from surffeat.kinds.builtin import BuiltinKind
from surffeat.surface import Query, Surface

_LEAST_DECAY = 0.1  # lambda t of the last pair. Below it HKS is within 10% of its value at time 0


class _Spectral(BuiltinKind):
    n_eigen: int
    method: Method
    length: float | None
    denoise: bool
    version: ClassVar[int] = 2
    failure: ClassVar[str] = "the point has no neighbours that span a surface"

    def __post_init__(self) -> None:
        settle(self, "n_eigen", positive_integer)
        settle(self, "length", positive_number)
        checked_method(self.method)

    def working_memory(self, surface: Surface) -> int:
        return spectrum_memory(surface.n_vertices, self.n_eigen)

    def _spectrum(self, query: Query) -> tuple[Spectrum, float, Ints]:
        """The pairs, the scaled area, and each row's vertex. The reference method takes the surface as it is given."""
        reference = reference_for(query, self.method)
        query = denoised(query) if self.denoise and reference is None else query
        return *scaled_spectrum(query, self.n_eigen, self.length, reference), query.vertices


@dataclass(frozen=True)
class HKS(_Spectral):
    """The heat kernel signature `sum_i exp(-lambda_i t) phi_i^2` (Sun, Ovsjanikov and Guibas 2009).

    Args:
        times: in the surface's units, squared. By default the surface is scaled to area 1, and the times are 16
            log-spaced ones from 0.004 to 0.4.
        n_eigen: how many eigenpairs to sum, the constant included.
        method: "fast", or "reference" for robust-laplacian and scipy's `eigsh`.
        length: divide the surface by this length, in its units, instead of by the root of its own area. A surface
            whose area is then over 1 takes that many times `n_eigen` pairs, up to 8.
        denoise: describe the surface that noisy or terraced data samples. False takes the data as it is given.
    """

    times: Sequence[float] | Floats | float | None = None
    n_eigen: int = 128
    method: Method = "fast"
    length: float | None = None
    denoise: bool = True

    name: ClassVar[str] = "hks"

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, "times", positive_number, several=True)
        if self.times is not None and self.length is not None:
            raise ValueError("give times or length, not both: times are already in the surface's units")

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(map(str, range(np.size(HEAT_TIMES if self.times is None else self.times))))

    @property
    def power_of_length(self) -> int:
        return 0 if self.times is None else -2

    def evaluate(self, query: Query) -> Floats:
        modes, area, vertices = self._spectrum(query)
        if self.times is None:
            return heat_kernel_signature(modes, vertices, HEAT_TIMES, area)
        times = query.to_clean(np.atleast_1d(self.times), 2) / modes.area
        if len(modes.values) and (n_short := np.count_nonzero(times * modes.values[-1] < _LEAST_DECAY)):
            shortest = query.to_user(modes.area / modes.values[-1], 2)
            warnings.warn(
                f"{n_short} of HKS's {len(times)} times are far too short for this surface, and give nearly the values "
                f"of time 0: its eigenpairs resolve times from about {shortest:.0e}. Times are in the surface's units, "
                "squared: scale them, pass normalize=, or leave them out",
                stacklevel=2,
            )
        return heat_kernel_signature(modes, vertices, times) / modes.area


@dataclass(frozen=True)
class SIHKS(_Spectral):
    """The scale-invariant heat kernel signature (Bronstein and Kokkinos 2010).

    The magnitudes of the 8 lowest Fourier coefficients of the steps of log HKS, over 64 log-spaced times from 0.004
    to 4 at area 1. The options are those of `HKS`.
    """

    n_eigen: int = 128
    method: Method = "fast"
    length: float | None = None
    denoise: bool = True

    name: ClassVar[str] = "sihks"

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(map(str, range(8)))

    def evaluate(self, query: Query) -> Floats:
        (modes, area, vertices), times = self._spectrum(query), np.geomspace(0.004, 4, 64)
        steps = np.diff(np.log(heat_kernel_signature(modes, vertices, times, area)), axis=1)
        angles = np.outer(np.arange(8), np.arange(63)) * (2 * np.pi / 63)
        return np.hypot(*(np.einsum("vt,ft->vf", steps, wave(angles)) for wave in (np.cos, np.sin)))


@dataclass(frozen=True)
class WKS(_Spectral):
    """The wave kernel signature (Aubry, Schlickewei and Cremers 2011), of the surface scaled to area 1.

    Each column is a mean of phi_i^2, weighted by a Gaussian in log lambda_i. By default the 16 centres span the
    logarithms of the shape's own non-zero eigenvalues, less two standard deviations at each end.

    Args:
        n_eigen, method, length, denoise: as for `HKS`. With `length`, the default energies run from log 8 to log 1000.
        energies: the centres, as logarithms of eigenvalues, so that a column means the same on every shape.
        deviation: of the Gaussians. By default 0.25, or 7% of the range where the centres follow the shape.
    """

    n_eigen: int = 128
    method: Method = "fast"
    length: float | None = None
    energies: Sequence[float] | Floats | float | None = None
    deviation: float | None = None
    denoise: bool = True

    name: ClassVar[str] = "wks"
    failure: ClassVar[str] = "none of the eigenfunctions reaches there, as on a small separate part: raise n_eigen"

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, "energies", _energy, several=True)
        settle(self, "deviation", positive_number)
        if self.n_eigen < 2:
            raise ValueError("n_eigen must be at least 2: the wave kernel signature leaves the constant out")

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(map(str, range(np.size(WAVE_ENERGIES if self.energies is None else self.energies))))

    def evaluate(self, query: Query) -> Floats:
        modes, area, vertices = self._spectrum(query)
        own = np.log(modes.values / area if len(modes.values) else [1])
        if self.energies is None and self.length is None:
            margin = 0.07 * max(np.ptp(own), 0.1)  # a tetrahedron has one energy only
            centres, deviation = np.linspace(own.min() + 2 * margin, own.max() - 2 * margin, 16), margin
        else:
            centres, deviation = (
                np.atleast_1d(WAVE_ENERGIES if self.energies is None else self.energies),
                WAVE_DEVIATION,
            )
            if self.energies is not None and (n_high := np.count_nonzero(centres > own.max())):
                warnings.warn(
                    f"{n_high} of WKS's {len(centres)} energies lie above this surface's last, {own.max():.1f}, and "
                    "are not resolved. Energies are logarithms of eigenvalues: lower them, or raise n_eigen",
                    stacklevel=2,
                )
        signature = wave_kernel_signature(modes, vertices, centres, self.deviation or deviation, area)
        is_unreached = signature.sum(axis=1) < 1e-4  # each column's mean over the surface is 1
        if is_unreached.any():  # a narrow band also vanishes on its own nodal lines, so ask all the pairs
            of_all = modes.sum_of_squares(vertices, np.ones((len(modes.values), 1)), 0.0)[:, 0]
            signature[is_unreached & (of_all < 1e-3)] = np.nan
        return signature


def _energy(value: Any, option: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{option} must be finite numbers, not {value!r}")
    return float(value)
