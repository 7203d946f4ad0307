"""Heat and wave kernel signatures of the surface scaled to area 1, or divided by a length that a data set shares."""

import warnings

import numpy as np

from surffeat._memory import require_memory
from surffeat._types import Floats, Ints
from surffeat.geometry.laplacian.reference import Reference
from surffeat.geometry.spectrum import Spectrum, at_unit_area, spectrum, spectrum_memory
from surffeat.surface import Query

HEAT_TIMES = np.geomspace(0.004, 0.4, 16)
# From a sphere's first eigenvalue over 3, to what 128 pairs resolve (Weyl: 4 pi 128) less two deviations.
WAVE_ENERGIES, WAVE_DEVIATION = np.linspace(np.log(8), np.log(1000), 16), 0.25
_MOST_GROWTH = 8  # the eigensolver's time grows with the square of the count


def scaled_area(query: Query, length: float | None, reference: Reference | None = None) -> float:
    """The surface's area once it is divided by `length`, in the caller's units. None scales the area to 1."""
    if length is None:
        return 1.0
    return float(query.to_user((at_unit_area(query.clean, reference).area or 1.0) ** 0.5) / length) ** 2


def count_for_area(count: int, area: float) -> int:
    """How many eigenpairs or samples resolve on this area what `count` do on area 1, up to a limit. Never fewer."""
    return round(count * min(max(area, 1), _MOST_GROWTH))


def scaled_spectrum(
    query: Query, n_eigen: int, length: float | None, reference: Reference | None
) -> tuple[Spectrum, float]:
    """The pairs at area 1, as many as the `scaled_area` calls for, and that area."""
    area = scaled_area(query, length, reference)
    count = count_for_area(n_eigen, area)
    if area > _MOST_GROWTH and count < len(query.clean.points):
        warnings.warn(
            f"the surface's area is {area:.3g} times length squared, and its {count} eigenpairs miss the finest scales "
            f"beyond {_MOST_GROWTH} times. length should be about the root of a typical shape's area, in its units",
            stacklevel=2,
        )
    if count > n_eigen:
        needed = spectrum_memory(len(query.clean.points), count)
        require_memory(needed, f"Finding {count} eigenpairs", "Raise length, or simplify the mesh.")
    return spectrum(query.clean, count, reference), area


def heat_kernel_signature(modes: Spectrum, vertices: Ints, times: Floats, area: float = 1.0) -> Floats:
    """`sum_i exp(-lambda_i t) phi_i^2` of the surface scaled to `area`."""
    return modes.sum_of_squares(vertices, np.exp(-np.outer(modes.values, times / area)), 1.0) / area


def wave_kernel_signature(
    modes: Spectrum, vertices: Ints, centres: Floats, deviation: float, area: float = 1.0
) -> Floats:
    """Means of the squared eigenfunctions, weighted by Gaussians in the logarithm of the eigenvalue at `area`.

    Each column's mean over the surface is 1 at any area, so that a part keeps its values when the rest grows.
    """
    exponents = -0.5 * ((np.log(modes.values / area)[:, None] - centres) / deviation) ** 2
    weights = np.exp(exponents - exponents.max(axis=0, initial=-np.inf))
    return modes.sum_of_squares(vertices, weights / weights.sum(axis=0), 0.0)
