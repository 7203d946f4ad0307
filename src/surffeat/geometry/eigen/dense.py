"""Eigenpairs of a dense symmetric matrix, by Householder reflections and LAPACK's tridiagonal solver."""

from collections.abc import Callable

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.lanes import aligned_empty, load8, load16, peek, repeat8, repeat16, store, total
from surffeat._types import Floats
from surffeat.geometry.eigen.panels import from_panels, to_panels

_LARGEST = 1024  # beyond it the matrix leaves the cache, and LAPACK's blocked, threaded reduction wins


def dense_eigenpairs(matrix: Floats) -> tuple[Floats, Callable[[slice], Floats]]:
    """Return the eigenvalues in ascending order, and a function that gives a slice of the eigenvectors."""
    from scipy.linalg import eigh_tridiagonal

    n = len(matrix)
    if n > _LARGEST:
        values, vectors = np.linalg.eigh(matrix)
        return values, lambda chosen: vectors[:, chosen]
    reflectors = aligned_empty((n, n + -n % 8), np.float64)
    reflectors[:, :n], reflectors[:, n:] = matrix, 0
    diagonal, beside = np.empty(n), np.empty(n)
    _tridiagonalize(reflectors, np.zeros((3, reflectors.shape[1])), diagonal, beside)
    try:
        values, vectors = eigh_tridiagonal(diagonal, beside[1:], lapack_driver="stemr")
    except np.linalg.LinAlgError:  # the fast solver gives up on some tight clusters
        values, vectors = eigh_tridiagonal(diagonal, beside[1:], lapack_driver="stev")

    def eigenvectors(chosen: slice) -> Floats:
        panels = to_panels(vectors[:, chosen], np.float64)
        _reflect(reflectors, panels)
        return from_panels(panels)[:n, : len(values[chosen])]

    return values, eigenvectors


@kernel
def _tridiagonalize(matrix: Floats, work: Floats, diagonal: Floats, beside: Floats) -> None:
    """Clear row after row from the last, and leave in row k the u of its reflection `I - u u^T`.

    The update `-(v w^T + w v^T)` that a reflection leaves is made during the next one's pass over the matrix.
    """
    v, w, product = work[0], work[1], work[2]
    for k in range(len(matrix) - 1, -1, -1):
        u, squared = matrix[k], 0.0
        diagonal[k] = u[k] - 2 * v[k] * w[k]
        for j in range(len(u)):
            u[j] = u[j] - v[k] * w[j] - w[k] * v[j] if j < k else 0.0
            squared += u[j] * u[j]
        beside[k] = -np.sqrt(squared) if u[k - 1] > 0 else np.sqrt(squared)
        scale = 1 / np.sqrt(squared - beside[k] * u[k - 1]) if squared > 1e-280 else 0.0
        u[k - 1] -= beside[k]
        for j in range(len(u)):
            u[j] *= scale
        along = 0.0
        for i in range(k):
            sums, own_v, own_w = repeat8(0.0), v[i], w[i]
            for j in range(0, k, 8):
                updated = load8(matrix, (i, j)) - load8(w, j) * own_v - load8(v, j) * own_w
                store(matrix, (i, j), updated)
                sums += updated * load8(u, j)
            product[i] = total(sums)
            along += product[i] * u[i]
        for j in range(len(u)):
            v[j], w[j] = u[j], product[j] - along / 2 * u[j] if j < k else 0.0


@kernel
def _reflect(reflectors: Floats, panels: Floats) -> None:
    for p in range(len(panels)):
        panel, along = panels[p], repeat16(0.0)
        for k in range(len(reflectors)):
            following, along_next = min(k + 1, len(reflectors) - 1), repeat16(0.0)
            for i in range(k + 1):
                reflected = load16(panel, i) - along * peek(reflectors, (k, i))
                store(panel, i, reflected)
                along_next += reflected * peek(reflectors, (following, i))
            along = along_next
