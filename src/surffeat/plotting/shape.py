"""The geometry that is drawn, and how the camera sees it."""

from typing import Any, NamedTuple

import numpy as np

from surffeat._types import Bools, Floats, Ints
from surffeat.errors import SurfaceError
from surffeat.geometry.parts import label_parts
from surffeat.plotting.selection import Panel
from surffeat.surface import Query, Surface
from surffeat.surface.adjacency import Mesh
from surffeat.surface.triangles import face_normals

_CREASE = np.cos(np.radians(29))  # so that a 30-degree chamfer is sharp, and a circle of 13 sides round
_MOST_VIEWS = 12


class Shape(NamedTuple):
    """Its faces share a vertex only where the shading is smooth across them."""

    points: Floats
    faces: Ints | None
    rows: Ints  # the caller's, for each point


def drawn_vertices(surface: Surface) -> Bools:
    """Flag a mesh's vertices that are in a face, or a cloud's finite points."""
    if surface.faces is None:
        return np.asarray(np.isfinite(surface.vertices).all(axis=1))
    return np.bincount(surface.faces.ravel(), minlength=surface.n_vertices) > 0


def shape_of(surface: Surface, panels: list[Panel]) -> Shape:
    """The repaired mesh, cut along its creases, and along its seams if the values differ across them."""
    if surface.faces is None:
        rows = np.flatnonzero(drawn_vertices(surface))
        return Shape(surface.vertices[rows], None, rows)
    query, used = Query(surface), np.flatnonzero(surface.used)
    firsts = query.first_rows()[query.vertices[used]]
    shown = (np.where(panel.valid, panel.values, np.nan) for panel in panels)
    if not all(np.array_equal(values[used], values[firsts], equal_nan=True) for values in shown):
        query = Query(Surface(surface.vertices, surface.faces, weld=False))
    mesh = query.clean.mesh
    assert mesh is not None
    corners = _smooth_fans(query.clean.points, mesh)
    rows = np.empty(int(corners.max()) + 1, np.int64)
    rows[corners] = query.first_rows()[mesh.faces.ravel()]
    return Shape(surface.vertices[rows], corners.reshape(-1, 3), rows)


def _smooth_fans(points: Floats, mesh: Mesh) -> Ints:
    """Number the faces' corners, alike for those around a vertex that no crease parts."""
    normals, tails = face_normals(points, mesh.faces), mesh.faces.ravel()
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
    heads_of_mates = mesh.mates // 3 * 3 + (mesh.mates + 1) % 3
    cosines = np.einsum("fi,fsi->fs", normals, normals[mesh.mates.reshape(-1, 3) // 3]).ravel()
    smooth = np.flatnonzero((cosines > _CREASE) & (tails[heads_of_mates] == tails))
    return label_parts(len(tails), np.column_stack([smooth.astype(np.uint32), heads_of_mates[smooth]]))


def in_views(points: Floats, view: Any, up: str | None) -> list[Floats]:
    """For each view, coordinates to the right, upward and towards the viewer. The widest view spans -0.5 to 0.5."""
    if up not in (None, "x", "y", "z"):
        raise ValueError(f"up must be 'x', 'y' or 'z', not {up!r}")
    angles = np.atleast_2d(view)
    if angles.shape[1:] != (2,) or not 0 < len(angles) <= _MOST_VIEWS or not np.isfinite(angles).all():
        raise ValueError(f"view must be (azimuth, elevation) in degrees, or up to {_MOST_VIEWS} of them, not {view!r}")
    if not len(points):
        raise SurfaceError("there is nothing to draw: no point is finite")
    x, y, z = (np.ptp(axis) for axis in points.T)
    up = up or ("z" if y < 0.8 * min(x, z) else "y")
    views = [_camera(pair, up).T @ (points - points[0]).T for pair in np.radians(angles)]
    width = max(np.ptp(seen[:2], axis=1).max() for seen in views) or 1
    return [np.ascontiguousarray(seen.T - (seen.min(axis=1) + seen.max(axis=1)) / 2) / width for seen in views]


def _camera(angles: Floats, up: str) -> Floats:
    sideways, upward, forward = {"x": [2, 0, 1], "y": [0, 1, 2], "z": [0, 2, 1]}[up]
    (cos_a, cos_e), (sin_a, sin_e) = np.cos(angles), np.sin(angles)
    camera = np.empty((3, 3))
    camera[[sideways, upward, forward]] = [
        [cos_a, -sin_a * sin_e, sin_a * cos_e],
        [0, cos_e, sin_e],
        [-sin_a, -cos_a * sin_e, cos_a * cos_e],
    ]
    camera[forward] *= -1 if up == "z" else 1  # keeps the axes right-handed
    return camera
