"""The weighted least-squares fit of `h - e h^2 = P(u, v)` to a support, eight supports at a time.

P has degree 4 and a constant term, so it need not pass through a noisy centre. With e, called `bend`, as half the
curvature, a sphere or a cylinder is exact at any radius. The terms are in order of degree, so the Cholesky factor of
the normal equations also gives the fit of each lower degree, and how much each degree adds.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.lanes import aligned_empty, load8, repeat8, sqrt, store, where
from surffeat._kernels.threads import in_chunks, per_thread
from surffeat._kernels.vectors import minus, scaled
from surffeat._types import Floats
from surffeat.geometry.fitting.jets import Jets, write_jets
from surffeat.geometry.fitting.normal_equations import (
    H2,
    MOMENT_ROWS,
    N_TERMS,
    SYSTEM_ROWS,
    TERMS,
    H,
    entry,
    factor,
    moment,
    sum_moments,
)
from surffeat.geometry.fitting.search import LANES, SEMI_AXES, Search, gather, make_search
from surffeat.geometry.fitting.supports import Supports

N_QUADRIC, N_CUBIC = 6, 10

_UU, _UV, _VV = 3, 4, 5
# What a support leaves undetermined is taken as zero, the highest degree first. The binomials suit any frame alike.
RIDGES = np.array([(0, 1e-10, 1e-6, 1e-5, 1e-5)[i + j] / math.comb(i + j, j) for i, j in TERMS])
CAUTION = 1.25  # the error on masks and noisy meshes hardly changes between 1 and 1.5
_CHUNK = 512


class _Scratch(NamedTuple):
    moments: Floats
    system: Floats
    ridges: Floats
    coefficients: Floats
    rows: Floats


def fit_quartics(supports: Supports, out: Jets) -> Floats:
    """Write the served vertices' jets. Return each support's roughness: the RMS residual over the shorter semi-axis.

    The shorter, because what the fit misses along a thin support spoils the curvature across it.
    A support without a normal or neighbours gives NaN. The roughness is NaN unless it has more samples than terms.
    """
    n = len(supports.starts)
    roughness = np.empty(n + LANES)

    def make_scratch() -> tuple[Search, _Scratch]:
        rows = aligned_empty((MOMENT_ROWS + SYSTEM_ROWS + 2 * N_TERMS + 6, LANES), np.float64)
        system, ridges, coefficients, results = np.cumsum([MOMENT_ROWS, SYSTEM_ROWS, N_TERMS, N_TERMS]).tolist()
        rows[system:ridges] = 0
        parts = rows[:system], rows[system:ridges], rows[ridges:coefficients], rows[coefficients:results]
        return make_search(supports.level), _Scratch(*parts, rows[results:])

    scratch = per_thread(make_scratch)
    in_chunks(lambda start, stop: _fit(start, stop, supports, *scratch(), out, roughness), n, _CHUNK)
    return roughness[:n]


@kernel
def _fit(
    start: int, stop: int, supports: Supports, search: Search, scratch: _Scratch, out: Jets, roughness: Floats
) -> None:
    for first in range(start, stop, LANES):
        n_lanes = min(LANES, stop - first)
        n_samples, counts = gather(supports, first, n_lanes, search)
        semi_axes = load8(search.frames, SEMI_AXES), load8(search.frames, SEMI_AXES + 1)
        sum_moments(search.samples, n_samples, scratch.moments)
        _set_ridges(scratch.moments, counts, scratch.ridges)
        factor(scratch.moments, scratch.ridges, scratch.system)
        bend = _choose_bend(scratch, semi_axes)
        residual = _residual(scratch.system, bend)
        _solve(scratch, N_TERMS, bend, _trust(scratch.system, bend, residual, counts))
        fit = scratch.coefficients, where(counts > 1.0, bend, np.nan)
        write_jets(supports, first, n_lanes, search.frames, fit, scratch.rows, out)
        variance = residual / moment(scratch.moments, 0, 0) * counts / (counts - N_TERMS)
        store(roughness, first, where(counts > N_TERMS, sqrt(variance) / semi_axes[1], np.nan))


@step
def _set_ridges(moments: Floats, counts: Any, ridges: Floats) -> None:
    ridge = moment(moments, 0, 0)
    spread = _at_most_one(30.0 * (moment(moments, 2, 0) + moment(moments, 0, 2)) / ridge)  # under 1 on a tiny part
    scarcity = where(counts < N_TERMS + 1, repeat8(1e3), 1.0)  # too few samples get a quadric
    for degree in range(5):
        for term in range(degree * (degree + 1) // 2, (degree + 1) * (degree + 2) // 2):
            store(ridges, term, ridge * RIDGES[term])
        ridge *= spread * (scarcity if degree == 2 else repeat8(1.0))
    # On a strip between two rims, the curvature across it is the one to give way, and come out zero.
    along_u, along_v = _indeterminacy(moments, 1, 0), _indeterminacy(moments, 0, 1)
    for term, share in enumerate((along_u, along_u * along_v, along_v)):
        store(ridges, _UU + term, load8(ridges, _UU + term) * (share + 1e-3))


@step
def _at_most_one(value: Any) -> Any:
    return where(value < 1.0, value, 1.0)


@step
def _indeterminacy(moments: Floats, i: int, j: int) -> Any:
    """With x = u^i v^j, near 1 if x takes only two values, so that a line in x explains x^2. Else near 0."""
    m0, m1, m2 = moment(moments, 0, 0), moment(moments, i, j), moment(moments, 2 * i, 2 * j)
    m3, m4 = moment(moments, 3 * i, 3 * j), moment(moments, 4 * i, 4 * j)
    variance, covariance = m2 - m1 * m1 / m0, m3 - m1 * m2 / m0
    unexplained = (m4 - m2 * m2 / m0 - covariance * covariance / variance) / m4
    return where(unexplained > 0.0, 1.0 / (1.0 + 1e4 * unexplained * unexplained), 1.0)


@step
def _projection(system: Floats, term: int, bend: Any) -> Any:
    """The part of `h - e h^2` that this term explains, beyond those before it."""
    return entry(system, H, term) - bend * entry(system, H2, term)


@step
def _residual(system: Floats, bend: Any) -> Any:
    """The weighted sum of squares that the quartic leaves."""
    squares = entry(system, H, H) - bend * (2.0 * entry(system, H2, H) - bend * entry(system, H2, H2))
    return where(squares > 0.0, squares, 0.0)


@step
def _trust(system: Floats, bend: Any, residual: Any, counts: Any) -> Any:
    """From an F ratio: near 0 where the quartic terms explain no more than noise would, and the cubic is better."""
    explained = repeat8(1e-200)
    for term in range(N_CUBIC, N_TERMS):
        explained += _projection(system, term, bend) * _projection(system, term, bend)
    n_free = where(counts > N_TERMS + 1, counts - N_TERMS, 1.0)
    doubt = CAUTION * (residual / n_free) / (explained / (N_TERMS - N_CUBIC))
    return 1.0 / (1.0 + doubt * doubt)


@step
def _solve(scratch: _Scratch, n_terms: int, bend: Any, trust: Any) -> None:
    """Substitute backwards. The result is the cubic's, plus `trust` times what the quartic terms change."""
    system, coefficients = scratch.system, scratch.coefficients
    for a in range(n_terms - 1, -1, -1):
        coefficient = _projection(system, a, bend) * (trust if a >= N_CUBIC else repeat8(1.0))
        for b in range(n_terms - 1, a, -1):
            coefficient -= load8(coefficients, (0, 8 * b)) * entry(system, b, a)
        store(coefficients, (0, 8 * a), coefficient * entry(system, a, a))


@step
def _quadric(scratch: _Scratch, bend: Any, semi_axes: Any) -> tuple[Any, Any, Any]:
    """The coefficients of u^2, uv and v^2, in lengths, of the quadric that fits `h - e h^2`."""
    _solve(scratch, N_QUADRIC, bend, repeat8(1.0))
    per_u, per_v, coefficients = 1.0 / semi_axes[0], 1.0 / semi_axes[1], scratch.coefficients
    uu, uv, vv = load8(coefficients, _UU), load8(coefficients, _UV), load8(coefficients, _VV)
    return uu * (per_u * per_u), uv * (per_u * per_v), vv * (per_v * per_v)


@step
def _choose_bend(scratch: _Scratch, semi_axes: Any) -> Any:
    """Solve e = (k1^3 + k2^3) / (k1^2 + k2^2) / 2 for the quadric that is fitted with it, which is linear in e."""
    plain, bend = _quadric(scratch, repeat8(0.0), semi_axes), repeat8(0.0)
    per_bend = minus(plain, _quadric(scratch, repeat8(1.0), semi_axes))  # the change for each unit of e
    loss = where(per_bend[0] + per_bend[2] > 0.0, per_bend[0] + per_bend[2], 0.0)
    for _ in range(3):
        uu, uv, vv = minus(plain, scaled(per_bend, bend))
        squares, product = uu * uu + vv * vv + 0.5 * uv * uv, uu * vv - 0.25 * uv * uv
        shape = (squares - product) / (squares + 1e-200)  # e over the trace: 1/2 on a sphere, and 1 on a cylinder
        bend = shape * (uu + vv + loss * bend) / (1.0 + shape * loss)
    excess = 4.0 * bend * bend * moment(scratch.moments, 0, 0, 2) / moment(scratch.moments, 0, 0)
    return bend / (1.0 + excess * excess * excess * excess)  # e h is at most 1/2 on a hemisphere
