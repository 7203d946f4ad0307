"""Moving a user's vertices and faces into the order and coordinates of `Clean`."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import minus, set_row, triple
from surffeat._types import Bools, Floats, Ints
from surffeat.surface.adjacency import group_by
from surffeat.surface.clean import Placement
from surffeat.surface.ordering import spatial_order

_CHUNK = 2**17


class Arrangement(NamedTuple):
    """Some of the user's vertices, in the order and coordinates of `Clean`."""

    points: Floats
    rows: Ints  # the user's number for each point
    index_of_row: Ints
    placement: Placement
    tolerance: float  # points this close differ by rounding alone


def used_vertices(faces: Ints, n_vertices: int) -> Bools:
    """Flag the vertices that a face lists."""
    is_used = np.zeros(n_vertices, bool)
    _flag_listed(_as_given(faces, np.int64).ravel(), is_used)
    return is_used


def arrange(vertices: Floats, rows: Ints) -> Arrangement:
    """Sort, centre and scale these rows, which are in ascending order."""
    chosen = _as_given(vertices if len(rows) == len(vertices) else vertices.take(rows, axis=0), np.float64)
    order = spatial_order(chosen)
    # Centre on the median: a far outlier would pull the mean away, and the other points would lose precision.
    sample = chosen.take(order[:: len(order) // 64 + 1], axis=0)
    origin = np.sort(sample, axis=0)[len(sample) // 2]
    spread = np.sort(np.abs(sample - origin).max(axis=1))[len(sample) // 2]
    rounding = 4 * np.finfo(float).eps * (np.abs(origin).max() + 4 * spread)
    rows = order if len(rows) == len(vertices) else rows[order]
    points, index_of_row = np.empty_like(chosen), np.full(len(vertices), -1, np.int32)
    in_chunks(_gather_points, len(rows), _CHUNK, _as_given(vertices, np.float64), rows, origin, points, index_of_row)
    unit = 2.0 ** int(np.frexp(max(points.max(), -points.min(), 1e-100))[1])  # a power of two scales exactly
    points *= 1 / unit
    return Arrangement(points, rows, index_of_row, Placement(origin, unit), float(rounding / unit))


def renumbered_faces(faces: Ints, arranged: Arrangement) -> Ints:
    """The faces in the new vertex numbers, sorted so that they too follow the curve. Duplicates keep their order."""
    faces, lowest, out = _as_given(faces, np.int64), np.empty(len(faces), np.uint32), np.empty(faces.shape, np.uint32)
    in_chunks(_lowest_corners, len(faces), _CHUNK, faces, arranged.index_of_row, lowest)
    order = group_by(lowest, len(arranged.points)).indices
    in_chunks(_gather_faces, len(faces), _CHUNK, faces, order, arranged.index_of_row, out)
    return out


def _as_given(array: np.ndarray, dtype: type) -> np.ndarray:
    """A view with the type of a `Surface`'s read-only arrays, so that each kernel is compiled once."""
    view: np.ndarray = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


@kernel
def _flag_listed(corners: Ints, out: Bools) -> None:
    for i in range(len(corners)):
        out[np.uint32(corners[i])] = True


@kernel
def _gather_points(
    start: int, stop: int, vertices: Floats, rows: Ints, origin: Floats, points: Floats, index_of_row: Ints
) -> None:
    shift = origin[0], origin[1], origin[2]
    for i in range(np.uint32(start), np.uint32(stop)):
        set_row(points, i, minus(triple(vertices, rows[i]), shift))
        index_of_row[np.uint32(rows[i])] = i


@kernel
def _lowest_corners(start: int, stop: int, faces: Ints, index_of_row: Ints, out: Ints) -> None:
    for f in range(np.uint32(start), np.uint32(stop)):
        a, b, c = triple(faces, f)
        out[f] = min(index_of_row[np.uint32(a)], index_of_row[np.uint32(b)], index_of_row[np.uint32(c)])


@kernel
def _gather_faces(start: int, stop: int, faces: Ints, order: Ints, index_of_row: Ints, out: Ints) -> None:
    for f in range(np.uint32(start), np.uint32(stop)):
        a, b, c = triple(faces, order[f])
        set_row(out, f, (index_of_row[np.uint32(a)], index_of_row[np.uint32(b)], index_of_row[np.uint32(c)]))
