"""The matrices that the solvers take."""

from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._types import Floats, Ints

BLOCK = 8  # columns that are factored together: one SIMD vector of float64


class Laplacian(NamedTuple):
    """A graph's Laplacian L, and a diagonal mass matrix M.

    Weights are not negative, and an edge may be listed more than once. A vertex without edges may have no mass.
    """

    edges: Ints  # (e, 2)
    weights: Floats
    mass: Floats

    def degrees(self) -> Floats:
        """The diagonal of L."""
        return np.bincount(self.edges.ravel(), np.repeat(self.weights, 2), len(self.mass)).astype(float)

    def matrix(self) -> Any:
        """L as a positive semi-definite scipy CSR array."""
        from scipy.sparse import csr_array

        n = len(self.mass)
        (a, b), diagonal = self.edges.T.astype(np.int32), np.arange(n, dtype=np.int32)
        places = np.concatenate([a, b, diagonal]), np.concatenate([b, a, diagonal])
        return csr_array((np.concatenate([-self.weights, -self.weights, self.degrees()]), places), (n, n))


class Symmetric(NamedTuple):
    """Row i holds `off_diagonal[j]` in column `columns[j]`, for j from `offsets[i]`. Entries at one place add up."""

    offsets: Ints
    columns: Ints
    off_diagonal: Floats
    diagonal: Floats

    def dense(self) -> Floats:
        n = len(self.diagonal)
        places = np.repeat(np.arange(n) * n, np.diff(self.offsets)) + self.columns
        return np.diag(self.diagonal) + np.bincount(places, self.off_diagonal, n * n).reshape(n, n)


def symmetric(edges: Ints, entries: Floats, diagonal: Floats) -> Symmetric:
    """The matrix that has `entries[e]` at (i, j) and at (j, i), for each uint32 pair `edges[e] = (i, j)`."""
    offsets = np.zeros(len(diagonal) + 1, np.uint32)
    matrix = Symmetric(offsets, np.empty(edges.size, np.uint32), np.empty(edges.size), diagonal)
    _sort_into_rows(edges, entries, matrix)
    return matrix


@kernel
def _sort_into_rows(edges: Ints, entries: Floats, out: Symmetric) -> None:
    """A counting sort. Each row is filled from its end, which leaves `offsets` at its start."""
    offsets = out.offsets
    for e in range(len(edges)):
        offsets[edges[e, 0]] += 1
        offsets[edges[e, 1]] += 1
    for i in range(1, len(offsets)):
        offsets[i] += offsets[i - 1]
    for e in range(len(edges) - 1, -1, -1):
        for end in range(2):
            i = edges[e, end]
            offsets[i] -= 1
            out.columns[offsets[i]], out.off_diagonal[offsets[i]] = edges[e, 1 - end], entries[e]
