"""Which face a cloud's point belongs to, where its own neighbours straddle a sharp edge."""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, minus, row
from surffeat._types import Floats, Ints
from surffeat.geometry.ellipsoids import Ellipsoids
from surffeat.geometry.planes import Planes
from surffeat.geometry.vicinity import DOZEN, vicinity
from surffeat.surface.clean import Clean

_FLAT = 0.01  # the thickness below which a plane may be lent, and above which one may be borrowed
_CLEARLY_BETTER = 10  # in squared distances: more than chance gives among a dozen noisy fits


def sharpened(cloud: Clean, planes: Planes) -> tuple[Floats, Floats, Floats]:
    """The points without their noise, and the normal and thickness of each one's face. Missing normals are 0.

    A plane that blends two faces says little about the side of either, so it is traded for a flat one nearby that
    passes through the point.
    """
    (links, _, fits), n = vicinity(cloud), len(cloud.points)
    feet, normals, thickness = np.empty((n, 3)), np.empty((n, 3)), planes.thickness.copy()
    centres, sources = np.flatnonzero((thickness > _FLAT) & (planes.counts == DOZEN)), np.arange(n, dtype=np.uint32)
    for _ in range(4):  # the planes that are clear of an acute edge are several links away
        in_chunks(_adopt, len(centres), 32768, cloud.points, links, fits, centres, sources.copy(), sources)

    def fill(start: int, stop: int) -> None:
        rows = slice(start, stop)
        normals[rows] = np.where(np.isnan(planes.normals[rows]), 0, planes.normals[rows])
        feet[rows] = cloud.points[rows] + planes.heights[rows, None] * normals[rows]

    in_chunks(fill, n, 16384)
    borrowers = centres[sources[centres] != centres]
    lent = fits.normals[sources[borrowers]]
    normals[borrowers] = lent * np.sign(np.einsum("ij,ij->i", lent, normals[borrowers]))[:, None]
    feet[borrowers], thickness[borrowers] = cloud.points[borrowers], thickness[sources[borrowers]]
    return feet, normals, thickness


@kernel
def _adopt(
    start: int, stop: int, points: Floats, links: Ints, fits: Ellipsoids, centres: Ints, sources: Ints, out: Ints
) -> None:
    for i in range(start, stop):
        v = centres[i]
        least = (fits.variances[v, 2] + fits.heights[v] ** 2) / _CLEARLY_BETTER
        for j in range(DOZEN):
            w = sources[links[v, j]]
            off_plane = dot(minus(row(points, v), row(points, w)), row(fits.normals, w)) - fits.heights[w]
            misfit = fits.variances[w, 2] + off_plane * off_plane
            most, middle, thinnest = row(fits.variances, w)
            if misfit < least and thinnest < _FLAT * middle and middle > 0.1 * most:
                least, out[v] = misfit, w
