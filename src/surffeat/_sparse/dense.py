"""The lowest eigenpairs of a dense symmetric matrix, by way of a tridiagonal one."""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.lanes import aligned_empty, load8, load16, peek, repeat8, repeat16, store, total
from surffeat._sparse.panels import from_panels, to_panels
from surffeat._types import Floats

_LARGEST = 1024  # beyond it the matrix leaves the cache, and LAPACK's blocked, threaded reduction wins
_LEAST_GAP = 1e-8  # of the matrix's norm. Vectors that are found one by one are orthogonal to within 1e-16 / gap


def dense_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the `count` lowest eigenvalues, or all that there are, and their vectors as columns."""
    n = len(matrix)
    if n > _LARGEST:
        values, vectors = np.linalg.eigh(matrix)
        return values[:count], vectors[:, :count]
    reflectors = aligned_empty((n, n + -n % 8), np.float64)
    reflectors[:, :n], reflectors[:, n:] = matrix, 0
    diagonal, beside = np.empty(n), np.empty(n)
    _tridiagonalize(reflectors, np.zeros((3, reflectors.shape[1])), diagonal, beside)
    values, vectors = _tridiagonal_eigenpairs(diagonal, beside, count)
    panels = to_panels(vectors, np.float64)
    _reflect(reflectors, panels)
    return values, from_panels(panels)[:n, : len(values)]


def _tridiagonal_eigenpairs(diagonal: Floats, beside: Floats, count: int) -> tuple[Floats, Floats]:
    """`beside[i]` joins rows i - 1 and i."""
    from scipy.linalg import eigh_tridiagonal

    values = eigh_tridiagonal(diagonal, beside[1:], eigvals_only=True, lapack_driver="sterf")
    norm = abs(values).max()
    if np.all(np.diff(values[: count + 1]) > _LEAST_GAP * norm):
        rows = np.empty((len(values[:count]), len(values)))
        _twisted_vectors(diagonal / norm, beside / norm, values / norm, np.empty((2, len(values))), rows)
        return values[:count], rows.T / np.linalg.norm(rows, axis=1)
    try:
        values, vectors = eigh_tridiagonal(diagonal, beside[1:], lapack_driver="stemr")
    except np.linalg.LinAlgError:  # it gives up on some tight clusters
        values, vectors = eigh_tridiagonal(diagonal, beside[1:], lapack_driver="stev")
    return values[:count], vectors[:, :count]


@kernel
def _twisted_vectors(diagonal: Floats, beside: Floats, values: Floats, pivots: Floats, out: Floats) -> None:
    """Write each eigenvalue's vector as a row, by a twisted factorisation (Parlett and Dhillon 1997).

    `T - value` is eliminated from the top and from the bottom, up to the row where the two leave the least pivot.
    """
    n, down, up = len(diagonal), pivots[0], pivots[1]
    for k in range(len(out)):
        for i in range(n):
            j = n - 1 - i
            from_above = diagonal[i] - values[k] - (beside[i] * beside[i] / down[i - 1] if i else 0.0)
            from_below = diagonal[j] - values[k] - (beside[j + 1] * beside[j + 1] / up[j + 1] if i else 0.0)
            down[i], up[j] = from_above if from_above else 1e-30, from_below if from_below else 1e-30
        twist, least = 0, np.inf
        for i in range(n):
            pivot = abs(down[i] + up[i] - (diagonal[i] - values[k]))
            if pivot < least:
                twist, least = i, pivot
        out[k, twist] = 1
        for i in range(twist - 1, -1, -1):
            out[k, i] = -beside[i + 1] / down[i] * out[k, i + 1]
        for i in range(twist + 1, n):
            out[k, i] = -beside[i] / up[i] * out[k, i - 1]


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
    """Apply the reflections in turn. Each pass also takes the product `along` that the next one needs."""
    for p in range(len(panels)):
        panel, along = panels[p], repeat16(0.0)
        for k in range(len(reflectors)):
            following, along_next = min(k + 1, len(reflectors) - 1), repeat16(0.0)
            for i in range(k + 1):
                reflected = load16(panel, i) - along * peek(reflectors, (k, i))
                store(panel, i, reflected)
                along_next += reflected * peek(reflectors, (following, i))
            along = along_next
