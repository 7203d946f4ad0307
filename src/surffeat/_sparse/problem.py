"""`L phi = lambda M phi` in the symmetric form `A x = lambda x`, where A = M^-1/2 L M^-1/2 and x = M^1/2 phi."""

from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.lanes import convert, load16, peek, repeat16, store
from surffeat._kernels.threads import in_chunks
from surffeat._sparse.cholesky import Factor, factorize
from surffeat._sparse.dissection import dissect
from surffeat._sparse.matrix import BLOCK, Laplacian, Symmetric, symmetric
from surffeat._sparse.panels import WIDTH
from surffeat._types import Floats, Ints

_PIVOT_MARGIN = 1e-15  # keeps the pivots positive where A is so large that adding I is lost in rounding


class Problem(NamedTuple):
    """Its rows are the `size` vertices that have mass, and then zeros up to a whole block."""

    size: int
    row_of_vertex: Ints  # -1 for a vertex without mass
    bounds: Ints  # of the ranges of rows that can be factored independently
    edges: Ints  # between rows
    weights: Floats
    matrix: Symmetric
    root_mass: Floats

    def factor(self, time: float, dtype: Any) -> Factor:
        """Factor `I + time A`. A solve is one implicit step of diffusion, which scales x by 1 / (1 + time lambda)."""
        offsets, columns, off_diagonal, diagonal = self.matrix
        matrix = Symmetric(offsets, columns, time * off_diagonal, 1 + time * (1 + _PIVOT_MARGIN) * diagonal)
        return factorize(matrix, self.bounds, dtype)

    def to_functions(self, panels: Floats) -> Floats:
        """Turn unit vectors x into phi, in place, and return each one's energy `phi^T L phi`.

        It is summed over the edges, with no cancellation, so it is accurate for the least eigenvalue too.
        """
        energies = np.empty((len(panels), WIDTH))
        scales = 1 / self.root_mass[: self.size]
        per_task = 1 if self.size > 5000 else max(len(panels), 1)
        in_chunks(_scale_and_measure, len(panels), per_task, panels, scales, self.edges, self.weights, energies)
        return energies.ravel()


def pose(laplacian: Laplacian, positions: Floats | None) -> Problem:
    """Set up the problem. With a position in space for each vertex, the rows are ordered to keep the factor sparse."""
    edges, weights, mass = laplacian
    order, bounds = np.flatnonzero(mass), np.zeros(2, int)
    if positions is not None:
        links = edges if len(order) == len(mass) else (np.cumsum(mass > 0) - 1).astype(np.uint32)[edges]
        dissection = dissect(symmetric(links, weights, mass[order]), positions[order])
        order, bounds = order[dissection.order], dissection.bounds
    n, row_of_vertex = len(order), np.full(len(mass), -1, np.int32)
    row_of_vertex[order] = np.arange(n)
    edges = row_of_vertex.view(np.uint32).take(edges)
    root_mass, diagonal = np.zeros((2, n + -n % BLOCK))
    root_mass[:n], diagonal[:n] = np.sqrt(mass[order]), laplacian.degrees()[order] / mass[order]
    entries = -weights / (root_mass.take(edges[:, 0]) * root_mass.take(edges[:, 1]))
    return Problem(n, row_of_vertex, bounds, edges, weights, symmetric(edges, entries, diagonal), root_mass)


@kernel
def _scale_and_measure(
    start: int, stop: int, panels: Floats, scales: Floats, edges: Ints, weights: Floats, energies: Floats
) -> None:
    for p in range(start, stop):
        panel, energy = panels[p], repeat16(0.0)
        for i in range(len(scales)):
            store(panel, i, load16(panel, i) * scales[i])
        for e in range(len(edges)):
            change = convert(load16(panel, peek(edges, (e, 0))) - load16(panel, peek(edges, (e, 1))), np.float64)
            energy += change * change * weights[e]
        store(energies, p, energy)
