"""Smoothing a function on a mesh by a polynomial of its Laplacian, whose degree grows only as the length does."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from surffeat._types import Bools, Floats, Ints

_STIFFEST = 4  # times the median vertex's bound on the eigenvalues: a sliver must not set the degree


class Geometry(NamedTuple):
    """A mesh's unit normals, cotangent Laplacian and Voronoi areas."""

    normals: Floats
    laplacian: Any
    areas: Floats


def area_vectors(points: Floats, faces: Ints) -> Floats:
    """(n, 3) a third of the area of each vertex's faces, along their normals: the gradient of the volume."""
    a, b, c = (points.take(corner, axis=0) for corner in faces.T)
    sixths = np.cross(b - a, c - a) / 6
    return np.column_stack([np.bincount(faces.ravel(), column.repeat(3)) for column in sixths.T])


def dots(a: Floats, b: Floats | Bools) -> Floats:
    return np.einsum("...i,...i", a, b)


def unit(vectors: Floats) -> Floats:
    return vectors / np.sqrt(dots(vectors, vectors) + 1e-30)[:, None]


def geometry_of(points: Floats, faces: Ints) -> Geometry:
    """For a closed mesh whose edges are about 1 long."""
    from scipy.sparse import csr_array, diags_array

    n, starts, ends = len(points), np.roll(faces, -1, axis=1), np.roll(faces, -2, axis=1)
    opposite = points.take(ends, axis=0) - points.take(starts, axis=0)
    squares, normals = dots(opposite, opposite), np.cross(opposite[:, 0], opposite[:, 1])
    areas = np.sqrt(dots(normals, normals) + 1e-8) / 2
    half_cotangents = (squares.sum(axis=1, keepdims=True) - 2 * squares) / (8 * areas[:, None])
    weights = csr_array((half_cotangents.ravel(), (starts.ravel(), ends.ravel())), (n, n))
    weights = weights + weights.T
    shares = (half_cotangents * squares).ravel() / 4
    voronoi = np.bincount(starts.ravel(), shares) + np.bincount(ends.ravel(), shares)
    voronoi = np.maximum(voronoi, np.bincount(faces.ravel(), areas.repeat(3)) / 6)  # obtuse faces can make it negative
    return Geometry(unit(area_vectors(points, faces)), diags_array(weights.sum(axis=1)) - weights, voronoi)


class Filters:
    """Two filters of one length l, for float32 functions. A is the Laplacian over the areas."""

    def __init__(self, geometry: Geometry, length: float) -> None:
        from scipy.sparse import diags_array, eye_array

        _, laplacian, areas = geometry
        bounds = abs(laplacian).sum(axis=1)  # Gershgorin's
        top = min((bounds / areas).max(), _STIFFEST * np.median(bounds / areas))
        reach = math.ceil(length * top**0.5)
        top = (reach / length) ** 2
        self.operator = (diags_array(1 / np.maximum(areas, bounds / top)) @ laplacian).astype(np.float32)
        self._doubled = self.operator * np.float32(4 / top) - 2 * eye_array(len(areas), dtype=np.float32)
        self._ripples, self._blur = _coefficients(reach)
        self._ripples = self._ripples * np.float32(length**2)

    def ripples(self, curvature: Floats) -> Floats:
        """The heights whose Laplacian is `curvature`, high-passed by (l^2 A)^3 / (1 + (l^2 A)^3)."""
        return self._series(self._ripples, curvature)

    def blurred(self, values: Floats) -> Floats:
        """exp(-l^2 A) of the values."""
        return self._series(self._blur, values)

    def _series(self, coefficients: Floats, values: Floats) -> Floats:
        before, term = values, self._doubled @ values / 2
        total = coefficients[0] * before + coefficients[1] * term
        for coefficient in coefficients[2:]:
            before, term = term, self._doubled @ term - before
            total += coefficient * term
        return total


@cache
def _coefficients(reach: int) -> tuple[Floats, Floats]:
    """Chebyshev series of the two filters, for l^2 A from 0 to reach^2."""
    degree = 2 * reach + 4
    nodes = chebyshev.chebpts1(3 * degree)
    t = (nodes + 1) / 2 * reach**2
    # Fitting the high-pass as t^2 P(t) keeps it exact at 0, so constant curvature gives no ripple.
    fit = np.linalg.lstsq(chebyshev.chebvander(nodes, degree) * t[:, None] ** 2, t**3 / (1 + t**3))[0]
    ripples, blur = chebyshev.chebmul(fit, [reach**2 / 2] * 2), chebyshev.chebfit(nodes, np.exp(-t), degree)
    return ripples.astype(np.float32), blur.astype(np.float32)
