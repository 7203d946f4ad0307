"""A z-buffer: which vertices each pixel shows, and how brightly it is lit."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.vectors import face_normal, triple
from surffeat._types import Bools, Floats, Ints
from surffeat.plotting.shape import Shape
from surffeat.surface.triangles import face_normals

_LIGHT = np.array([-0.3, 0.3, 0.905])  # in the default view, a box's three faces differ clearly
_SPACING_SAMPLE = 20_000


class Pixels(NamedTuple):
    """The m pixels that the surface covers, each a blend of k vertices: 3 on a mesh and 1 on a cloud."""

    covered: Bools  # (height, width), from the bottom row up
    vertices: Ints  # (m, k) the caller's rows
    weights: Floats  # (m, k)
    brightness: Floats  # (m,) from 0 to 1


def render(shape: Shape, seen: Floats, size: int) -> Pixels:
    """Project the shape orthographically onto a square of `size` pixels. `seen` is what `in_views` gives."""
    points = seen * (0.9 * size) + (size - 1) / 2
    depth, item = np.full((size, size), -np.inf), np.full((size, size), -1)
    if shape.faces is None:
        radius = _point_radius(points, size)
        _draw_balls(points, radius, depth, item)
        covered = item >= 0
        vertices = shape.rows[item[covered], None]
        return Pixels(covered, vertices, np.ones(vertices.shape), _lit_by_depth(depth, covered, radius))
    weights = np.empty((size, size, 3), np.float32)
    _draw_triangles(points, shape.faces, depth, item, weights)
    covered = item >= 0
    normals, shown, weights = face_normals(points, shape.faces), item[covered], weights[covered]
    at_vertices = np.column_stack([np.bincount(shape.faces.ravel(), np.repeat(part, 3)) for part in normals.T])
    at_vertices /= np.linalg.norm(at_vertices, axis=1, keepdims=True) + 1e-300
    blended = sum(weights[:, i, None] * at_vertices[shape.faces[shown, i]] for i in range(3))
    towards_viewer = blended * np.sign(normals[shown, 2:])
    return Pixels(covered, shape.rows[shape.faces][shown], weights, _lit(towards_viewer))


def _point_radius(points: Floats, size: int) -> float:
    """Wide enough to close the gaps between points, so that the far side stays hidden."""
    from scipy.spatial import KDTree

    sample = points[np.random.default_rng(0).permutation(len(points))[:_SPACING_SAMPLE]]
    spacing = np.median(KDTree(sample).query(sample[:1000], [7])[0]) * (len(sample) / len(points)) ** 0.5
    return float(np.clip(spacing, 1, 0.05 * size))


def _lit(normals: Floats) -> Floats:
    """Diffuse lighting, with enough ambient light that a colour can still be read in the shade."""
    cosines = np.einsum("ij,j->i", normals, _LIGHT) / (np.linalg.norm(normals, axis=1) + 1e-300)
    return 0.45 + 0.55 * cosines.clip(0, 1)


def _lit_by_depth(depth: Floats, covered: Bools, radius: float) -> Floats:
    from scipy.ndimage import gaussian_filter

    blurred, coverage = (gaussian_filter(image, radius) for image in (np.where(covered, depth, 0), 1.0 * covered))
    slope_y, slope_x = (slope[covered] for slope in np.gradient(blurred / (coverage + 1e-300)))
    return _lit(np.column_stack([-slope_x, -slope_y, np.ones(len(slope_x))]))


@kernel
def _draw_triangles(points: Floats, faces: Ints, depth: Floats, item: Ints, weights: Floats) -> None:
    """Write each pixel's nearest face and barycentric coordinates. All points lie inside the image."""
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, bx, by, cx, cy = points[a, 0], points[a, 1], points[b, 0], points[b, 1], points[c, 0], points[c, 1]
        area = face_normal(points, triple(faces, face))[2]  # twice the signed area in the image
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
