"""Which way a cloud's parts face when the caller has not said: outward, into cavities, up, or towards the sensor."""

from typing import NamedTuple

import numpy as np

from surffeat._types import Bools, Floats, Ints
from surffeat.surface.adjacency import group_by

_UP = np.array([0.0001, 0.01, 1])  # a flat wall has no outside, so it faces +y, else +x
_LEVEL = 0.6  # the mean normal's z: a hemisphere has 0.5, and ground with slopes of 45 degrees 0.7
_CLOSED = 0.15  # the mean normal's length: a sphere with a hole of 40 degrees' radius has 0.12
_FARTHEST_SENSOR = 200  # in radii of the cloud


class Samples(NamedTuple):
    """Points with normals that agree within each part."""

    points: Floats
    normals: Floats
    areas: Floats
    part: Ints

    def means(self, values: Floats) -> Floats:
        """Each part's mean by area, of (n,) values or of each of their columns."""
        if values.ndim == 2:
            return np.column_stack([self.means(column) for column in values.T])
        return np.bincount(self.part, self.areas * values) / (np.bincount(self.part, self.areas) + 1e-300)


def faces_backward(samples: Samples) -> Bools:
    """Flag the parts to turn over, so that level sheets face up, cavities inward, and all others their convex side."""
    points, normals, areas, part = samples
    mean_normals = samples.means(normals)
    bulges = samples.means(np.einsum("ij,ij->i", normals, points)) - (mean_normals * samples.means(points)).sum(axis=1)
    is_flat = abs(bulges) < 1e-7 * np.sqrt(np.bincount(part, areas))
    is_level = abs(mean_normals[:, 2]) > _LEVEL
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
            is_cavity[inner] ^= np.median([abs(_solid_angles(samples, wall, p).sum()) for p in probes]) > 3 * np.pi
    return is_cavity


def _solid_angles(samples: Samples, rows: Ints | slice, eye: Floats) -> Floats:
    """Of each sample's area, positive if its back is seen."""
    rays = samples.points[rows] - eye
    ranges = np.sqrt(np.einsum("ij,ij->i", rays, rays)) + 1e-100
    return samples.areas[rows] * np.einsum("ij,ij->i", rays, samples.normals[rows]) / ranges**3


def could_be_scanned_from(sensor: Floats, samples: Samples, stands_for: Floats) -> bool:
    """A PCD file names a viewpoint, the origin, even if its points were never seen from there.

    `stands_for` is the number of points that each sample stands for.
    """
    centre = samples.points.mean(axis=0)
    if np.linalg.norm(sensor - centre) > _FARTHEST_SENSOR * np.linalg.norm(samples.points - centre, axis=1).max():
        return False
    rays = samples.points - sensor
    ranges = np.linalg.norm(rays, axis=1) + 1e-100
    # A scanner's points thin out with the square of the range.
    log_ranges, log_areas = np.log(ranges), np.log(samples.areas / stands_for + 1e-300)
    (spread, together), _ = np.cov(log_ranges, log_areas, aweights=stands_for, ddof=0)
    thins_out = spread > 0.1**2 and together > spread
    cosines = np.einsum("ij,ij->i", rays, samples.normals) / ranges
    fronts, backs = (np.bincount(samples.part, stands_for * (sign * cosines > 0.05)) for sign in (1, -1))
    mixed = np.minimum(fronts, backs).sum() / ((fronts + backs).sum() + 1e-300)
    if thins_out:
        return bool(mixed < 0.35)
    is_closed = np.linalg.norm(samples.means(samples.normals), axis=1) < _CLOSED
    return bool(mixed < 0.15 and np.average(is_closed[samples.part], weights=stands_for) < 0.5)
