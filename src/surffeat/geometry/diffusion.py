"""Averaging over a length, by diffusion, at a cost that does not depend on the length."""

import numpy as np

from surffeat._sparse.cholesky import Factor
from surffeat._sparse.panels import from_panels, to_panels
from surffeat._sparse.problem import Problem
from surffeat._types import Floats
from surffeat.geometry.spectrum import at_unit_area, ordered_problem
from surffeat.surface.clean import Clean

_GAUSSIAN_STEPS = 8  # every frequency's gain is then within 0.033 of the Gaussian's
_WIDEST = 1000  # in sizes of the surface. All is level long before, and beyond it the masses are lost in rounding


def smoothed(clean: Clean, fields: Floats, length: float) -> Floats:
    """Apply `(1 + length^2 M^-1 L / 2)^-2`, at area 1, to each column. It is close to heat flow. NaN at strays."""
    if not at_unit_area(clean, None).area > 0:
        return np.full(fields.shape, np.nan)
    problem = ordered_problem(clean)
    return _diffused(problem, problem.factor(length**2 / 2, np.float32), 2, fields)


def blurred(clean: Clean, fields: Floats, deviation: float) -> Floats:
    """Blur each column by a Gaussian along the surface, in float64. NaN at strays.

    The factor of the last deviation stays with the surface. Each is many times the mesh's size, so no others do.
    """
    area = at_unit_area(clean, None).area
    if not area > 0:
        return np.full(fields.shape, np.nan)
    problem, time = ordered_problem(clean), min(deviation, _WIDEST) ** 2 / (2 * area * _GAUSSIAN_STEPS)
    kept_time, factor = clean.memory.get(blurred, (None, None))
    if kept_time != time:
        factor = problem.factor(time, np.float64)
        clean.memory[blurred] = time, factor
    return _diffused(problem, factor, _GAUSSIAN_STEPS, fields)


def _diffused(problem: Problem, factor: Factor, n_steps: int, fields: Floats) -> Floats:
    has_mass, result = problem.row_of_vertex >= 0, np.full(fields.shape, np.nan)
    rows, right = problem.row_of_vertex[has_mass], np.empty((problem.size, fields.shape[1]))
    root_mass = problem.root_mass[rows, None]
    right[rows] = fields[has_mass] * root_mass
    panels = to_panels(right, factor.blocks.values.dtype)
    for panel in panels:
        for _ in range(n_steps):
            factor.solve(panel)
    result[has_mass] = from_panels(panels)[rows, : fields.shape[1]] / root_mass
    return result
