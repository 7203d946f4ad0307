"""Averaging over a length, by diffusion, at a cost that does not depend on the length."""

import numpy as np

from surffeat._sparse.panels import from_panels, to_panels
from surffeat._types import Floats
from surffeat.geometry.spectrum import at_unit_area, ordered_problem
from surffeat.surface.clean import Clean


def smoothed(clean: Clean, fields: Floats, length: float) -> Floats:
    """Apply `(1 + length^2 M^-1 L / 2)^-2`, at area 1, to each column. It is close to heat flow. NaN at strays."""
    result = np.full(fields.shape, np.nan)
    if at_unit_area(clean, None).area > 0:
        problem = ordered_problem(clean)
        has_mass = problem.row_of_vertex >= 0
        rows, right = problem.row_of_vertex[has_mass], np.empty((problem.size, fields.shape[1]))
        root_mass = problem.root_mass[rows, None]
        right[rows] = fields[has_mass] * root_mass
        factor, panels = problem.factor(length**2 / 2, np.float32), to_panels(right, np.float32)
        for panel in panels:
            factor.solve(panel)
            factor.solve(panel)
        result[has_mass] = from_panels(panels)[rows, : fields.shape[1]] / root_mass
    return result
