"""Which way a cloud's planes face: as the caller says, else towards a plausible sensor, else outward or up."""

import numpy as np

from surffeat._kernels.threads import in_chunks
from surffeat._types import Floats, Ints
from surffeat.geometry.agreement import agreeing_signs
from surffeat.geometry.creases import sharpened
from surffeat.geometry.outward import Samples, could_be_scanned_from, faces_backward
from surffeat.geometry.planes import Planes, sheet_planes
from surffeat.geometry.ribbons import without_edge_on_planes
from surffeat.geometry.vicinity import DOZEN, cloud_of, dozen_nearest, vicinity
from surffeat.surface.clean import Clean

_LEAN_OF_WALLS, _WIDEST_DOUBT = 0.08, 0.35  # cosines: 5 and 20 degrees from edge-on


def oriented_normals(cloud: Clean, given: Floats | None, facing: Floats | None, sensor: Floats | None) -> Floats:
    """The normals of a cloud without strays. The other arguments are the fields of `Clean` for its points."""
    planes = sheet_planes(cloud)
    if facing is not None and not _is_up(facing):
        planes = planes._replace(normals=without_edge_on_planes(cloud, planes.normals, planes.radii, facing))
    leanings, told = _what_is_told(planes, given, facing)
    if told.all():
        return planes.normals * told[:, None]
    feet, normals, thickness = sharpened(cloud, planes)
    links, reaches, rates = _links_across_supports(cloud, planes, feet)
    signs, part = agreeing_signs(feet, normals, links, thickness, reaches, told)
    samples = Samples(feet, normals, signs, np.pi / DOZEN * reaches**2 * rates, part)
    if facing is None and sensor is not None and could_be_scanned_from(sensor, samples):
        rays = sensor - cloud.points
        return oriented_normals(cloud, given, rays / (np.linalg.norm(rays, axis=1, keepdims=True) + 1e-300), None)
    is_backward = faces_backward(samples)
    if facing is not None:
        leaning = samples.means(signs * leanings)
        is_backward = np.where(abs(leaning) > 0.01, leaning < 0, is_backward)
    is_backward[part[told != 0]] = False
    signs[is_backward[part]] *= -1
    normals = np.multiply(planes.normals, signs[:, None], out=normals)
    if facing is not None:
        # What was seen cannot face away. If that is within the fit's error, the least tilt mends it, not a flip.
        away = np.flatnonzero((signs * leanings < 0) & (abs(leanings) < _doubts(planes)))
        tilted = normals[away] - (signs * leanings - 1e-5)[away, None] * facing[away]
        normals[away] = tilted / np.linalg.norm(tilted, axis=1, keepdims=True)
    return normals


def _what_is_told(planes: Planes, given: Floats | None, facing: Floats | None) -> tuple[Floats, Floats]:
    """Each plane's cosine with the way that it should face, and its sign where that leaves no doubt, or else 0."""
    leanings, told = np.zeros((2, len(planes.normals)))
    if facing is not None:
        leanings = np.nan_to_num(np.einsum("ij,ij->i", planes.normals, facing))
        # Up says nothing about a wall, even one that leans a little.
        told = np.sign(leanings) * (abs(leanings) > _doubts(planes) + _LEAN_OF_WALLS * _is_up(facing))
    if given is not None:
        cosines = np.einsum("ij,ij->i", planes.normals, given)
        told = np.where(np.isnan(cosines), told, np.sign(cosines))
    return leanings, told


def _is_up(facing: Floats) -> bool:
    return bool((facing == facing[0]).all())


def _doubts(planes: Planes) -> Floats:
    """How far off a normal's cosine with any direction may be: four standard errors."""
    return np.minimum(4 * np.sqrt(planes.variances), _WIDEST_DOUBT)


def _links_across_supports(cloud: Clean, planes: Planes, feet: Floats) -> tuple[Ints, Floats, Floats]:
    """A dozen links for each point, their reach, and the share of the points there that links lead to.

    Where it takes more than a dozen neighbours to see the surface, links lead to the nearest of a thinned cloud, and so
    pass over the noise and the gaps between scan lines.
    """
    (links, reaches, _), rates = vicinity(cloud), np.minimum(DOZEN / planes.counts, 1)
    widened = np.flatnonzero(rates < 1)
    if len(widened):
        chosen = np.flatnonzero(np.diff(np.ceil(np.cumsum(rates)), prepend=0))  # evenly: points are numbered by place
        thinned, links, reaches = cloud_of(feet.take(chosen, axis=0)), links.copy(), reaches.copy()

        def relink(start: int, stop: int) -> None:
            rows = widened[start:stop]
            found, reaches[rows], _ = dozen_nearest(thinned, feet[rows])
            links[rows] = chosen[found]

        in_chunks(relink, len(widened), 4096)
    return links, reaches, rates
