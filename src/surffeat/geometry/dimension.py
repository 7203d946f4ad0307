"""Whether points form a curve, a surface or a volume, from a few pilots' ever wider neighbourhoods."""

from collections.abc import Iterator

import numpy as np

from surffeat._types import Ints
from surffeat.geometry.ellipsoids import Ellipsoids, ellipsoids_of
from surffeat.geometry.vicinity import DOZEN, region
from surffeat.neighborhoods.nearest import nearest
from surffeat.surface.clean import Clean

_PILOTS = 128
_COUNTS = DOZEN * 4 ** np.arange(6)
_CURVE_BREADTH = 0.1
_VOLUME_THICKNESS = 0.45  # a filled volume has 0.52 with a dozen points, and more with more


def is_curve(clean: Clean) -> bool:
    """Scan lines are not one: wide enough neighbourhoods span several. A dozen points are too few to tell."""
    n = len(clean.points)
    if n <= DOZEN or np.mean(region(clean).breadth < 2 * _CURVE_BREADTH) <= 0.5:
        return False
    widening = _ever_wider(clean, np.arange(n), n / 4)
    return all(np.median(fits.breadth() * (1 - fits.thickness())) < _CURVE_BREADTH for fits in widening)


def shows_surface(clean: Clean, members: Ints) -> bool:
    """Whether points that fill space at close range are flat from further off, as a noisy surface is."""
    widening = _ever_wider(clean, members, len(members) / 8)
    return any(np.median(fits.thickness()) < _VOLUME_THICKNESS and np.median(fits.breadth()) > 0.3 for fits in widening)


def _ever_wider(clean: Clean, members: Ints, most_neighbors: float) -> Iterator[Ellipsoids]:
    pilots = members[:: len(members) // _PILOTS if len(members) > 8 * _PILOTS else 1]
    for count in _COUNTS[max(most_neighbors, DOZEN) >= _COUNTS]:
        yield ellipsoids_of(clean.points, pilots, nearest(clean, pilots, int(count))[0])
