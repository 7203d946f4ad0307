"""Finding the lowest non-constant eigenpairs: how many to keep, and by which method."""

from typing import Any

import numpy as np

from surffeat._memory import require_memory
from surffeat._types import Floats, Ints
from surffeat.geometry.eigen.dense import dense_eigenpairs
from surffeat.geometry.eigen.lanczos import ExhaustedError, Lanczos
from surffeat.geometry.eigen.panels import WIDTH, from_panels, to_panels
from surffeat.geometry.eigen.problem import Problem

_REPEATED = 2e-5  # the relative gap below which two eigenvalues count as one
_CROWDED = 2e-3
_RESIDUAL = 3e-4
_ENERGY_MISMATCH = 3e-4
_SPARE = 16  # how far past the count a repeated eigenvalue may reach and still be kept


def is_small(size: int, count: int) -> bool:
    """Whether a dense solver is the faster for `count` pairs."""
    return size <= 4 * count + 128


def lowest_pairs(problem: Problem, count: int, n_parts: int) -> tuple[Floats, Floats]:
    """Return about `count` eigenvalues, and their functions as float32 panels."""
    if not is_small(problem.size - n_parts, count):
        for dtype in (np.float32, np.float64):
            try:
                estimates, panels, shift = _by_lanczos(problem, count, problem.size - n_parts, dtype)
            except ExhaustedError:
                continue
            # The energies are the more accurate, and they part from the estimates where float32 was not enough.
            values = problem.to_functions(panels)[: len(estimates)]
            if dtype == np.float64 or np.all(abs(values - estimates) <= _ENERGY_MISMATCH * (values + shift)):
                return values, panels.astype(np.float32, copy=False)
    vectors = _by_dense_solver(problem, count, n_parts)
    panels = to_panels(vectors, np.float32)
    return problem.to_functions(panels)[: vectors.shape[1]], panels


def cluster_ends(values: Floats) -> Ints:
    """The counts, from 0, that cut no repeated eigenvalue."""
    return np.append(0, 1 + np.flatnonzero(np.diff(values, append=np.inf) > _REPEATED * values))


def _whole_count(values: Floats, count: int) -> int:
    """The count that takes all of the last eigenvalue's repeats or, if they are too many, none of them."""
    if count >= len(values):
        return len(values)
    ends = cluster_ends(values)
    after = ends[ends >= count][0]
    return int(after if after < count + _SPARE else ends[ends < count][-1])


def _first_shift(count: int) -> float:
    """An eighth of Weyl's estimate of the last eigenvalue."""
    return 4 * np.pi * (count + 1) / 8


def _by_dense_solver(problem: Problem, count: int, n_parts: int) -> Floats:
    n = problem.size
    require_memory(40 * n * n, "The dense eigensolver", "Ask for fewer eigenpairs, or simplify the mesh.")
    if problem.matrix.diagonal.max() < 1e8:
        values, eigenvectors = dense_eigenpairs(problem.dense())
        return eigenvectors(slice(n_parts, n_parts + _whole_count(values[n_parts:], count)))
    # Tiny triangles make A so large that rounding would drown its low end. Its inverse has them at the top.
    shift, panels = _first_shift(count), to_panels(np.eye(n), np.float64)
    inverse = problem.inverse(shift, np.float64)
    for panel in panels:
        inverse(panel, panel)
    matrix = from_panels(panels)[:n, :n]
    values, eigenvectors = dense_eigenpairs(-(matrix + matrix.T) / 2)
    values = values[: n - n_parts]
    return eigenvectors(slice(_whole_count(-1 / values[values < -1e-13 / shift] - shift, count)))


def _by_lanczos(problem: Problem, count: int, rank: int, dtype: Any) -> tuple[Floats, Floats, float]:
    shift, lead = _first_shift(count), 1
    while True:
        noise = np.random.default_rng(0).random((lead, len(problem.root_mass), WIDTH), np.float32) - np.float32(0.5)
        start = (noise * problem.root_mass[:, None].astype(np.float32)).astype(dtype, copy=False)
        n_panels = int(2.6 * count + 80) // WIDTH + 4 * (lead - 1) + 1
        lanczos = Lanczos(problem.inverse(shift, dtype), start, n_panels + 8)
        while True:
            if (n_panels + lead + 1) * WIDTH > rank:
                raise ExhaustedError
            lanczos.extend(n_panels)
            ritz = lanczos.ritz(count + _SPARE + 1)
            values = 1 / np.maximum(ritz.values, 1e-30) - shift
            kept = _whole_count(values, count)
            worst = ritz.residuals[: max(kept, count) + 1].max()
            if worst > _RESIDUAL and 1e-9 < values[count] < 3 * shift:  # a long, thin shape
                shift = values[count] / 8
                break
            if worst < 30 * _RESIDUAL and _may_hide_repeats(values[:kept], lead * WIDTH):
                lead *= 2
                break
            if worst <= _RESIDUAL:
                return values[:kept], lanczos.vectors(ritz.coefficients[:, :kept]), shift
            n_panels += lead * max(int(np.log10(worst / _RESIDUAL) * (1.5 + n_panels / 30)) + 1, 1)


def _may_hide_repeats(values: Floats, most: int) -> bool:
    """Whether an eigenvalue came as often as the search can find one."""
    return bool(np.any(values[most - 1 :] - values[: max(len(values) - most + 1, 0)] < _CROWDED * values[most - 1 :]))
