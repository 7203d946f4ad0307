"""Principal curvatures and directions from a fitted height function."""

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.linalg import major_axis_2d
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import cross, plus, row, scaled, tangents
from surffeat._types import Floats, Ints

_CHUNK = 16384


def principal_curvatures(fits: Floats, vertices: Ints) -> Floats:
    """(len(vertices), 2) k1 >= k2, positive where the surface bends away from its normal."""
    out = np.full((len(vertices), 2), np.nan)
    in_chunks(_eigenvalues, len(vertices), _CHUNK, fits, vertices, out)
    return out


def principal_directions(fits: Floats, normals: Floats, vertices: Ints) -> Floats:
    """(len(vertices), 6) the unit tangents of k1 and k2, right-handed with the fitted normal."""
    out = np.full((len(vertices), 6), np.nan)
    in_chunks(_eigenvectors, len(vertices), _CHUNK, fits, normals, vertices, out)
    return out


@step
def _orthonormal_basis(fits: Floats, vertex: int) -> tuple[float, float, float, float]:
    """The entries uu, uv, vv of the metric's inverse square root, and the area element."""
    slope_u, slope_v = fits[vertex, 0], fits[vertex, 1]
    area = np.sqrt(1 + slope_u * slope_u + slope_v * slope_v)
    shrink = 1 / (area * (area + 1))
    return 1 - shrink * slope_u * slope_u, -shrink * slope_u * slope_v, 1 - shrink * slope_v * slope_v, area


@step
def _shape_operator(fits: Floats, vertex: int) -> tuple[float, float, float]:
    """Its entries in that basis, where it is symmetric: so the eigenvalues keep their digits at umbilics."""
    p, q, r, area = _orthonormal_basis(fits, vertex)
    a, b, c = -2 * fits[vertex, 2] / area, -fits[vertex, 3] / area, -2 * fits[vertex, 4] / area
    return (
        a * p * p + 2 * b * p * q + c * q * q,
        a * p * q + b * (p * r + q * q) + c * q * r,
        a * q * q + 2 * b * q * r + c * r * r,
    )


@kernel
def _eigenvalues(start: int, stop: int, fits: Floats, vertices: Ints, out: Floats) -> None:
    for i in range(start, stop):
        if vertices[i] >= 0:
            xx, xy, yy = _shape_operator(fits, vertices[i])
            deviation = np.sqrt((xx - yy) * (xx - yy) / 4 + xy * xy)
            out[i, 0], out[i, 1] = (xx + yy) / 2 + deviation, (xx + yy) / 2 - deviation


@kernel
def _eigenvectors(start: int, stop: int, fits: Floats, normals: Floats, vertices: Ints, out: Floats) -> None:
    for i in range(start, stop):
        vertex = vertices[i]
        if vertex >= 0:
            normal = row(normals, vertex)
            u, v = tangents(normal)
            along_u, along_v = plus(u, scaled(normal, fits[vertex, 0])), plus(v, scaled(normal, fits[vertex, 1]))
            p, q, r, area = _orthonormal_basis(fits, vertex)
            cos, sin = major_axis_2d(*_shape_operator(fits, vertex))
            first = plus(scaled(along_u, p * cos + q * sin), scaled(along_v, q * cos + r * sin))
            second = cross(scaled(cross(along_u, along_v), 1 / area), first)
            for axis in range(3):
                out[i, axis], out[i, 3 + axis] = first[axis], second[axis]
