"""The low end of the Laplacian's spectrum, for the surface scaled to area 1."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.threads import in_chunks
from surffeat._remembered import remembered
from surffeat._types import Floats, Ints
from surffeat.geometry.eigen.panels import WIDTH, combine, from_panels
from surffeat.geometry.eigen.problem import Problem, pose
from surffeat.geometry.eigen.search import cluster_ends, is_small, lowest_pairs
from surffeat.geometry.laplacian import laplacian
from surffeat.geometry.parts import is_speck, label_parts
from surffeat.surface.clean import Clean


class Spectrum(NamedTuple):
    """Each connected part's constant function, and the lowest other eigenpairs."""

    area: float  # what was scaled to 1, in the clean surface's units: all but the specks
    part: Ints
    part_areas: Floats
    values: Floats
    panels: Floats
    row_of_vertex: Ints  # in the panels, or -1 for a stray point

    def functions(self, vertices: Ints) -> Floats:
        """(len(vertices), len(values)) the non-constant eigenfunctions, zero at stray points."""
        rows = self.row_of_vertex[vertices]
        functions = self.panels.transpose(1, 0, 2)[rows].reshape(len(rows), -1)[:, : len(self.values)]
        functions[rows < 0] = 0
        return functions

    def count_within(self, most: int) -> int:
        """The most pairs, up to `most`, that cut no repeated eigenvalue."""
        ends = cluster_ends(self.values)
        return int(ends[ends <= most][-1])

    def sum_of_squares(self, vertices: Ints, weights: Floats, constant_weights: Floats | float) -> Floats:
        """`sum_i weights[i] phi_i^2` plus the constant's term, for each column of weights. NaN at each -1."""
        rows = np.where(vertices < 0, -1, self.row_of_vertex[vertices])
        padded = np.pad(weights, ((0, len(self.panels) * WIDTH - len(weights)), (0, 0)))
        sums = np.full((len(rows), weights.shape[1]), np.nan)

        def fill(start: int, stop: int) -> None:
            chosen = start + np.flatnonzero(rows[start:stop] >= 0)
            squares = self.panels.take(np.pad(rows[chosen], (0, -len(chosen) % 8)), axis=1)
            varying = from_panels(combine(np.square(squares, out=squares), padded))[: len(chosen), : sums.shape[1]]
            sums[chosen] = varying + constant_weights / self.part_areas[self.part[vertices[chosen]], None]

        in_chunks(fill, len(rows), 2048)
        return sums


@remembered
def spectrum(clean: Clean, n_eigen: int) -> Spectrum:
    """The constants, which together count as one pair, and `n_eigen - 1` others. No repeated eigenvalue is cut."""
    part, areas, area = _parts(clean)
    if not area > 0:
        return Spectrum(1.0, part, areas, np.empty(0), np.empty((0, 8, WIDTH), np.float32), np.full(len(part), -1))
    problem, n_parts = _posed(clean, not is_small(len(part), n_eigen - 1)), int(np.count_nonzero(areas))
    return Spectrum(area, part, areas / area, *lowest_pairs(problem, n_eigen - 1, n_parts), problem.row_of_vertex)


def smoothed(clean: Clean, fields: Floats, length: float, n_eigen: int) -> Floats:
    """Apply `(1 + length^2 Laplacian / 2)^-2`, at area 1, to at most 16 columns. It is close to heat flow.

    The ordering of the rows is shared with `spectrum(clean, n_eigen)`.
    """
    result = np.full(fields.shape, np.nan)
    if _parts(clean)[2] > 0:
        problem, shift = _posed(clean, not is_small(len(fields), n_eigen - 1)), 2 / length**2
        has_mass = problem.row_of_vertex >= 0
        rows, panel = problem.row_of_vertex[has_mass], np.zeros((len(problem.root_mass), WIDTH))
        panel[rows, : fields.shape[1]] = fields[has_mass] * problem.root_mass[rows, None]
        inverse = problem.inverse(shift, np.float32, keep_constants=True)
        panel = panel.astype(np.float32)
        inverse(panel, panel)
        inverse(panel, panel)
        result[has_mass] = panel[rows, : fields.shape[1]] * (shift**2 / problem.root_mass[rows, None])
    return result


@remembered
def _parts(clean: Clean) -> tuple[Ints, Floats, float]:
    """Each vertex's part, each part's area, and the area without the specks."""
    operator = laplacian(clean)
    part = label_parts(len(clean.points), operator.edges)
    areas = np.bincount(part, operator.mass).astype(float)
    return part, areas, float(areas[~is_speck(areas)].sum())


@remembered
def _posed(clean: Clean, for_factoring: bool) -> Problem:
    part, _, area = _parts(clean)
    return pose(clean.points, laplacian(clean), area, part, for_factoring=for_factoring)


def spectrum_memory(n_vertices: int, n_eigen: int) -> int:
    """Roughly the most bytes that `spectrum` holds."""
    return n_vertices * (2000 + 15 * min(n_eigen, n_vertices))
