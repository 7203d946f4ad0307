"""An operator whose largest eigenvalues are the lowest of A: a Chebyshev polynomial in the inverse of `I + time A`.

A solve costs less than orthogonalising its result. Several solves in each Lanczos step shorten the basis, and so beat
plain shift-invert. Fang and Saad 2012 filter Lanczos likewise, with a polynomial in A itself.
"""

from typing import Any

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.lanes import convert, load16, repeat16, store
from surffeat._kernels.threads import in_chunks
from surffeat._sparse.problem import Problem
from surffeat._types import Floats

# The fastest on meshes of 1,000 to 6,000 vertices, among those whose largest gain (here 1,000) float32 can carry.
_DEGREE = 3
_TIME = 3.0  # `time` is this divided by the cutoff


class Filter:
    """It multiplies each eigenvector of A by a gain: within [-1, 1] above `cutoff`, and growing from 1 below it.

    With u = 1 / (1 + time lambda), the gain is T(slope u - offset), where T is the Chebyshev polynomial. The offset
    puts its lowest root at u = 0, which removes the vectors of very large lambda: a trace of those would spoil the
    energies. The null vector of A, which has the largest gain, is projected out.
    """

    def __init__(self, problem: Problem, cutoff: float, dtype: Any) -> None:
        self.time = _TIME / cutoff
        self.factor = problem.factor(self.time, dtype)
        self._null = problem.root_mass / np.sqrt(np.square(problem.root_mass).sum())
        roots = np.cos(np.pi * (np.arange(_DEGREE) + 0.5) / _DEGREE)
        self._offset, self._slope = roots[0], (1 + roots[0]) * (1 + _TIME)
        self._coefficients = 2 ** (_DEGREE - 1) * self._slope**_DEGREE * np.poly((roots + self._offset) / self._slope)

    def __call__(self, panel: Floats, out: Floats) -> None:
        in_chunks(lambda start, stop: out[start:stop].fill(0), len(out), 16384)  # on threads: page faults are slow
        for coefficient in self._coefficients[:-1]:  # Horner's rule; the constant term is 0
            self.factor.solve(out, coefficient, panel)
        _project_out(self._null, out)

    def eigenvalues(self, gains: Floats) -> Floats:
        """The eigenvalues that have these gains. A gain of 1 or less gives the cutoff."""
        u = (np.cosh(np.arccosh(np.maximum(gains, 1)) / _DEGREE) + self._offset) / self._slope
        return (1 / u - 1) / self.time


@kernel
def _project_out(unit: Floats, panel: Floats) -> None:
    along = repeat16(0.0)
    for i in range(len(unit)):
        along += convert(load16(panel, i), np.float64) * unit[i]
    for i in range(len(unit)):
        store(panel, i, convert(load16(panel, i), np.float64) - along * unit[i])
