"""`L phi = lambda M phi` at unit area, in the symmetric form `A x = lambda x`, with x = sqrt(M) phi."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.lanes import aligned_empty, convert, load16, peek, repeat16, store
from surffeat._kernels.threads import in_chunks
from surffeat._types import Floats, Ints
from surffeat.geometry.eigen.cholesky import Symmetric, factorize, solve
from surffeat.geometry.eigen.dissection import BLOCK, dissect
from surffeat.geometry.eigen.panels import WIDTH
from surffeat.geometry.laplacian import Laplacian
from surffeat.surface.adjacency import Neighbors, group_by


class Problem(NamedTuple):
    """The vertices that have mass, in the order of the factorisation, and then padding up to a whole block."""

    size: int
    row_of_vertex: Ints  # -1 for a vertex without mass
    bounds: Ints
    edges: Ints
    weights: Floats
    matrix: Symmetric
    root_mass: Floats  # 0 in the padding
    part: Ints
    constant: Floats  # each part's unit null vector, side by side

    def dense(self) -> Floats:
        """A itself."""
        n, (graph, off_diagonal, diagonal) = self.size, self.matrix
        places = np.repeat(np.arange(len(diagonal)) * n, np.diff(graph.offsets)) + graph.indices
        return np.diag(diagonal[:n]) + np.bincount(places, off_diagonal, n * n).reshape(n, n)

    def inverse(self, shift: float, dtype: Any, *, keep_constants: bool = False) -> Callable[[Floats, Floats], None]:
        """A function `(panel, out)` that applies `(A + shift)^-1` and, by default, removes the null vectors."""
        # The margin keeps the pivots positive on a part so small that the shift is lost in rounding.
        factor = factorize(self.matrix._replace(diagonal=self.matrix.diagonal * (1 + 1e-14) + shift), self.bounds)
        values = aligned_empty(factor.values.shape, dtype)
        values[:] = factor.values
        factor, n_parts = factor._replace(values=values), int(self.part.max()) + 1

        def apply(panel: Floats, out: Floats) -> None:
            solve(factor, self.bounds, panel, out)
            if not keep_constants:
                _remove_constants(self.part, self.constant, np.zeros((n_parts, WIDTH)), out)

        return apply

    def to_functions(self, panels: Floats) -> Floats:
        """Turn unit vectors x into phi, in place, and return each one's energy `phi^T L phi`."""
        energies = np.empty((len(panels), WIDTH))
        scales = np.divide(1, self.root_mass, out=np.zeros_like(self.root_mass), where=self.root_mass > 0)
        per_task = 1 if self.size > 5000 else max(len(panels), 1)
        in_chunks(_scale_and_measure, len(panels), per_task, panels, scales, self.edges, self.weights, energies)
        return energies.ravel()


def pose(points: Floats, laplacian: Laplacian, area: float, part: Ints, *, for_factoring: bool) -> Problem:
    """Set up the problem of a surface whose area counts as `area`."""
    edges, weights, mass = laplacian
    order, bounds = np.flatnonzero(mass), np.zeros(2, int)
    if for_factoring:
        links = edges if len(order) == len(mass) else (np.cumsum(mass > 0) - 1).astype(np.uint32)[edges]
        dissection = dissect(points[order], _graph(links, len(order))[0])
        order, bounds = order[dissection.order], dissection.bounds
    n, padding = len(order), (0, -len(order) % BLOCK)
    row_of_vertex = np.full(len(mass), -1, np.int32)
    row_of_vertex[order] = np.arange(n)
    edges = row_of_vertex.view(np.uint32)[edges]
    graph, edge_of_entry = _graph(edges, n + padding[1])
    root_mass, part = np.sqrt(mass[order] / area), part[order]
    off_diagonal = -weights / (root_mass[edges[:, 0]] * root_mass[edges[:, 1]])
    diagonal = laplacian.degrees()[order] / root_mass**2
    matrix = Symmetric(graph, off_diagonal[edge_of_entry], np.pad(diagonal, padding))
    constant = root_mass / np.sqrt(np.bincount(part, root_mass**2))[part]
    return Problem(n, row_of_vertex, bounds, edges, weights, matrix, np.pad(root_mass, padding), part, constant)


def _graph(edges: Ints, n_vertices: int) -> tuple[Neighbors, Ints]:
    ends = edges.ravel()
    offsets, places = group_by(ends, n_vertices)
    return Neighbors(offsets, ends.take(places ^ np.uint32(1))), places >> np.uint32(1)


@kernel
def _remove_constants(part: Ints, constant: Floats, sums: Floats, panel: Floats) -> None:
    current, running = part[0], repeat16(0.0)
    for i in range(len(part) + 1):
        if i == len(part) or part[i] != current:
            store(sums, current, load16(sums, current) + running)
            if i == len(part):
                break
            current, running = part[i], repeat16(0.0)
        running += convert(load16(panel, i), np.float64) * constant[i]
    for i in range(len(part)):
        store(panel, i, convert(load16(panel, i), np.float64) - load16(sums, part[i]) * constant[i])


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
