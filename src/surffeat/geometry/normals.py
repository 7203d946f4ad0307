"""Unit vertex normals: the caller's, the faces', or estimated from a cloud."""

import numpy as np

from surffeat._remembered import remembered
from surffeat._types import Floats, Ints
from surffeat.geometry.agreement import agreeing_signs
from surffeat.geometry.creases import best_planes
from surffeat.geometry.ellipsoids import ellipsoids_within
from surffeat.geometry.faces import normals_and_areas
from surffeat.geometry.outward import Samples, could_be_scanned_from, faces_backward
from surffeat.geometry.planes import Planes, sheet_planes
from surffeat.geometry.strays import sheet_of, without_strays
from surffeat.geometry.vicinity import DOZEN, cloud_of, vicinity
from surffeat.neighborhoods.nearest import nearest_to, owners
from surffeat.surface.clean import Clean

_LEAN_OF_WALLS, _WIDEST_DOUBT = 0.08, 0.35  # cosines: 5 and 20 degrees from edge-on


@remembered
def vertex_normals(clean: Clean) -> Floats:
    """(k, 3) the caller's normals where they are usable, else computed ones. NaN where there is none."""
    given = clean.given_normals
    if given is not None and not np.isnan(given).any():
        return given
    computed = _cloud_normals(clean) if clean.mesh is None else normals_and_areas(clean)[0]
    return computed if given is None else np.where(np.isnan(given), computed, given)


def geometric_normals(clean: Clean) -> Floats:
    """The normals for fits and frames: on a mesh, always those of its faces."""
    return vertex_normals(clean) if clean.mesh is None else normals_and_areas(clean)[0]


def normals_within(clean: Clean, vertices: Ints, radius: float) -> Floats:
    """At these points of a cloud, the normal of the plane through those within `radius`, on the default one's side."""
    usual = vertex_normals(clean)[vertices]
    fits = ellipsoids_within(without_strays(clean), clean.points[vertices], np.full(len(vertices), radius))
    cosines = np.einsum("ij,ij->i", fits.normals, usual)
    is_valid = (fits.counts >= 3) & (fits.breadth() > 1e-10) & ~np.isnan(cosines)
    return fits.normals * np.where(is_valid, np.copysign(1, cosines), np.nan)[:, None]


def _cloud_normals(clean: Clean) -> Floats:
    sheet = sheet_of(clean)
    if not len(sheet.vertices):
        return np.full(clean.points.shape, np.nan)
    planes = sheet_planes(sheet.cloud)
    given, facing = (None if rows is None else rows[sheet.vertices] for rows in (clean.given_normals, clean.facing))
    return sheet.spread(_oriented(sheet.cloud, planes, given, facing, clean.sensor))


def _oriented(
    cloud: Clean, planes: Planes, given: Floats | None, facing: Floats | None, sensor: Floats | None
) -> Floats:
    """The planes' normals with their signs. Those are decided on samples, a dozen to each support."""
    n, has_normal = len(cloud.points), ~np.isnan(planes.normals[:, 0])
    leanings, told = _what_is_told(planes, given, facing)
    if (told[has_normal] != 0).all():
        return planes.normals * told[:, None]
    rates = np.minimum(DOZEN / planes.counts, 1) * has_normal
    chosen = np.flatnonzero(np.diff(np.ceil(np.cumsum(rates)), prepend=0))
    is_everyone = len(chosen) == n
    rows = slice(None) if is_everyone else chosen
    feet = cloud.points + planes.heights[:, None] * planes.normals
    sampled = cloud if is_everyone else cloud_of(feet[rows])
    links, reaches, _ = vicinity(sampled)

    is_fixed, first_signs = told[rows] != 0, np.where(told[rows] < 0, -1.0, 1.0)
    sources = best_planes(cloud, np.flatnonzero((planes.thickness > 0.01) & (planes.counts == DOZEN) & (told == 0)))
    borrowers = np.flatnonzero(sources != np.arange(n))
    sharp, thickness = planes.normals.copy(), planes.thickness.copy()
    lent = vicinity(cloud).ellipsoids.normals[sources[borrowers]]
    sharp[borrowers] = lent * np.copysign(1, np.einsum("ij,ij->i", lent, sharp[borrowers]))[:, None]
    thickness[borrowers] = thickness[sources[borrowers]]
    feet[borrowers] = cloud.points[borrowers]
    normals = sharp[rows] * first_signs[:, None]
    reach = float(np.median(reaches[:: len(reaches) // 4096 + 1]))
    signs, part = agreeing_signs(feet[rows], normals, links, thickness[rows], reach, is_fixed)
    normals *= signs[:, None]
    signs = signs * first_signs
    samples = Samples(feet[rows], normals, np.pi / DOZEN * reaches**2, part)
    if facing is None and sensor is not None and could_be_scanned_from(sensor, samples, 1 / rates[rows]):
        rays = sensor - cloud.points
        return _oriented(cloud, planes, given, rays / (np.linalg.norm(rays, axis=1, keepdims=True) + 1e-300), None)
    is_backward = faces_backward(samples)
    if leanings.any():
        leaning = samples.means(signs * leanings[rows])
        is_backward = np.where(abs(leaning) > 0.01, leaning < 0, is_backward)
    is_backward[part[is_fixed]] = False
    told[rows] = np.where(is_fixed, told[rows], np.where(is_backward[part], -signs, signs))

    followers = np.flatnonzero((told == 0) & has_normal)
    if len(followers):
        leaders = nearest_to(sampled, feet[followers], 4)[0]
        follower, leader = owners(leaders), chosen[leaders.indices]
        cosines = np.einsum("ij,ij->i", planes.normals[followers[follower]], planes.normals[leader]) * told[leader]
        told[followers] = np.copysign(1, np.bincount(follower, cosines, len(followers)))
    normals = planes.normals * told[:, None]
    if facing is not None:
        # What was seen cannot face away. If that is within the fit's error, the least tilt mends it, not a flip.
        away = np.flatnonzero((told * leanings < 0) & (abs(leanings) < _doubts(planes)))
        tilted = normals[away] - (told * leanings - 1e-5)[away, None] * facing[away]
        normals[away] = tilted / np.linalg.norm(tilted, axis=1, keepdims=True)
    return normals


def _doubts(planes: Planes) -> Floats:
    """How far off a normal's cosine with any direction may be: four standard errors."""
    return np.minimum(4 * np.sqrt(planes.variances), _WIDEST_DOUBT)


def _what_is_told(planes: Planes, given: Floats | None, facing: Floats | None) -> tuple[Floats, Floats]:
    """Each plane's cosine with the way that it should face, and its sign where that leaves no doubt, or else 0."""
    leanings, told = np.zeros((2, len(planes.normals)))
    if facing is not None:
        leanings = np.nan_to_num(np.einsum("ij,ij->i", planes.normals, facing))
        is_up = (facing == facing[0]).all()  # which says nothing about a wall, even one that leans a little
        told = np.sign(leanings) * (abs(leanings) > _doubts(planes) + _LEAN_OF_WALLS * is_up)
    if given is not None:
        cosines = np.einsum("ij,ij->i", planes.normals, given)
        told = np.where(np.isnan(cosines), told, np.sign(cosines))
    return leanings, told
