"""The normal equations of fitting a quartic in u and v to h and to h^2, and their Cholesky factor, in eight lanes."""

from typing import Any

import numpy as np

from surffeat._kernels.jit import step
from surffeat._kernels.lanes import load8, peek, repeat8, sqrt, store
from surffeat._types import Floats
from surffeat.geometry.fitting.search import HEIGHT, SAMPLE, WEIGHT, U, V

TERMS = [(degree - j, j) for degree in range(5) for j in range(degree + 1)]  # the powers of u and v
N_TERMS = len(TERMS)
H, H2 = N_TERMS, N_TERMS + 1  # the rows of the two right-hand sides
STRIDE = H2 + 1  # entry (a, b) of the lower triangle is row `a * STRIDE + b` of the system
SYSTEM_ROWS = (STRIDE + 3) * STRIDE  # the factorisation takes four rows at a time, and so runs over

# The sum of weight * h^p u^i v^j is row `81 p + 9 i + j` of the moments, but those of h^3 and h^4 come last.
_CUBES, _FOURTHS, MOMENT_ROWS = 243, 244, 245
_MOMENT_OF_FACTOR = np.array([9 * i + j for i, j in TERMS] + [81, 162])
_MOMENT_OF_ENTRY = np.add.outer(_MOMENT_OF_FACTOR, _MOMENT_OF_FACTOR).astype(np.uint32)
_MOMENT_OF_ENTRY[H2, H2] = _FOURTHS


@step
def _sample(samples: Floats, row: int) -> tuple[Any, Any, Any, Any]:
    first = SAMPLE * row
    u, v = load8(samples, first + U), load8(samples, first + V)
    return u, v, load8(samples, first + HEIGHT), load8(samples, first + WEIGHT)


@step
def _add_powers(moments: Floats, first: int, count: int, a: Any, v_a: Any, b: Any, v_b: Any) -> None:
    """Add a v_a^j + b v_b^j to row `first + j`, for j below `count`."""
    for row in range(first, first + count):
        store(moments, (0, 8 * row), load8(moments, (0, 8 * row)) + (a + b))
        a, b = a * v_a, b * v_b


@step
def _add_terms(moments: Floats, first: int, degree: int, a: Any, at_a: Any, b: Any, at_b: Any) -> None:
    """Add a u^i v^j at one (u, v), and b u^i v^j at another, for i + j up to the degree."""
    for i in range(degree + 1):
        _add_powers(moments, first + 9 * i, degree + 1 - i, a, at_a[1], b, at_b[1])
        a, b = a * at_a[0], b * at_b[0]


@step
def sum_moments(samples: Floats, count: int, moments: Floats) -> None:
    """Two samples at a time, since storing the sums costs more than adding to them. A row of zeros comes last."""
    for i in range(9):
        for j in range(9):
            for power in range(3):
                if i + j <= (4 if power else 8):
                    store(moments, (0, 8 * (81 * power + 9 * i + j)), repeat8(0.0))
    cubes = fourths = repeat8(0.0)
    for row in range(0, count, 2):
        (u_a, v_a, h_a, a), (u_b, v_b, h_b, b) = _sample(samples, row), _sample(samples, row + 1)
        _add_terms(moments, 0, 8, a, (u_a, v_a), b, (u_b, v_b))
        a, b = a * h_a, b * h_b
        _add_terms(moments, 81, 4, a, (u_a, v_a), b, (u_b, v_b))
        a, b = a * h_a, b * h_b
        _add_terms(moments, 162, 4, a, (u_a, v_a), b, (u_b, v_b))
        a, b = a * h_a, b * h_b
        cubes, fourths = cubes + a + b, fourths + a * h_a + b * h_b
    store(moments, _CUBES, cubes)
    store(moments, _FOURTHS, fourths)


@step
def moment(moments: Floats, i: int, j: int, p: int = 0) -> Any:
    """The sum of weight * u^i v^j h^p."""
    return load8(moments, 81 * p + 9 * i + j)


@step
def entry(system: Floats, a: int, b: int) -> Any:
    return load8(system, (0, 8 * (a * STRIDE + b)))


@step
def _set_entry(system: Floats, a: int, b: int, value: Any) -> None:
    store(system, (0, 8 * (a * STRIDE + b)), value)


@step
def _equation(moments: Floats, a: int, b: int) -> Any:
    return load8(moments, (0, 8 * peek(_MOMENT_OF_ENTRY, (min(a, H2), b))))


@step
def factor(moments: Floats, ridges: Floats, system: Floats) -> None:
    """Leave L, column by column, with its diagonal inverted. `ridges` is added to the equations' diagonal.

    The last two rows get L^-1 of their right-hand sides, and then the products of the two fits' residuals.
    """
    for b in range(STRIDE):
        scale = repeat8(1.0)
        for a in range(b, STRIDE, 4):
            first, second = _equation(moments, a, b), _equation(moments, a + 1, b)
            third, fourth = _equation(moments, a + 2, b), _equation(moments, a + 3, b)
            for k in range(min(b, N_TERMS)):
                known = entry(system, b, k)
                first, second = first - entry(system, a, k) * known, second - entry(system, a + 1, k) * known
                third, fourth = third - entry(system, a + 2, k) * known, fourth - entry(system, a + 3, k) * known
            if a == b and b < N_TERMS:
                scale, first = 1.0 / sqrt(first + load8(ridges, b)), repeat8(1.0)
            for i, value in enumerate((first, second, third, fourth)):
                _set_entry(system, a + i, b, value * scale)
