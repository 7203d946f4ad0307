"""Tiny dense problems, solved inside kernels."""

from typing import Any

import numpy as np

from surffeat._kernels.jit import step
from surffeat._kernels.lanes import absolute, load4, repeat4, store
from surffeat._kernels.vectors import Vector, cross, dot, minus, plus, scaled, tangents
from surffeat._types import Floats


@step
def solve_four_systems(system: Floats, size: int) -> Any:
    """Solve four positive definite systems at once, in place, by Gauss-Jordan elimination.

    `system` is (size, size + 1, 4), with the right-hand sides in the last column, where the solutions end up. Returns
    the traces of the inverses, which are huge or NaN for singular systems.
    """
    for pivot in range(size):
        inverse = 1.0 / load4(system, (pivot, pivot))
        store(system, (pivot, pivot), repeat4(1.0))
        for column in range(size + 1):
            store(system, (pivot, column), load4(system, (pivot, column)) * inverse)
        for other in range(size):
            if other != pivot:
                factor = load4(system, (other, pivot))
                store(system, (other, pivot), repeat4(0.0))
                for column in range(size + 1):
                    reduced = load4(system, (other, column)) - factor * load4(system, (pivot, column))
                    store(system, (other, column), reduced)
    trace = repeat4(0.0)
    for pivot in range(size):
        trace += absolute(load4(system, (pivot, pivot)))
    return trace


@step
def add_outer_product(sums: Any, a: Vector, b: Vector) -> Any:
    """Add `a b^T` to a symmetric matrix held as (xx, yy, zz, xy, xz, yz). The two vectors must be parallel."""
    xx, yy, zz, xy, xz, yz = sums
    return xx + a[0] * b[0], yy + a[1] * b[1], zz + a[2] * b[2], xy + a[0] * b[1], xz + a[0] * b[2], yz + a[1] * b[2]


@step
def major_axis_2d(xx: float, xy: float, yy: float) -> tuple[float, float]:
    """The unit eigenvector of a symmetric 2x2 matrix's larger eigenvalue."""
    half_difference = (xx - yy) / 2
    lead = abs(half_difference) + np.sqrt(half_difference * half_difference + xy * xy)
    length = np.sqrt(lead * lead + xy * xy)
    if not length > 0:
        return 1.0, 0.0
    return (lead / length, xy / length) if half_difference >= 0 else (xy / length, lead / length)


@step
def bilinear_form(matrix: Any, a: Vector, b: Vector) -> float:
    """`a^T M b` for M held as (xx, yy, zz, xy, xz, yz)."""
    xx, yy, zz, xy, xz, yz = matrix
    return dot(a, (dot((xx, xy, xz), b), dot((xy, yy, yz), b), dot((xz, yz, zz), b)))


@step
def major_and_minor_axes(matrix: Any) -> tuple[Vector, Vector]:
    """The unit eigenvectors of the largest and the smallest eigenvalue of (xx, yy, zz, xy, xz, yz).

    The cubic's closed form is accurate only for the root that stands apart. The other two come from a 2x2 problem.
    """
    xx, yy, zz, xy, xz, yz = matrix
    mean = (xx + yy + zz) / 3
    xx, yy, zz = xx - mean, yy - mean, zz - mean
    spread = np.sqrt((xx * xx + yy * yy + zz * zz) / 6 + (xy * xy + xz * xz + yz * yz) / 3)
    if not spread > 0:
        return (1.0, 0.0, 0.0), (0.0, 0.0, 1.0)
    skew = dot((xx, xy, xz), cross((xy, yy, yz), (xz, yz, zz))) / (2 * spread * spread * spread)
    root = 2 * spread * np.cos(np.arccos(abs(skew) if abs(skew) < 1 else 1.0) / 3) * (1.0 if skew > 0 else -1.0)
    a, b, c = (xx - root, xy, xz), (xy, yy - root, yz), (xz, yz, zz - root)
    apart = cross(a, b)
    for candidate in (cross(b, c), cross(c, a)):
        if dot(candidate, candidate) > dot(apart, apart):
            apart = candidate
    apart = scaled(apart, 1 / np.sqrt(dot(apart, apart)))
    u, v = tangents(apart)
    cos, sin = major_axis_2d(bilinear_form(matrix, u, u), bilinear_form(matrix, u, v), bilinear_form(matrix, v, v))
    if skew > 0:
        return apart, minus(scaled(v, cos), scaled(u, sin))
    return plus(scaled(u, cos), scaled(v, sin)), apart
