"""Block Lanczos (Golub and Underwood 1977), fully reorthogonalised, for a symmetric operator's largest eigenvalues."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from surffeat._kernels.lanes import aligned_empty
from surffeat._sparse.dense import dense_eigenpairs
from surffeat._sparse.panels import WIDTH, combine, inner
from surffeat._types import Floats

_IDENTITY = np.eye(WIDTH)
_MOST_PASSES = 8  # two are usual. Each scales up a nearly dependent column by a few hundred


class ExhaustedError(Exception):
    """The operator's range holds no further directions."""


class Ritz(NamedTuple):
    """Approximate eigenpairs, largest first."""

    values: Floats
    residuals: Floats  # relative to the values
    coefficients: Floats  # of the vectors in the basis


class Lanczos:
    """An orthonormal basis in which each panel comes from `operator(panel, out)` on an earlier one.

    `start` is the block: one or more panels. No more copies of a repeated eigenvalue are found than it has columns.
    """

    def __init__(self, operator: Callable[[Floats, Floats], None], start: Floats, expected_panels: int) -> None:
        self._operator, self._block, self._applied = operator, len(start), 0
        self._basis = aligned_empty((expected_panels + self._block, *start.shape[1:]), start.dtype)
        self._columns: list[Floats] = []
        self._rounding = 10 * float(np.finfo(start.dtype).eps)  # of a Gram matrix, over its trace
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
        """Make a panel orthonormal to itself and those before it, and return its old columns' coordinates in them.

        Each pass is block Gram-Schmidt, and then Cholesky QR of what is left, shifted so that it cannot fail (Fukaya
        et al. 2020). A pass over all the panels that changes little has lost no accuracy, and is the last.
        """
        from scipy.linalg.lapack import dpotrf, dtrtri

        coefficients, remainder = np.zeros(((index + 1) * WIDTH, WIDTH)), _IDENTITY
        first = max(index - 2 * self._block, 0)  # without rounding, the nearest panels would be enough
        for _ in range(_MOST_PASSES):
            panels = self._basis[first : index + 1]
            products = inner(panels, panels[-1])
            overlaps, gram = products[:-WIDTH], products[-WIDTH:]
            gram_of_rest = gram - overlaps.T @ overlaps
            is_last = first == 0 and np.square(gram_of_rest - _IDENTITY).sum() < 0.25
            shift = 0 if is_last else self._rounding * gram.trace()
            triangle, has_failed = dpotrf(gram_of_rest + shift * _IDENTITY)
            if has_failed:
                break
            coefficients[first * WIDTH : -WIDTH] += overlaps @ remainder
            remainder = triangle @ remainder
            products[-WIDTH:] = -_IDENTITY
            combine(panels, products @ -dtrtri(triangle)[0], panels[-1:])  # (panel - others @ overlaps) / triangle
            if is_last:
                coefficients[-WIDTH:] = remainder
                return coefficients
            first = 0
        raise ExhaustedError
