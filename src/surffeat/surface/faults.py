"""Finding the faces that should not be there: collapsed, flat and duplicate ones."""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.lanes import peek
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, face_normal, minus, triple
from surffeat._types import Floats, Ints
from surffeat.surface.adjacency import Mesh, ends_of, lowest_connected, previous_side

_COLLAPSED, _FLAT, _MAYBE_DUPLICATE = 1, 2, 4
_STRAIGHT_ANGLE_TOLERANCE = 1e-5  # three points in a line, rounded to float32, stay about this straight


def inspect_faces(points: Floats, mesh: Mesh, tolerance: float) -> Ints:
    """(m,) flags for the functions below. All are zero on a tidy mesh."""
    flags = np.empty(len(mesh.faces), np.uint8)
    in_chunks(_flag_faces, len(flags), 32768, points, mesh, tolerance, flags)
    return flags


def zero_length_edges(points: Floats, mesh: Mesh, flags: Ints, tolerance: float) -> tuple[Ints, Ints]:
    """The faces that have such an edge, a repeated index included, and the (e, 2) ends of those edges."""
    faces = np.flatnonzero(flags & _COLLAPSED)
    ends = ends_of(mesh.faces, _sides_of(faces).ravel())
    return faces, ends[np.linalg.norm(points[ends[:, 0]] - points[ends[:, 1]], axis=1) <= tolerance]


def duplicate_faces(mesh: Mesh, flags: Ints) -> Ints:
    """The faces with the same three vertices as an earlier one, in either winding."""
    suspects = np.flatnonzero(flags & _MAYBE_DUPLICATE)
    corners = np.sort(mesh.faces[suspects], axis=1)
    order = np.lexsort(corners.T)
    return suspects[order[1:][(corners[order[1:]] == corners[order[:-1]]).all(axis=1)]]


def loose_flat_faces(mesh: Mesh, flags: Ints) -> Ints:
    """The zero-area faces to drop. A cluster of them that seals a T-junction stays, or it would leave a slit."""
    faces = np.flatnonzero(flags & _FLAT)
    sides = _sides_of(faces)
    mates = mesh.mates[sides]
    is_open = ((mates == sides) | (mesh.mates[mates] != sides)).any(axis=1)
    beside_flat = (flags[mates // 3] & _FLAT) > 0
    own = np.arange(len(faces))[:, None]
    links = np.hstack([own, np.where(beside_flat, np.searchsorted(faces, mates // 3), own)])
    cluster = lowest_connected(len(faces), links)
    seals = np.isin(cluster, cluster[~beside_flat.all(axis=1)]) & ~np.isin(cluster, cluster[is_open])
    return faces[~seals]


def _sides_of(faces: Ints) -> Ints:
    return 3 * faces[:, None] + np.arange(3)


@kernel
def _flag_faces(start: int, stop: int, points: Floats, mesh: Mesh, tolerance: float, out: Ints) -> None:
    faces, mates = mesh.faces, mesh.mates
    for f in range(np.uint32(start), np.uint32(stop)):
        i, j, k = triple(faces, f)
        a, b, c = triple(points, i), triple(points, j), triple(points, k)
        ab, bc, ca = minus(b, a), minus(c, b), minus(a, c)
        squares = dot(ab, ab), dot(bc, bc), dot(ca, ca)
        shortest, longest = min(squares), max(squares)
        normal = face_normal(points, (i, j, k))
        least_height = max(tolerance * tolerance, _STRAIGHT_ANGLE_TOLERANCE * _STRAIGHT_ANGLE_TOLERANCE * shortest)
        mate = peek(mates, 3 * f)
        same_apex = (mate != 3 * f) & (peek(faces, (0, previous_side(mate))) == k)
        out[f] = (
            _COLLAPSED * (shortest <= tolerance * tolerance)
            + _FLAT * (dot(normal, normal) <= longest * least_height)
            + _MAYBE_DUPLICATE * (same_apex | (mates[mate] != 3 * f))
        )
