"""A z-buffer: which vertices each pixel shows, and how brightly it is lit."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.vectors import face_normal, triple
from surffeat._types import Bools, Floats, Ints
from surffeat.errors import SurfaceError
from surffeat.surface import Surface

_LIGHT = np.array([-0.35, 0.45, 0.82])
_SPACING_SAMPLE = 20_000


class Pixels(NamedTuple):
    """The m pixels that the surface covers, each a blend of k vertices: 3 on a mesh and 1 on a cloud."""

    covered: Bools  # (height, width), from the bottom row up
    vertices: Ints  # (m, k)
    weights: Floats  # (m, k)
    brightness: Floats  # (m,) from 0 to 1


def drawn_vertices(surface: Surface) -> Bools:
    """Flag a mesh's vertices that are in a face, or a cloud's finite points."""
    if surface.faces is None:
        return np.asarray(np.isfinite(surface.vertices).all(axis=1))
    return np.bincount(surface.faces.ravel(), minlength=surface.n_vertices) > 0


def render(surface: Surface, drawn: Bools, view: tuple[float, float], up: str | None, size: int) -> Pixels:
    """Project the surface orthographically onto a square of `size` pixels."""
    points = np.zeros((surface.n_vertices, 3))
    points[drawn] = _in_pixels(surface.vertices[drawn], view, up, size)
    depth, item = np.full((size, size), -np.inf), np.full((size, size), -1)
    if surface.faces is None:
        radius = _point_radius(points[drawn], size)
        _draw_balls(points[drawn], radius, depth, item)
        covered = item >= 0
        vertices = np.flatnonzero(drawn)[item[covered], None]
        return Pixels(covered, vertices, np.ones(vertices.shape), _lit_by_depth(depth, covered, radius))
    weights, normals = np.empty((size, size, 3)), np.empty((size, size, 3))
    _draw_triangles(points, surface.faces, depth, item, weights, normals)
    covered = item >= 0
    return Pixels(covered, surface.faces[item[covered]], weights[covered], _lit(normals[covered]))


def _in_pixels(points: Floats, view: tuple[float, float], up: str | None, size: int) -> Floats:
    """Coordinates to the right, upward and towards the viewer."""
    if up not in (None, "x", "y", "z"):
        raise ValueError(f"up must be 'x', 'y' or 'z', not {up!r}")
    if np.shape(view) != (2,) or not np.isfinite(view).all():
        raise ValueError(f"view must be (azimuth, elevation) in degrees, not {view!r}")
    if not len(points):
        raise SurfaceError("there is nothing to draw: no point is finite")
    x, y, z = (np.ptp(axis) for axis in points.T)
    up = up or ("z" if y < 0.8 * min(x, z) else "y")
    sideways, upward, forward = np.array({"x": [2, 0, 1], "y": [0, 1, 2], "z": [0, 2, 1]}[up])
    (cos_a, cos_e), (sin_a, sin_e) = np.cos(np.radians(view)), np.sin(np.radians(view))
    camera = np.empty((3, 3))
    camera[[sideways, upward, forward]] = [
        [cos_a, -sin_a * sin_e, sin_a * cos_e],
        [0, cos_e, sin_e],
        [-sin_a, -cos_a * sin_e, cos_a * cos_e],
    ]
    camera[forward] *= -1 if up == "z" else 1  # keeps the axes right-handed
    seen = camera.T @ (points - points[0]).T
    low, high = seen.min(axis=1), seen.max(axis=1)
    return (seen.T - (low + high) / 2) / ((high - low)[:2].max() or 1) * (0.9 * size) + (size - 1) / 2


def _point_radius(points: Floats, size: int) -> float:
    """Wide enough to close the gaps between points, so that the far side stays hidden."""
    from scipy.spatial import KDTree

    sample = points[np.random.default_rng(0).permutation(len(points))[:_SPACING_SAMPLE]]
    spacing = np.median(KDTree(sample).query(sample[:1000], [7])[0]) * (len(sample) / len(points)) ** 0.5
    return float(np.clip(spacing, 1, 0.05 * size))


def _lit(normals: Floats) -> Floats:
    """Diffuse lighting, the same on both sides of a face, so that the faces' winding does not matter."""
    return 0.5 + 0.5 * np.abs(normals @ _LIGHT) / (np.linalg.norm(normals, axis=1) + 1e-300)


def _lit_by_depth(depth: Floats, covered: Bools, radius: float) -> Floats:
    from scipy.ndimage import gaussian_filter

    blurred, coverage = (gaussian_filter(image, radius) for image in (np.where(covered, depth, 0), 1.0 * covered))
    slope_y, slope_x = (slope[covered] for slope in np.gradient(blurred / (coverage + 1e-300)))
    return _lit(np.column_stack([-slope_x, -slope_y, np.ones(len(slope_x))]))


@kernel
def _draw_triangles(points: Floats, faces: Ints, depth: Floats, item: Ints, weights: Floats, normals: Floats) -> None:
    """Write each pixel's nearest face, barycentric coordinates and normal. All points lie inside the image."""
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, bx, by, cx, cy = points[a, 0], points[a, 1], points[b, 0], points[b, 1], points[c, 0], points[c, 1]
        normal = face_normal(points, triple(faces, face))
        area = normal[2]  # twice the signed area in the image
        if abs(area) < 1e-9:
            continue
        for y in range(int(np.ceil(min(ay, by, cy))), int(max(ay, by, cy)) + 1):
            for x in range(int(np.ceil(min(ax, bx, cx))), int(max(ax, bx, cx)) + 1):
                u = ((bx - x) * (cy - y) - (by - y) * (cx - x)) / area
                v = ((cx - x) * (ay - y) - (cy - y) * (ax - x)) / area
                w = 1 - u - v
                z = u * points[a, 2] + v * points[b, 2] + w * points[c, 2]
                if min(u, v, w) > -1e-9 and z > depth[y, x]:
                    depth[y, x], item[y, x] = z, face
                    weights[y, x, 0], weights[y, x, 1], weights[y, x, 2] = u, v, w
                    normals[y, x, 0], normals[y, x, 1], normals[y, x, 2] = normal


@kernel
def _draw_balls(points: Floats, radius: float, depth: Floats, item: Ints) -> None:
    """Write each pixel's nearest point, drawn as a ball."""
    for point in range(len(points)):
        px, py = points[point, 0], points[point, 1]
        for y in range(max(int(py - radius), 0), min(int(py + radius) + 1, len(depth))):
            for x in range(max(int(px - radius), 0), min(int(px + radius) + 1, len(depth))):
                bulge = radius * radius - (x - px) * (x - px) - (y - py) * (y - py)
                if bulge >= 0 and points[point, 2] + np.sqrt(bulge) > depth[y, x]:
                    depth[y, x], item[y, x] = points[point, 2] + np.sqrt(bulge), point
