"""The low end of the Laplacian's spectrum, for the surface scaled to area 1."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.threads import in_chunks
from surffeat._remembered import remembered
from surffeat._sparse.arpack import arpack_pairs
from surffeat._sparse.components import pairs_of_components
from surffeat._sparse.matrix import Laplacian
from surffeat._sparse.pairs import Pairs, cluster_ends
from surffeat._sparse.panels import WIDTH, combine, from_panels
from surffeat._sparse.problem import Problem, pose
from surffeat._sparse.search import PrecisionError, is_small, lowest_pairs
from surffeat._types import Floats, Ints
from surffeat.errors import SurfaceError
from surffeat.geometry.laplacian import chosen_laplacian
from surffeat.geometry.laplacian.reference import Reference
from surffeat.geometry.parts import is_speck, label_parts
from surffeat.surface.clean import Clean

_WEYL_SPACING = 4 * np.pi  # Weyl's law: the mean gap between the eigenvalues of a surface of area 1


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


class UnitArea(NamedTuple):
    """A surface scaled so that its parts, without the specks, have area 1."""

    area: float  # before the scaling; 0 for a cloud of stray points only
    laplacian: Laplacian
    part: Ints  # of each vertex
    part_areas: Floats


@remembered
def spectrum(clean: Clean, n_eigen: int, reference: Reference | None) -> Spectrum:
    """The constants, which together count as one pair, and `n_eigen - 1` others. No repeated eigenvalue is cut."""
    area, operator, part, part_areas = at_unit_area(clean, reference)

    def solve(vertices: Ints, connected: Laplacian, count: int) -> Pairs:
        if reference is not None:
            return arpack_pairs(connected, count)
        if is_small(len(vertices), count):
            problem = pose(connected, None)
        else:
            problem = ordered_problem(clean) if connected is operator else pose(connected, clean.points[vertices])
        return lowest_pairs(problem, count, _WEYL_SPACING)

    try:
        if len(part_areas) == 1 and area > 0 and n_eigen > 1:
            pairs = solve(np.arange(len(part)), operator, n_eigen - 1)
        else:
            pairs = pairs_of_components(operator, part, n_eigen - 1, solve)
    except PrecisionError:
        raise SurfaceError(
            "the surface's triangles are too long and thin for its spectrum to be found in float64: "
            "look for a vertex that is far out of place, or remesh it"
        ) from None
    return Spectrum(area or 1.0, part, part_areas, pairs.values, pairs.panels, pairs.row_of_vertex)


@remembered
def at_unit_area(clean: Clean, reference: Reference | None) -> UnitArea:
    operator = chosen_laplacian(clean, reference)
    part = label_parts(len(clean.points), operator.edges)
    areas = np.bincount(part, operator.mass).astype(float)
    area = float(areas[~is_speck(areas)].sum())
    return UnitArea(area, operator._replace(mass=operator.mass / (area or 1)), part, areas / (area or 1))


@remembered
def ordered_problem(clean: Clean) -> Problem:
    """The whole surface at area 1, ready to be factored."""
    return pose(at_unit_area(clean, None).laplacian, clean.points)


def spectrum_memory(n_vertices: int, n_eigen: int) -> int:
    """Roughly the most bytes that `spectrum` holds."""
    return n_vertices * (2000 + 15 * min(n_eigen, n_vertices))
