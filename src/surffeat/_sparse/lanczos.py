"""Block Lanczos (Golub and Underwood 1977), fully reorthogonalised, for a symmetric operator's largest eigenvalues."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from surffeat._kernels.lanes import aligned_empty
from surffeat._sparse.dense import dense_eigenpairs
from surffeat._sparse.panels import WIDTH, combine, inner
from surffeat._types import Floats


class ExhaustedError(Exception):
    """The operator's range holds no further directions."""


class Ritz(NamedTuple):
    """Approximate eigenpairs, largest first."""

    values: Floats
    residuals: Floats  # relative to the values
    coefficients: Floats  # of the vectors in the basis


class Lanczos:
    """An orthonormal basis in which each panel comes from `operator(panel, out)` on an earlier one.

    It finds an eigenvalue as many times as `start` has columns, at most.
    """

    def __init__(self, operator: Callable[[Floats, Floats], None], start: Floats, expected_panels: int) -> None:
        self._operator, self._block, self._applied = operator, len(start), 0
        self._basis = aligned_empty((expected_panels + self._block, *start.shape[1:]), start.dtype)
        self._columns: list[Floats] = []
        for index, panel in enumerate(start):
            operator(panel, self._basis[index])
            self._orthonormalize(index)

    def extend(self, n_panels: int) -> None:
        """Go on until the operator has been applied to `n_panels` panels."""
        if n_panels + self._block > len(self._basis):
            filled = self._basis[: self._applied + self._block]
            self._basis = aligned_empty((n_panels * 3 // 2 + self._block, *filled.shape[1:]), filled.dtype)
            self._basis[: len(filled)] = filled
        for index in range(self._applied, n_panels):
            self._operator(self._basis[index], self._basis[index + self._block])
            self._columns.append(self._orthonormalize(index + self._block))
        self._applied = n_panels

    def ritz(self, count: int) -> Ritz:
        """The best `count` pairs that the basis holds."""
        size = self._applied * WIDTH
        projected = np.zeros((size + self._block * WIDTH, size))
        for index, column in enumerate(self._columns):
            projected[: len(column), index * WIDTH : (index + 1) * WIDTH] = column
        upper = np.triu(projected[:size])
        values, vectors = dense_eigenpairs(-(upper + np.triu(upper, 1).T), count)
        values = -values
        last = slice(size - self._block * WIDTH, size)
        # The operator takes a Ritz vector y to `value * (y + residual)`, a better vector that the basis already holds.
        residuals = np.einsum("ij,jk->ik", projected[size:, last], vectors[last]) / values
        lengths = np.linalg.norm(residuals, axis=0)
        return Ritz(values, lengths, np.vstack([vectors, residuals]) / np.hypot(1, lengths))

    def vectors(self, coefficients: Floats) -> Floats:
        """Combinations of the basis, as panels."""
        return combine(self._basis[: self._applied + self._block], coefficients)

    def _orthonormalize(self, index: int) -> Floats:
        """Make a panel orthonormal to itself and those before it, and return what it was in that basis.

        Each pass is block Gram-Schmidt, and then SVQB (Stathopoulos and Wu 2002) on what is left. A full pass that
        shortened no direction by much has lost no accuracy, and is the last.
        """
        coefficients, remainder = np.zeros((index * WIDTH, WIDTH)), np.eye(WIDTH)
        first = max(index - 2 * self._block, 0)  # without rounding, the nearest panels would be enough
        for _ in range(8):
            panels = self._basis[first : index + 1]
            products = inner(panels, panels[-1])
            overlaps, gram = products[:-WIDTH], products[-WIDTH:]
            if not gram.max() > 0:
                break
            squares, axes = np.linalg.eigh(gram - overlaps.T @ overlaps)
            lengths = np.sqrt(np.maximum(squares, 10 * np.finfo(panels.dtype).eps * gram.max()))
            combine(panels, np.vstack([-overlaps, np.eye(WIDTH)]) @ (axes / lengths), panels[-1:])
            coefficients[first * WIDTH :] += overlaps @ remainder
            remainder = (axes * lengths).T @ remainder
            if first == 0 and squares[0] > 0.5 * gram.max():
                return np.vstack([coefficients, remainder])
            first = 0
        raise ExhaustedError
