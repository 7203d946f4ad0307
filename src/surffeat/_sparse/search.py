"""The lowest eigenpairs of a connected graph: by which method, for how long, and whether to believe the result."""

from typing import Any

import numpy as np

from surffeat._memory import require_memory
from surffeat._sparse.dense import dense_eigenpairs
from surffeat._sparse.filter import Filter
from surffeat._sparse.lanczos import ExhaustedError, Lanczos
from surffeat._sparse.pairs import SPARE, Pairs, value_after, whole_count
from surffeat._sparse.panels import WIDTH, combine, from_panels, to_panels
from surffeat._sparse.problem import Problem
from surffeat._types import Floats

_RESIDUAL = 3e-3  # where Lanczos stops. At 1e-2 a sphere's wave signature is 2e-3 from ARPACK's
_TRUE_RESIDUAL = 5e-3  # the final check's limit. Converged pairs measure about a tenth of `_RESIDUAL`
_ROUNDING_SHARE = 1e-4  # of the least eigenvalue: a tenth of what the signatures are held to
_HEADROOM = 1.25  # the cutoff divided by the last wanted eigenvalue; 1.5 costs one more Lanczos step
_CROWDED = 2e-3  # the relative spread within which unconverged copies of one eigenvalue lie
_DENSE_RANGE = 1e10  # largest over least eigenvalue. Beyond it, float64 gives the least under six digits
_WIDEST_RANGE = 1e8  # the most that the cutoff may grow from its guess, or the lowest pairs would lose their digits
_MOST_SEARCHES = 32  # each moves the cutoff by a factor of 3 to 10,000, or doubles the block


class PrecisionError(ArithmeticError):
    """The eigenvalues span a wider range than float64 can resolve."""


def is_small(size: int, count: int) -> bool:
    """Whether the dense solver is the faster for `count` pairs. The line was found by timing both."""
    return size <= 2 * count + 170


def lowest_pairs(problem: Problem, count: int, spacing: float) -> Pairs:
    """Find about `count` pairs. `spacing` is a guess at the mean gap between eigenvalues, at a total mass of 1."""
    cutoff = _HEADROOM * (count + SPARE) * spacing / np.square(problem.root_mass).sum()
    if is_small(problem.size, count):
        return _by_dense_solver(problem, count, cutoff)
    for dtype in (np.float32, np.float64):
        try:
            pairs, operator = _by_lanczos(problem, count, cutoff, dtype)
        except ExhaustedError:
            if dtype == np.float64:
                return _by_dense_solver(problem, count, cutoff)
            continue
        if _is_resolved(problem, pairs) and _true_residual(problem, pairs, operator) <= _TRUE_RESIDUAL:
            return pairs._replace(panels=pairs.panels.astype(np.float32, copy=False))
    raise PrecisionError


def _by_dense_solver(problem: Problem, count: int, cutoff: float) -> Pairs:
    n = problem.size
    require_memory(40 * n * n, "The dense eigensolver", "Ask for fewer eigenpairs, or simplify the mesh.")
    values, vectors = dense_eigenpairs(problem.matrix.dense()[:n, :n], count + SPARE + 2)
    if values[1] * _DENSE_RANGE < problem.matrix.diagonal.max():
        # Rounding has drowned the low end of A. The inverse has it at the top.
        factor, panels = problem.factor(1 / cutoff, np.float64), to_panels(np.eye(n), np.float64)
        for panel in panels:
            factor.solve(panel)
        inverse = from_panels(panels)[:n, :n]
        gains, vectors = dense_eigenpairs(-(inverse + inverse.T) / 2, count + SPARE + 2)
        values = cutoff * (-1 / gains[gains < -1e-13] - 1)  # smaller gains are rounding
    kept = whole_count(values[1:], count)
    panels = to_panels(vectors[:, 1 : 1 + kept], np.float64)
    energies = problem.to_functions(panels)[:kept]
    return Pairs(energies, panels.astype(np.float32), problem.row_of_vertex, value_after(values[1:], kept))


def _by_lanczos(problem: Problem, count: int, cutoff: float, dtype: Any) -> tuple[Pairs, Filter]:
    """Search again while the cutoff turns out wrong, or the block too narrow for a repeated eigenvalue."""
    block, highest = 1, _WIDEST_RANGE * cutoff  # the block is in panels
    for _ in range(_MOST_SEARCHES):
        operator = Filter(problem, cutoff, dtype)
        # An empirical first guess at the basis's length. A coarse mesh gets one more panel, as its last wanted
        # eigenvalues lie closer together.
        n_panels = int(1.5 * count + 52) // WIDTH + 3 * (block - 1) + (problem.size < 9 * count)
        lanczos = Lanczos(operator, _random_start(problem, block, dtype), n_panels + 4)
        while True:
            if (n_panels + block + 1) * WIDTH >= problem.size:
                raise ExhaustedError
            lanczos.extend(n_panels)
            ritz = lanczos.ritz(count + SPARE + 1)
            values = operator.eigenvalues(ritz.values)  # each is at least the true one
            n_below = int(np.count_nonzero(ritz.values > 1.1))  # safely above the gains of those beyond the cutoff
            if n_below <= count and cutoff < highest:  # the cutoff is too low to let `count` pairs through
                cutoff *= 3 if 3 * n_below > count else 30
                break
            kept = whole_count(values[:n_below], count)
            worst = ritz.residuals[:n_below][: max(kept, count) + 1].max(initial=0)
            if values[count] < cutoff / (4 if worst > _RESIDUAL else 30):  # too high: the gains are all alike
                cutoff = max(_HEADROOM * values[count], cutoff / 1e4)
                break
            if worst < 10 * _RESIDUAL and _may_hide_repeats(values[:kept], block * WIDTH):
                block *= 2
                break
            if worst <= _RESIDUAL:
                panels = lanczos.vectors(ritz.coefficients[:, :kept])
                energies = problem.to_functions(panels)[:kept]
                return Pairs(energies, panels, problem.row_of_vertex, value_after(values, kept)), operator
            n_panels += block * int(1 + np.log10(worst / _RESIDUAL) * (0.7 + n_panels / 30))  # about a digit a step
    raise ExhaustedError


def _random_start(problem: Problem, n_panels: int, dtype: Any) -> Floats:
    noise = np.random.default_rng(0).random((n_panels, len(problem.root_mass), WIDTH), np.float32)
    noise -= 0.5
    noise *= (problem.root_mass / problem.root_mass.max()).astype(np.float32)[:, None]
    return noise.astype(dtype, copy=False)


def _may_hide_repeats(values: Floats, most: int) -> bool:
    """Whether `most` consecutive values are nearly equal. A block of `most` columns finds no more copies than that."""
    return bool(np.any(values[most - 1 :] - values[: max(len(values) - most + 1, 0)] < _CROWDED * values[most - 1 :]))


def _mean_diagonal(problem: Problem) -> float:
    return float(2 * problem.weights.sum() / np.square(problem.root_mass).sum())


def _is_resolved(problem: Problem, pairs: Pairs) -> bool:
    """Whether the eigenvalues are well above the energy that rounding adds to a vector.

    The residual cannot tell: rounding the factor, which it is measured with, raises the eigenvalues by as much.
    """
    added = float(np.finfo(pairs.panels.dtype).eps) ** 2 * _mean_diagonal(problem)
    return bool(added <= _ROUNDING_SHARE * pairs.values.min(initial=np.inf))


def _true_residual(problem: Problem, pairs: Pairs, operator: Filter) -> float:
    """The size of `(I + time A)^-1 (A x - lambda x) / lambda`, for the finished x and their energies lambda.

    The inverse discounts the rounding of x, which A alone would magnify. The residuals of pairs i, i + 16, i + 32, ...
    are summed into column i of one panel, so that one solve checks them all.
    """
    if not len(pairs.values):
        return 0.0
    steps, index = operator.time * pairs.values, np.arange(len(pairs.values))
    floor = 0.0
    if pairs.panels.dtype == np.float64:
        # Nothing finer is left to try, so eigenvalues near the rounding of the solve or the factor get a wider limit.
        floor = min(1e-6 + 1e-12 * operator.time * _mean_diagonal(problem), 1)
    weights = (1 + steps) / np.maximum(steps + floor, 1e-10)
    sums = np.zeros((len(steps), 2, WIDTH))
    sums[index, 0, index % WIDTH], sums[index, 1, index % WIDTH] = weights, weights * (1 + steps)
    probes = combine(pairs.panels, sums.reshape(len(steps), -1))
    probes *= problem.root_mass.astype(probes.dtype)[:, None]
    expected, solved = probes
    operator.factor.solve(solved)
    solved -= expected
    return float(np.sqrt(np.einsum("ij,ij->j", solved, solved).max()))
