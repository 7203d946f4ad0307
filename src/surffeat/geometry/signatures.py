"""Heat and wave kernel signatures of the surface scaled to area 1."""

import numpy as np

from surffeat._types import Floats, Ints
from surffeat.geometry.spectrum import Spectrum

HEAT_TIMES = np.geomspace(0.004, 0.4, 16)


def heat_kernel_signature(modes: Spectrum, vertices: Ints, times: Floats) -> Floats:
    return modes.sum_of_squares(vertices, np.exp(-np.outer(modes.values, times)), 1.0)


def wave_kernel_signature(modes: Spectrum, vertices: Ints, centres: Floats, deviation: float) -> Floats:
    """Means of the squared eigenfunctions, weighted by Gaussians in the logarithm of the eigenvalue."""
    exponents = -0.5 * ((np.log(modes.values)[:, None] - centres) / deviation) ** 2
    weights = np.exp(exponents - exponents.max(axis=0, initial=-np.inf))
    return modes.sum_of_squares(vertices, weights / weights.sum(axis=0), 0.0)
