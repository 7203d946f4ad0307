"""Three-vectors as tuples, for kernels. The arithmetic works on numbers and on SIMD lanes alike."""

from typing import Any

import numpy as np

from surffeat._kernels.jit import step
from surffeat._kernels.lanes import peek
from surffeat._types import Floats

type Vector = tuple[Any, Any, Any]


@step
def row(array: Floats, index: Any) -> Vector:
    return array[index, 0], array[index, 1], array[index, 2]


@step
def triple(array: np.ndarray, index: Any) -> Vector:
    """`row` for a C-contiguous array of exactly three columns, with the stride as a constant."""
    first = 3 * np.int64(index)
    return peek(array, (0, first)), peek(array, (0, first + 1)), peek(array, (0, first + 2))


@step
def set_row(array: np.ndarray, index: Any, a: Vector) -> None:
    array[index, 0], array[index, 1], array[index, 2] = a


@step
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@step
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@step
def scaled(a: Vector, factor: Any) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@step
def dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@step
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@step
def face_normal(points: Floats, corners: Vector) -> Vector:
    """The normal of the triangle with these three vertex numbers, as long as twice its area."""
    a = triple(points, corners[0])
    return cross(minus(triple(points, corners[1]), a), minus(triple(points, corners[2]), a))


@step
def tangents(normal: Vector) -> tuple[Vector, Vector]:
    """Two unit vectors that make a right-handed frame with a unit normal (Duff et al. 2017)."""
    x, y, z = normal
    sign = 1.0 if z >= 0 else -1.0
    a = -1 / (sign + z)
    b = x * y * a
    return (1 + sign * x * x * a, sign * b, -sign * x), (b, sign + y * y * a, -y)
