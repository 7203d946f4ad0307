"""Small kernels for choosing a side: each face's normal and solid angle, and rotated points."""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.vectors import dot, face_normal, minus, plus, scaled, set_row, triple
from surffeat._types import Floats, Ints


def face_normals(points: Floats, faces: Ints) -> Floats:
    """(m, 3) normals, as long as twice the area."""
    normals = np.empty(faces.shape)
    _write_normals(points, faces, normals)
    return normals


def solid_angles(points: Floats, faces: Ints, eyes: Floats) -> Floats:
    """(m,) the angle that each face fills, seen from the mean of its corners' `eyes`. Negative from behind."""
    angles = np.empty(len(faces))
    _write_solid_angles(points, faces, eyes, angles)
    return angles


def rotated(points: Floats, axes: Floats) -> Floats:
    """`points @ axes.T`, without the threads that BLAS would start."""
    out = np.empty_like(points)
    _write_rotated(points, axes, out)
    return out


@kernel
def _write_rotated(points: Floats, axes: Floats, out: Floats) -> None:
    x, y, z = triple(axes, 0), triple(axes, 1), triple(axes, 2)
    for v in range(len(points)):
        point = triple(points, v)
        set_row(out, v, (dot(point, x), dot(point, y), dot(point, z)))


@kernel
def _write_normals(points: Floats, faces: Ints, out: Floats) -> None:
    for f in range(len(faces)):
        set_row(out, f, face_normal(points, triple(faces, f)))


@kernel
def _write_solid_angles(points: Floats, faces: Ints, eyes: Floats, out: Floats) -> None:
    """Van Oosterom and Strackee's formula."""
    for f in range(len(faces)):
        i, j, k = triple(faces, f)
        eye = scaled(plus(plus(triple(eyes, i), triple(eyes, j)), triple(eyes, k)), 1 / 3)
        a, b, c = minus(eye, triple(points, i)), minus(eye, triple(points, j)), minus(eye, triple(points, k))
        to_a, to_b, to_c = np.sqrt(dot(a, a)), np.sqrt(dot(b, b)), np.sqrt(dot(c, c))
        below = to_a * to_b * to_c + dot(a, b) * to_c + dot(b, c) * to_a + dot(c, a) * to_b
        out[f] = 2 * np.arctan2(dot(face_normal(points, (i, j, k)), a), below)
