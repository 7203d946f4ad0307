"""Checks on a caller's arrays. Kernels and native libraries do not check bounds, so these come first."""

from typing import Any

import numpy as np

from surffeat._types import Bools, Floats, Ints
from surffeat.errors import SurfaceError

MAX_VERTICES = 250_000_000
MAX_FACES = 500_000_000  # three corners each must be countable in 32 bits
_MAX_COORDINATE = 1e100


def check_size(n_vertices: int = 0, n_faces: int = 0) -> None:
    """Refuse counts past the size limit."""
    for count, limit, noun in ((n_vertices, MAX_VERTICES, "vertices"), (n_faces, MAX_FACES, "faces")):
        if count > limit:
            raise SurfaceError(f"{count:,} {noun} are more than the limit of {limit:,}")


def as_numbers(values: Any, name: str) -> np.ndarray:
    """View an array, a nested list or a torch tensor as a plain array of real numbers."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.double() if values.is_floating_point() else values
    if np.ma.is_masked(values):
        raise SurfaceError(f"{name} has masked entries: fill or remove them first")
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise SurfaceError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "fiu":
        raise SurfaceError(f"{name} must hold real numbers, not values of type {array.dtype}")
    return array


def checked_vertices(vertices: Any) -> Floats:
    """Return a read-only float64 copy of shape (n, 3)."""
    array = _three_columns(vertices, "vertices")
    if not len(array):
        raise SurfaceError("the surface is empty: it has no vertices")
    check_size(n_vertices=len(array))
    return _frozen_copy(array, np.float64)


def checked_normals(normals: Any, n_vertices: int) -> Floats:
    """Return a read-only float64 copy with one row per vertex."""
    array = _three_columns(normals, "normals")
    if len(array) != n_vertices:
        raise SurfaceError(f"there are {len(array)} normals for {n_vertices} vertices")
    return _frozen_copy(array, np.float64)


def checked_vector(vector: Any, name: str) -> Floats:
    """Return a read-only float64 copy of three finite numbers."""
    array = as_numbers(vector, name)
    if array.shape != (3,):
        raise SurfaceError(f"{name} must have shape (3,), not {array.shape}")
    copy = _frozen_copy(array, np.float64)
    if not finite_points(copy):
        raise SurfaceError(f"{name} {copy.tolist()} has a NaN, infinite or overflowing coordinate")
    return copy


def checked_up(up: Any) -> Floats:
    """Return a read-only float64 copy of a direction."""
    copy = checked_vector(up, "up")
    if not copy.any():
        raise SurfaceError("up must be a direction, such as (0, 0, 1), and not zero")
    return copy


def checked_viewpoint(viewpoint: Any, vertices: Floats) -> Floats:
    """Return a read-only float64 copy of one position, or of one for each vertex."""
    array = as_numbers(viewpoint, "viewpoint")
    if array.shape in ((3,), (1, 3)):
        return checked_vector(array.ravel(), "viewpoint")
    if array.shape != vertices.shape:
        raise SurfaceError(f"viewpoint must have shape (3,) or {vertices.shape}, not {array.shape}")
    copy = _frozen_copy(array, np.float64)
    if (broken := ~finite_points(copy) & finite_points(vertices)).any():
        raise SurfaceError(f"the viewpoint of vertex {broken.argmax()} has a NaN, infinite or overflowing coordinate")
    return copy


def checked_faces(faces: Any, n_vertices: int) -> Ints | None:
    """Return a read-only int64 copy of shape (m, 3), or None if there are no faces."""
    array = _three_columns(faces, "faces")
    if not len(array):
        return None
    check_size(n_faces=len(array))
    if array.dtype.kind == "f" and (fractional := ~np.isfinite(array) | (array != np.floor(array))).any():
        raise SurfaceError(f"{_first_face(array, fractional)} has an index that is not a whole number")
    lowest, highest = array.min(), array.max()
    if lowest < 0:
        raise SurfaceError(f"{_first_face(array, array < 0)} has a negative index")
    if highest >= n_vertices:
        hint = ". The faces look 1-based: subtract 1" if lowest >= 1 and highest == n_vertices else ""
        raise SurfaceError(
            f"{_first_face(array, array >= n_vertices)} has an index out of range for {n_vertices} vertices{hint}"
        )
    return _frozen_copy(array, np.int64)


def check_finite(vertices: Floats, faces: Ints | None) -> None:
    """Refuse NaN or infinity in a vertex that a face uses, and a cloud with no finite point."""
    if vertices.min() > -_MAX_COORDINATE and vertices.max() < _MAX_COORDINATE:
        return
    broken = ~finite_points(vertices)
    if faces is None:
        if broken.all():
            raise SurfaceError("every point, from vertex 0 on, has a NaN, infinite or overflowing coordinate")
    elif (broken_corners := broken[faces]).any():
        vertex = faces[broken_corners][0]
        raise SurfaceError(
            f"vertex {vertex} {vertices[vertex].tolist()} has a NaN, infinite or overflowing coordinate, "
            f"and {_first_face(faces, broken_corners)} uses it"
        )


def finite_points(vertices: Floats) -> Bools:
    """(n,) False where a coordinate is NaN, infinite, or so large that areas would overflow."""
    x, y, z = (np.abs(vertices) < _MAX_COORDINATE).T
    return x & y & z


def checked_rows(at: Any, n_vertices: int) -> Ints:
    """Turn vertex indices, or a mask with one entry per vertex, into an int64 array of indices."""
    array = np.atleast_1d(at.cpu() if hasattr(at, "detach") else at)
    if array.dtype == bool and array.shape == (n_vertices,):
        return np.flatnonzero(array)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise SurfaceError(
            f"at must be a list of vertex indices or a mask of {n_vertices} booleans, "
            f"not {array.dtype} values of shape {array.shape}"
        )
    if (outside := (array < 0) | (array >= n_vertices)).any():
        raise SurfaceError(f"at holds {array[outside][0]}, which is out of range for {n_vertices} vertices")
    return array.astype(np.int64)


def _three_columns(values: Any, name: str) -> np.ndarray:
    array = as_numbers(values, name)
    if array.ndim in (1, 2) and not array.size:
        return array.reshape(0, 3)
    if array.ndim != 2 or array.shape[1] != 3:
        hint = ""
        if array.ndim == 2 and len(array) == 3:
            hint = ". The array looks transposed: pass its .T"
        elif array.ndim == 2 and name == "faces":
            hint = ". Split polygons into triangles first"
        raise SurfaceError(f"{name} must have shape (n, 3), not {array.shape}{hint}")
    return array


def _first_face(faces: np.ndarray, flagged: np.ndarray) -> str:
    face = int(flagged.argmax()) // 3
    return f"face {face} {faces[face].tolist()}"


def _frozen_copy(array: np.ndarray, dtype: type) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # widening a signalling NaN raises the flag
        copy: np.ndarray = np.array(array, dtype=dtype, order="C")
    copy.flags.writeable = False
    return copy
