"""Unit vertex normals: the caller's, the faces', or estimated from a cloud."""

import numpy as np

from surffeat._remembered import remembered
from surffeat._types import Floats, Ints
from surffeat.geometry.ellipsoids import distinct, ellipsoids_within
from surffeat.geometry.faces import normals_and_areas
from surffeat.geometry.sheet import sheet_of, without_strays
from surffeat.geometry.sides import oriented_normals
from surffeat.surface.clean import Clean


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
    """(k, 3) at these vertices, the normal of the plane through the points within `radius`, on the default's side."""
    wanted, normals = distinct(vertices), np.full(clean.points.shape, np.nan)
    fits = ellipsoids_within(without_strays(clean), clean.points.take(wanted, axis=0), np.full(len(wanted), radius))
    cosines = np.einsum("ij,ij->i", fits.normals, vertex_normals(clean).take(wanted, axis=0))
    is_valid = (fits.counts >= 3) & (fits.breadth() > 1e-10) & ~np.isnan(cosines)
    normals[wanted] = fits.normals * np.where(is_valid, np.copysign(1, cosines), np.nan)[:, None]
    return normals


def _cloud_normals(clean: Clean) -> Floats:
    sheet = sheet_of(clean)
    if not len(sheet.vertices):
        return np.full(clean.points.shape, np.nan)
    given, facing = (None if rows is None else rows[sheet.vertices] for rows in (clean.given_normals, clean.facing))
    return sheet.spread(oriented_normals(sheet.cloud, given, facing, clean.sensor))
