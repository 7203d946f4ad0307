"""Polygons and triangle strips to triangles."""

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import Vector, dot, face_normal, plus, scaled
from surffeat._types import Bools, Floats, Ints
from surffeat.errors import SurfaceError
from surffeat.surface.objects import Cells
from surffeat.surface.validation import check_size

MAX_CONCAVE_CORNERS = 20_000  # ear clipping takes quadratic time
_STRAIGHT = 1e-14  # a corner is straight if its triangle has less than this share of the polygon's area


def triangulate(points: Floats, polygons: Cells) -> np.ndarray:
    """Cut each polygon into (corners - 2) triangles with its winding. Points and edges give none."""
    if (polygons.counts == 3).all():
        return polygons.corners.reshape(-1, 3)
    corners = _checked_corners(polygons, len(points), "face", lowest=0)
    counts = polygons.counts.astype(np.int64)
    first_corner = np.concatenate([[0], counts.cumsum()])
    first_triangle = np.concatenate([[0], np.maximum(counts - 2, 0).cumsum()])
    check_size(n_faces=first_triangle[-1])
    points = np.require(points, np.float64, ["C", "A", "W", "E"])
    triangles, concave = np.empty((first_triangle[-1], 3), np.int64), np.zeros(len(counts), bool)
    in_chunks(_fan, len(counts), 2**16, points, corners, first_corner, first_triangle, triangles, concave)
    if concave.any():
        largest = (counts * concave).argmax()
        if counts[largest] > MAX_CONCAVE_CORNERS:
            raise SurfaceError(
                f"face {largest} is concave and has {counts[largest]:,} corners, more than the limit of "
                f"{MAX_CONCAVE_CORNERS:,}: export the mesh as triangles"
            )
        chosen, size = np.flatnonzero(concave), 1 + 2**24 // int(counts[largest]) ** 2
        in_chunks(_clip_ears, len(chosen), size, chosen, points, corners, first_corner, first_triangle, triangles)
    return triangles


def unstrip(n_vertices: int, strips: Cells) -> Ints:
    """The triangles of strips, where -1 starts a new strip. Those that only stitch two strips are left out."""
    corners = np.insert(_checked_corners(strips, n_vertices, "strip", lowest=-1), strips.counts.cumsum(dtype=int), -1)
    place = np.arange(len(corners))
    is_reversed = ((place - np.maximum.accumulate(np.where(corners < 0, place, -1))) % 2 == 0)[:-2]
    a, b, c = corners[:-2], corners[1:-1], corners[2:]
    proper = (a >= 0) & (b >= 0) & (c >= 0) & (a != b) & (b != c) & (c != a)
    return np.column_stack([np.where(is_reversed, b, a), np.where(is_reversed, a, b), c])[proper]


def _checked_corners(cells: Cells, n_vertices: int, noun: str, lowest: int) -> Ints:
    corners = cells.corners
    valid = (corners >= lowest) & (corners < n_vertices)
    if corners.dtype.kind == "f":
        valid &= corners == np.floor(corners)
    if not valid.all():
        first = valid.argmin()
        hint = ". The faces look 1-based" if corners.min() >= 1 and corners.max() == n_vertices else ""
        raise SurfaceError(
            f"{noun} {np.searchsorted(cells.counts.cumsum(), first, 'right')} has the index {corners[first]:.12g}, "
            f"which is not a whole number from 0 to {n_vertices - 1}{hint}"
        )
    return corners.astype(np.int64)


@step
def _axis(points: Floats, corners: Ints, first: int, end: int) -> Vector:
    """A polygon's normal, divided by its area so that `_turn` has no unit."""
    normal = 0.0, 0.0, 0.0
    for corner in range(first + 1, end - 1):
        normal = plus(normal, face_normal(points, (corners[first], corners[corner], corners[corner + 1])))
    return scaled(normal, 1 / (dot(normal, normal) + 1e-300))


@step
def _turn(points: Floats, a: int, b: int, c: int, axis: Vector) -> float:
    """The signed area of a triangle, as a part of its polygon's."""
    return dot(face_normal(points, (a, b, c)), axis)


@kernel
def _fan(
    start: int, stop: int, points: Floats, corners: Ints, first_corner: Ints, first_row: Ints, out: Ints, concave: Bools
) -> None:
    """Fan each polygon from its first corner, and flag those with a reflex or straight corner."""
    for polygon in range(start, stop):
        first, end = first_corner[polygon], first_corner[polygon + 1]
        for corner in range(first + 1, end - 1):
            row = first_row[polygon] + corner - first - 1
            out[row, 0], out[row, 1], out[row, 2] = corners[first], corners[corner], corners[corner + 1]
        if end - first > 3:
            axis = _axis(points, corners, first, end)
            a, b = corners[end - 2], corners[end - 1]
            for corner in range(first, end):
                if _turn(points, a, b, corners[corner], axis) <= _STRAIGHT:
                    concave[polygon] = True
                a, b = b, corners[corner]


@step
def _is_ear(points: Floats, corners: Ints, first: int, end: int, a: int, b: int, c: int, axis: Vector) -> bool:
    area = _turn(points, a, b, c, axis)
    if not area > _STRAIGHT:
        return False
    for corner in range(first, end):
        at_b = _turn(points, c, a, corners[corner], axis)
        if at_b >= -_STRAIGHT:
            at_a, at_c = _turn(points, b, c, corners[corner], axis), _turn(points, a, b, corners[corner], axis)
            inner = area * (1 - 1e-9)  # a copy of a, b or c, as at the cut to a hole, does not lie inside the ear
            if at_a >= -_STRAIGHT and at_c >= -_STRAIGHT and at_a < inner and at_b < inner and at_c < inner:
                return False
    return True


@kernel
def _clip_ears(
    start: int, stop: int, chosen: Ints, points: Floats, corners: Ints, first_corner: Ints, first_row: Ints, out: Ints
) -> None:
    """Triangulate the chosen polygons by ear clipping, which uses up their `corners`."""
    for index in range(start, stop):
        polygon = chosen[index]
        first, end = first_corner[polygon], first_corner[polygon + 1]
        axis = _axis(points, corners, first, end)
        tip, tries_left = first + 1, 8 * (end - first)  # a self-crossing polygon may have no ear
        for row in range(first_row[polygon], first_row[polygon + 1]):
            while True:
                before, after = tip - 1 if tip > first else end - 1, tip + 1 if tip + 1 < end else first
                a, b, c = corners[before], corners[tip], corners[after]
                tries_left -= 1
                if tries_left < 0 or end - first == 3 or _is_ear(points, corners, first, end, a, b, c, axis):
                    break
                tip = after
            out[row, 0], out[row, 1], out[row, 2] = a, b, c
            end -= 1
            for corner in range(tip, end):
                corners[corner] = corners[corner + 1]
            tip = tip - 1 if tip > first else end - 1  # only the neighbours can have become ears
