"""Signatures from the Laplacian's eigenpairs. Kinds with the same `n_eigen` and `method` share one eigensolve."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from surffeat._options import positive_integer, positive_number, settle
from surffeat._types import Floats
from surffeat.geometry.laplacian import Method, checked_method, reference_for
from surffeat.geometry.signatures import HEAT_TIMES, heat_kernel_signature, wave_kernel_signature
from surffeat.geometry.spectrum import Spectrum, spectrum, spectrum_memory
from surffeat.kinds.builtin import BuiltinKind
from surffeat.surface import Query, Surface

_LEAST_DECAY = 0.1  # lambda t of the last pair. Below it HKS is within 10% of its value at time 0


class _Spectral(BuiltinKind):
    n_eigen: int
    method: Method
    version: ClassVar[int] = 2
    failure: ClassVar[str] = "the point has no neighbours that span a surface"

    def __post_init__(self) -> None:
        settle(self, "n_eigen", positive_integer)
        checked_method(self.method)

    def working_memory(self, surface: Surface) -> int:
        return spectrum_memory(surface.n_vertices, self.n_eigen)

    def _spectrum(self, query: Query) -> Spectrum:
        return spectrum(query.clean, self.n_eigen, reference_for(query, self.method))


@dataclass(frozen=True)
class HKS(_Spectral):
    """The heat kernel signature `sum_i exp(-lambda_i t) phi_i^2` (Sun, Ovsjanikov and Guibas 2009).

    Args:
        times: in the surface's units, squared. By default the surface is scaled to area 1, and the times are 16
            log-spaced ones from 0.004 to 0.4.
        n_eigen: how many eigenpairs to sum, the constant included.
        method: "fast", or "reference" for robust-laplacian and scipy's `eigsh`.
    """

    times: Sequence[float] | Floats | float | None = None
    n_eigen: int = 128
    method: Method = "fast"

    name: ClassVar[str] = "hks"

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, "times", positive_number, several=True)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(map(str, range(np.size(HEAT_TIMES if self.times is None else self.times))))

    @property
    def power_of_length(self) -> int:
        return 0 if self.times is None else -2

    def evaluate(self, query: Query) -> Floats:
        modes = self._spectrum(query)
        if self.times is None:
            return heat_kernel_signature(modes, query.vertices, HEAT_TIMES)
        times = query.to_clean(np.atleast_1d(self.times), 2) / modes.area
        if len(modes.values) and (n_short := np.count_nonzero(times * modes.values[-1] < _LEAST_DECAY)):
            shortest = query.to_user(modes.area / modes.values[-1], 2)
            warnings.warn(
                f"{n_short} of HKS's {len(times)} times are far too short for this surface, and give nearly the values "
                f"of time 0: its eigenpairs resolve times from about {shortest:.0e}. Times are in the surface's units, "
                "squared: scale them, pass normalize=, or leave them out",
                stacklevel=2,
            )
        return heat_kernel_signature(modes, query.vertices, times) / modes.area


@dataclass(frozen=True)
class SIHKS(_Spectral):
    """The scale-invariant heat kernel signature (Bronstein and Kokkinos 2010).

    The magnitudes of the 8 lowest Fourier coefficients of the steps of log HKS, over 64 log-spaced times from 0.004
    to 4 at area 1.
    """

    n_eigen: int = 128
    method: Method = "fast"

    name: ClassVar[str] = "sihks"

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(map(str, range(8)))

    def evaluate(self, query: Query) -> Floats:
        modes, times = self._spectrum(query), np.geomspace(0.004, 4, 64)
        steps = np.diff(np.log(heat_kernel_signature(modes, query.vertices, times)), axis=1)
        angles = np.outer(np.arange(8), np.arange(63)) * (2 * np.pi / 63)
        return np.hypot(*(np.einsum("vt,ft->vf", steps, wave(angles)) for wave in (np.cos, np.sin)))


@dataclass(frozen=True)
class WKS(_Spectral):
    """The wave kernel signature (Aubry, Schlickewei and Cremers 2011), of the surface scaled to area 1.

    Each column is a mean of phi_i^2, weighted by a Gaussian in log lambda_i. The 16 centres span the logarithms of the
    non-zero eigenvalues, less two standard deviations at each end, and the deviation is 7% of their range.
    """

    n_eigen: int = 128
    method: Method = "fast"

    name: ClassVar[str] = "wks"
    failure: ClassVar[str] = "none of the eigenfunctions reaches there, as on a small separate part: raise n_eigen"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_eigen < 2:
            raise ValueError("n_eigen must be at least 2: the wave kernel signature leaves the constant out")

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(map(str, range(16)))

    def evaluate(self, query: Query) -> Floats:
        modes = self._spectrum(query)
        energies = np.log(modes.values if len(modes.values) else [1])
        deviation = 0.07 * max(np.ptp(energies), 0.1)  # a tetrahedron has one energy only
        centres = np.linspace(energies.min() + 2 * deviation, energies.max() - 2 * deviation, 16)
        signature = wave_kernel_signature(modes, query.vertices, centres, deviation)
        signature[signature.sum(axis=1) < 1e-4] = np.nan  # its mean over the surface is 16
        return signature
