"""SHOT's local reference frame, and the neighbours' coordinates in it, in radii.

The axes are found in float64, since they are ill-conditioned on round patches. The coordinates are float32.
"""

from typing import Any

import numpy as np

from surffeat._kernels.jit import step
from surffeat._kernels.lanes import (
    SET_LANES_FIRST,
    absolute,
    bits_of,
    convert,
    count_set,
    load8,
    load16,
    peek,
    permute,
    repeat8,
    repeat16,
    sqrt,
    store,
    total,
    where,
)
from surffeat._kernels.linalg import add_outer_product, major_and_minor_axes
from surffeat._kernels.vectors import Vector, cross, dot, minus, scaled
from surffeat._types import Floats, Ints
from surffeat.neighborhoods.balls import vectors_of
from surffeat.neighborhoods.selection import bracket_rank

X, Y, Z, DISTANCE, COSINE = range(5)  # the rows of `local`

_INSIDE = 1 - 1e-8  # so that rounding doesn't decide for a lattice point on the ball's edge
_ON_PLANE = 2e-8  # likewise for a point on one of the frame's planes
_SAME_DISTANCE = 5e-7  # a few steps of float32


@step
def _offsets(points: Floats, leaf: Any, centre: Vector, radius: float) -> tuple[Vector, Any, Any]:
    offsets = minus(vectors_of(points, leaf), centre)
    squares = dot(offsets, offsets)
    return offsets, squares, (squares < radius * radius * _INSIDE) & (squares > 0)


@step
def unsigned_axes(points: Floats, leaves: Ints, centre: Vector, radius: float) -> tuple[Vector, Vector, int]:
    """Return x and z up to their signs, and how many leaves hold a neighbour. Those are moved to the front."""
    zero, n_kept = repeat8(0.0), 0
    sums = zero, zero, zero, zero, zero, zero
    for i in range(len(leaves)):
        offsets, squares, inside = _offsets(points, peek(leaves, i), centre, radius)
        sums = add_outer_product(sums, scaled(offsets, where(inside, radius - sqrt(squares), 0)), offsets)
        leaves[np.uint64(n_kept)] = peek(leaves, i)
        n_kept += bits_of(inside) != 0
    xx, yy, zz, xy, xz, yz = sums
    scale = 1 / total(xx + yy + zz)
    diagonal, others = (
        scaled((total(xx), total(yy), total(zz)), scale),
        scaled((total(xy), total(xz), total(yz)), scale),
    )
    x_axis, z_axis = major_and_minor_axes((*diagonal, *others))
    return x_axis, z_axis, n_kept


@step
def _snapped(coordinates: Any) -> Any:
    rounded = convert(coordinates, np.float32)
    return where(absolute(rounded) < _ON_PLANE, 0, rounded)


@step
def to_local(
    points: Floats, normals: Floats, leaves: Ints, centre: Vector, radius: float, axes: Any, local: Floats
) -> int:
    """Fill the rows of `local`, padded with 16 points at the origin and at distance 2. Return the number filled."""
    x_axis, z_axis = scaled(axes[0], 1 / radius), scaled(axes[1], 1 / radius)
    y_axis, count = cross(axes[1], x_axis), 0
    for i in range(len(leaves)):
        offsets, squares, inside = _offsets(points, peek(leaves, i), centre, radius)
        order = load8(SET_LANES_FIRST, bits_of(inside))
        store(local, (X, count), permute(_snapped(dot(offsets, x_axis)), order))
        store(local, (Y, count), permute(_snapped(dot(offsets, y_axis)), order))
        store(local, (Z, count), permute(_snapped(dot(offsets, z_axis)), order))
        store(local, (DISTANCE, count), permute(sqrt(convert(squares * (1 / (radius * radius)), np.float32)), order))
        store(local, (COSINE, count), permute(dot(vectors_of(normals, peek(leaves, i)), axes[1]), order))
        count += count_set(inside)
    for quantity in range(5):
        store(local, (quantity, count), repeat16(2.0 if quantity == DISTANCE else 0.0))
    return count


@step
def _balance(local: Floats, axis: int, count: int, nearest: float, farthest: float) -> int:
    """How many more of the neighbours between two distances lie on the positive side than on the negative."""
    balance = 0
    for i in range(0, count, 16):
        side, distance = load16(local, (axis, i)), load16(local, (DISTANCE, i))
        counted = (distance > nearest) & (distance <= farthest)
        balance += count_set(counted & (side > 0)) - count_set(counted & (side < 0))
    return balance


@step
def axis_signs(local: Floats, count: int, z_along_normal: float) -> tuple[float, float]:
    """Point x and z to the majority and, on a tie, to that of the five neighbours at the median distance.

    Ties beyond those, on planes and mirror lines, are broken by the normal and by the y axis, never by rounding.
    """
    x, z = _balance(local, X, count, 0.0, 1.5), _balance(local, Z, count, 0.0, 1.5)
    if x == 0 or z == 0:
        nearest = bracket_rank(local[DISTANCE], count, count // 2 - 2, 1.5, _SAME_DISTANCE)[0]
        farthest = bracket_rank(local[DISTANCE], count, count // 2 + 3, 1.5, _SAME_DISTANCE)[1]
        x = x or _balance(local, X, count, nearest, farthest)
        z = z or _balance(local, Z, count, nearest, farthest)
    z_sign = -1.0 if z < 0 or (z == 0 and z_along_normal < 0) else 1.0
    if x == 0:
        moment = 0.0
        for i in range(count):
            moment += peek(local, (Y, i)) * peek(local, (DISTANCE, i))
        return (z_sign if moment >= 0 else -z_sign), z_sign
    return (1.0 if x > 0 else -1.0), z_sign
