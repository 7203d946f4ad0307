"""Taking the terraces out of marching cubes' mesh, without blurring the mask.

A mask says only that the surface passes between certain pairs of voxel centres. Within those bounds the vertices move
so as to even out the mean curvature, which shrinks no ball, tube or sheet. This is done over longer and longer lengths,
at each place for as long as the bounds can still be met. Lengths are in voxels. The constants were tuned for the
curvature of smooth organ-like shapes, at 10 to 40 voxels to a radius of curvature.
"""

from typing import Any, NamedTuple

import numpy as np

from surffeat._types import Bools, Floats, Ints
from surffeat.io.masks.filters import Filters, area_vectors, dots, geometry_of, unit
from surffeat.surface.adjacency import lowest_connected

_LENGTHS = np.array([1.0, 1.7, 2.9, 5.0])
_ROUNDS = 8  # of ADMM at each length
_PULL = 0.04  # towards a crossing's middle, as a variance: bounds much closer than its root count as a point
_LEAST_TOLERANCE, _MOST_TOLERANCE = 0.002, 0.03  # for the local mean of the excess over the bounds
_RELAXATIONS, _SLIDES, _POLISHES, _POLISHES_PER_SLACK = 24, 3, 16, 400
_STEEP, _SPREADS = 0.5, 16  # the cosine between a face's normal and its neighbourhood's; steps of Laplacian smoothing
_THIN, _THICK = 0.2, 0.5  # lengths of the local mean normal: about 0 on a thread, and 0.65 on a tube 3 voxels wide


class Crossings(NamedTuple):
    """Marching cubes' vertices, in a space where a voxel's volume is 1."""

    middles: Floats  # (n, 3) halfway between a voxel inside and one outside
    axes: Bools  # (n, 3) along which those two differ
    outward: Ints  # (n,) 1 if the second of them is outside, else -1; 0 for a vertex that is on no edge
    linear: Floats  # (3, 3) with a step along each axis in its columns
    voxel_shares: Floats  # (n,) they add up to the signed volume of the voxels inside each closed part


def without_terraces(crossings: Crossings, faces: Ints) -> Floats:
    """New positions for the vertices of the closed, outward mesh. Each part encloses the volume of its voxels."""
    points = crossings.middles
    mean = _neighbors_mean(faces, len(points))
    freedom = _freedom(points, faces, mean)
    for _ in range(_RELAXATIONS):  # to well-shaped triangles, which the cotangents need
        offsets = points - mean @ points
        points = points - freedom[:, None] / 2 * (offsets - mean @ offsets)
    slack, first_excess = _slack(points, faces, crossings), None
    for length in _LENGTHS * np.linalg.norm(crossings.linear, 2) ** 0.5:  # thick slices make wide terraces
        for _ in range(0 if first_excess is None else _SLIDES):  # or flattened steps would fold
            normals, offsets = unit(area_vectors(points, faces)), mean @ points - points
            points = points + freedom[:, None] / 2 * (offsets - dots(offsets, normals)[:, None] * normals)
        moves, excess, filters = _evened(points, faces, crossings, length, slack)
        if first_excess is None:
            first_excess, trust = excess, np.ones(len(points))
        else:
            tolerance = np.clip(_LEAST_TOLERANCE + 2 * filters.blurred(first_excess), _LEAST_TOLERANCE, _MOST_TOLERANCE)
            trust = filters.blurred(1 / (1 + (filters.blurred(excess) / tolerance) ** 4)).clip(0, 1) ** 2
        points = _unfolded(points + (freedom * trust)[:, None] * moves, faces, mean, freedom)
    points = _polished(points, faces, mean, freedom, _POLISHES + int(_POLISHES_PER_SLACK * slack))
    return _with_volumes(points, faces, crossings.voxel_shares)


def _neighbors_mean(faces: Ints, n: int) -> Any:
    from scipy.sparse import csr_array

    starts = faces.ravel()
    return csr_array((1 / np.bincount(starts)[starts], (starts, np.roll(faces, 1, axis=1).ravel())), (n, n))


def _freedom(points: Floats, faces: Ints, mean: Any) -> Floats:
    """1, falling to 0 on specks and threads, which have too few vertices to be smoothed and would collapse."""
    normals = unit(area_vectors(points, faces))
    for _ in range(4):
        normals = mean @ normals
    return np.interp(np.sqrt(dots(normals, normals)), [_THIN, _THICK], [0, 1])


def _slack(points: Floats, faces: Ints, crossings: Crossings) -> float:
    """How far to widen a ragged mask's bounds. It has crossings that face against the surface; a clean one has none."""
    slopes = unit(area_vectors(points, faces)) @ unit(crossings.linear.T).T
    return min(float(np.mean(crossings.outward * dots(slopes, crossings.axes) < -0.1)) ** 0.25, 0.4)


def _evened(
    points: Floats, faces: Ints, crossings: Crossings, length: float, slack: float
) -> tuple[Floats, Floats, Filters]:
    """Moves along the normals that remove ripples up to this length, and how far each passes its bounds."""
    normals, laplacian, areas = geometry = geometry_of(points, faces)
    filters = Filters(geometry, length)
    curvature = (dots(laplacian @ points, normals) / areas).astype(np.float32)
    middle = dots(crossings.middles - points, normals).astype(np.float32)
    play = (dots(np.abs(normals @ crossings.linear), crossings.axes) / 2 + slack).astype(np.float32)
    variance = _PULL + 3 * slack**2
    low, high, pull = middle - play, middle + play, variance / (1.5 * variance + play**2)
    heights, debt = np.zeros_like(middle), np.zeros_like(middle)
    for _ in range(_ROUNDS):
        wanted = heights + debt
        allowed = np.clip(wanted + pull * (middle - wanted), low, high)
        debt = wanted - allowed
        target = allowed - debt
        heights = target - filters.ripples(curvature + filters.operator @ target)
    excess = np.abs(heights - heights.clip(low, high))
    return heights.clip(low - 2, high + 2)[:, None] * normals, excess, filters


def _unfolded(points: Floats, faces: Ints, mean: Any, freedom: Floats) -> Floats:
    """Spread out faces that stand across a flat neighbourhood. Moves along the normals pinch a lone voxel's bump."""
    around = area_vectors(points, faces)
    for _ in range(4):
        around = mean @ around
    a, b, c = (points.take(corner, axis=0) for corner in faces.T)
    is_steep = dots(unit(np.cross(b - a, c - a)), unit(around[faces].sum(axis=1))) < _STEEP
    rows = np.flatnonzero(mean @ np.bincount(faces[is_steep].ravel(), minlength=len(points)))
    points, local_mean = points.copy(), mean[rows]
    for _ in range(_SPREADS):
        points[rows] += (freedom[rows, None] == 1) * (local_mean @ points - points[rows]) / 2
    return points


def _polished(points: Floats, faces: Ints, mean: Any, freedom: Floats, passes: int) -> Floats:
    """Remove the cotangents' own jitter: on a smooth surface, an edge is at right angles to its ends' mean normal."""
    normals, laplacian, _ = geometry_of(points, faces)
    step = 1 / (abs(laplacian).sum(axis=1)[:, None] + 1e-9)
    for _ in range(passes):
        normals = normals - freedom[:, None] * step * (laplacian @ (step * (laplacian @ normals)))
    normals = unit(normals)
    mean_normals = mean @ normals
    for _ in range(passes):
        own = dots(normals, points)
        gaps = (dots(normals, mean @ points) - own + mean @ own - dots(mean_normals, points)) / 2
        points = points + (0.7 * freedom * gaps)[:, None] * normals
    return points


def _with_volumes(points: Floats, faces: Ints, voxel_shares: Floats) -> Floats:
    """Offset each part to the volume of its voxels, by Newton's method. Marching cubes leaves one voxel a sixth."""
    part = lowest_connected(len(points), faces)
    normals = unit(area_vectors(points, faces))
    for _ in range(4):
        gradients = area_vectors(points, faces)
        missing = np.bincount(part, voxel_shares - dots(points, gradients) / 3)[part]
        rates = np.bincount(part, dots(gradients, normals))[part]
        points = points + np.clip(missing / np.maximum(rates, 1e-9), -0.25, 0.25)[:, None] * normals
    return points
