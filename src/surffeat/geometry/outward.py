"""Which way a cloud's parts face when the caller has not said: outward, into cavities, up, or towards the sensor."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.vectors import dot, plus, row, scaled, set_row
from surffeat._types import Bools, Floats, Ints
from surffeat.surface.adjacency import group_by

_UP = np.array([0.0001, 0.01, 1])  # a flat wall has no outside, so it faces +y, else +x
_LEVEL = 0.6  # the mean normal's z: a hemisphere has 0.5, and ground with slopes of 45 degrees 0.7
_CLOSED = 0.15  # the mean normal's length: a sphere with a hole of 40 degrees' radius has 0.12
_FARTHEST_SENSOR = 200  # in radii of the cloud


class Samples(NamedTuple):
    """Points whose normals, times their signs, agree within each part."""

    points: Floats
    normals: Floats
    signs: Floats
    areas: Floats
    part: Ints

    def means(self, values: Floats) -> Floats:
        """Each part's mean by area."""
        return np.bincount(self.part, self.areas * values) / (np.bincount(self.part, self.areas) + 1e-300)


def _shapes_of_parts(samples: Samples) -> tuple[Floats, Floats, Floats]:
    """Each part's area, its mean normal, and how far it lies in front of its centroid on average."""
    n_parts = int(samples.part.max()) + 1
    areas, normals, points, heights = sums = (
        np.zeros(n_parts),
        np.zeros((n_parts, 3)),
        np.zeros((n_parts, 3)),
        np.zeros(n_parts),
    )
    _sum_by_part(samples, *sums)
    normals, points = normals / (areas[:, None] + 1e-300), points / (areas[:, None] + 1e-300)
    return areas, normals, heights / (areas + 1e-300) - (normals * points).sum(axis=1)


def faces_backward(samples: Samples) -> Bools:
    """Flag the parts to turn over, so that level sheets face up, cavities inward, and all others their convex side."""
    areas, mean_normals, bulges = _shapes_of_parts(samples)
    is_flat, is_level = abs(bulges) <= 1e-7 * np.sqrt(areas), abs(mean_normals[:, 2]) > _LEVEL
    is_inward = np.where(is_flat | is_level, mean_normals @ _UP, bulges) < 0
    return is_inward ^ _are_cavities(samples, (np.linalg.norm(mean_normals, axis=1) < _CLOSED) & ~is_flat)


def _are_cavities(samples: Samples, is_closed: Bools) -> Bools:
    """Flag the closed parts that lie within an odd number of others."""
    is_cavity, closed = np.zeros(len(is_closed), bool), np.flatnonzero(is_closed)
    if len(closed) < 2:
        return is_cavity
    offsets, by_part = group_by(samples.part, len(is_closed))
    starts, ordered = offsets[:-1].astype(np.intp), samples.points[by_part]
    low, high = np.minimum.reduceat(ordered, starts)[closed], np.maximum.reduceat(ordered, starts)[closed]
    for body, body_low, body_high in zip(closed, low, high, strict=True):
        wall = by_part[offsets[body] : offsets[body + 1]]
        for inner in closed[((low > body_low) & (high < body_high)).all(axis=1)]:
            probes = ordered[np.linspace(offsets[inner], offsets[inner + 1] - 1, 5).astype(int)]
            is_cavity[inner] ^= np.median([abs(_solid_angle(samples, wall, p)) for p in probes]) > 3 * np.pi
    return is_cavity


def _solid_angle(samples: Samples, rows: Ints, eye: Floats) -> float:
    """4 pi, of either sign, if those samples enclose the eye."""
    rays = samples.points[rows] - eye
    ranges, heights = np.linalg.norm(rays, axis=1) + 1e-100, np.einsum("ij,ij->i", rays, samples.normals[rows])
    return float(np.sum(samples.areas[rows] * samples.signs[rows] * heights / ranges**3))


def could_be_scanned_from(sensor: Floats, samples: Samples) -> bool:
    """A PCD file names a viewpoint, the origin, even if its points were never seen from there."""
    centre = samples.points.mean(axis=0)
    if np.linalg.norm(sensor - centre) > _FARTHEST_SENSOR * np.linalg.norm(samples.points - centre, axis=1).max():
        return False
    rays = samples.points - sensor
    ranges = np.linalg.norm(rays, axis=1) + 1e-100
    cosines = samples.signs * np.einsum("ij,ij->i", rays, samples.normals) / ranges
    fronts, backs = (np.bincount(samples.part, sign * cosines > 0.05) for sign in (1, -1))
    contrary = np.minimum(fronts, backs).sum() / ((fronts + backs).sum() + 1e-300)  # a scan shows one side of each part
    # A scanner's points thin out with the square of the range. That tells even a closed room from a closed shape.
    (spread, together), _ = np.cov(np.log(ranges), np.log(samples.areas + 1e-300))
    if spread > 0.1**2 and together > spread:
        return bool(contrary < 0.35)  # clutter is often oriented wrongly
    is_closed = np.linalg.norm(_shapes_of_parts(samples)[1], axis=1) < _CLOSED
    return bool(contrary < 0.15 and is_closed[samples.part].mean() < 0.5)


@kernel
def _sum_by_part(samples: Samples, areas: Floats, normals: Floats, points: Floats, heights: Floats) -> None:
    for v in range(len(samples.part)):
        part, area, point = samples.part[v], samples.areas[v], row(samples.points, v)
        normal = scaled(row(samples.normals, v), area * samples.signs[v])
        set_row(normals, part, plus(row(normals, part), normal))
        set_row(points, part, plus(row(points, part), scaled(point, area)))
        areas[part], heights[part] = areas[part] + area, heights[part] + dot(normal, point)
