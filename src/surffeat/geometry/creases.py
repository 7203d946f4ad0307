"""Which face a cloud's point belongs to, where its own neighbours straddle a sharp edge."""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, minus, row
from surffeat._types import Floats, Ints
from surffeat.geometry.ellipsoids import Ellipsoids
from surffeat.geometry.vicinity import DOZEN, vicinity
from surffeat.surface.clean import Clean

FLAT = 0.01  # the thickness below which a plane may be lent, and above which one may be borrowed
_CLEARLY_BETTER = 10  # in squared distances: more than chance gives among a dozen noisy fits


def best_planes(cloud: Clean, centres: Ints) -> Ints:
    """For each point, the one whose plane it takes: itself or, for the centres, one nearby that fits clearly better."""
    (links, _, fits), sources = vicinity(cloud), np.arange(len(cloud.points), dtype=np.uint32)
    for _ in range(4):  # the planes that are clear of an acute edge are several links away
        in_chunks(_adopt, len(centres), 32768, cloud.points, links, fits, centres, sources.copy(), sources)
    return sources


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
            if (
                misfit < least
                and fits.variances[w, 2] < FLAT * fits.variances[w, 1] > 0.1 * FLAT * fits.variances[w, 0]
            ):
                least, out[v] = misfit, w
