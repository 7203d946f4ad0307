"""Sums over a mesh's faces: vertex normals, vertex areas and angles."""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.vectors import cross, dot, face_normal, minus, plus, row, scaled, set_row, triple
from surffeat._remembered import remembered
from surffeat._types import Floats, Ints
from surffeat.surface.adjacency import next_side, previous_side
from surffeat.surface.clean import Clean


@remembered
def normals_and_areas(clean: Clean) -> tuple[Floats, Floats]:
    """(k, 3) area-weighted unit normals, NaN where the faces cancel, and (k,) a third of each fan's area."""
    assert clean.mesh is not None
    normals, areas = np.zeros_like(clean.points), np.zeros(len(clean.points))
    _sum_face_normals(clean.points, clean.mesh.faces, normals, areas)
    return normals, areas


def angle_sums(clean: Clean) -> Floats:
    """(k,) the sum of the face angles at each vertex."""
    assert clean.mesh is not None
    sums = np.zeros(len(clean.points))
    _sum_angles(clean.points, clean.mesh.faces.ravel(), sums)
    return sums


@kernel
def _sum_face_normals(points: Floats, faces: Ints, normals: Floats, areas: Floats) -> None:
    for f in range(len(faces)):
        normal = face_normal(points, triple(faces, f))
        third = np.sqrt(dot(normal, normal)) * (1 / 6)
        for corner in range(3):
            v = faces[f, corner]
            set_row(normals, v, plus(row(normals, v), normal))
            areas[v] += third
    for v in range(len(points)):
        length = np.sqrt(dot(row(normals, v), row(normals, v)))
        set_row(normals, v, scaled(row(normals, v), 1 / length if length > 1e-7 * areas[v] else np.nan))


@kernel
def _sum_angles(points: Floats, corners: Ints, out: Floats) -> None:
    for side in range(len(corners)):
        apex = row(points, corners[side])
        a, b = (
            minus(row(points, corners[next_side(side)]), apex),
            minus(row(points, corners[previous_side(side)]), apex),
        )
        normal = cross(a, b)
        out[corners[side]] += np.arctan2(np.sqrt(dot(normal, normal)), dot(a, b))
