"""Scan lines that look like surfaces.

A scanner's noise lies along its rays, so it spreads a scan line into a flat ribbon at an angle to the real surface.
Ribs and steps stand at an angle too, but their normals average out to the surface's. Those of ribbons all lean one way.
"""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.lanes import peek, repeat8, where
from surffeat._kernels.linalg import add_outer_product, bilinear_form, major_and_minor_axes
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, minus, row, scaled
from surffeat._types import Floats, Ints
from surffeat.geometry.ellipsoids import chunk_size, ellipsoids_within, totals
from surffeat.geometry.vicinity import DOZEN, region, vicinity
from surffeat.neighborhoods.balls import BoxTree, in_eights, leaves_near, tree_of, vectors_of
from surffeat.surface.clean import Clean

_PROBES = (4, 8, 16, 32, 64)  # in reaches
_PILOT_STRIDE = 64
_NARROW = 0.42  # breadth: a dozen random points on a plane have 0.55
_SHARE_BY_CHANCE, _MOST_BY_CHANCE = 0.02, 300  # folds of clean shapes pass for ribbons at up to 1% of their points
_SHARE_IN_A_SCAN = 0.05  # of ribbon points, above which a lone leaning plane is more likely one too than a rib
_EDGE_ON = 0.015  # a cosine. In two real scans, 10 and 40 times as many planes lie below 0.01 as just above
_TILT = 0.12  # a squared sine, of 20 degrees. A flight of stairs reaches 0.07


def ribbon_radii(cloud: Clean) -> Floats:
    """For the points of ribbons, the least radius at which the real surface shows. 0 for all others."""
    around, n = region(cloud), len(cloud.points)
    may_be, radii = around.thickness < 0.3, np.zeros(n)
    # A dense ribbon is as broad as any surface. Points are numbered by place, so a few pilots find where those are.
    pilots = np.arange(0, n, _PILOT_STRIDE)
    is_hit = np.zeros(len(pilots) + 2, bool)
    is_hit[1:-1][may_be[pilots]] = _probe(cloud, pilots[may_be[pilots]])[0] > 0
    is_near_hit = np.repeat(is_hit[:-2] | is_hit[1:-1] | is_hit[2:], _PILOT_STRIDE)[:n]
    suspects = np.flatnonzero(may_be & (is_near_hit | (around.breadth < _NARROW)))
    sure, likely = _probe(cloud, suspects)
    if np.count_nonzero(sure) < min(_SHARE_BY_CHANCE * n, _MOST_BY_CHANCE):
        return radii  # which of these the pilots find depends on the pose
    if np.count_nonzero(sure) > _SHARE_IN_A_SCAN * n:
        # One scanner's ribbons are about equally wide.
        widths = np.sqrt(vicinity(cloud).ellipsoids.variances[suspects, 1])
        sure = np.where(sure > 0, sure, likely) * (widths < 3 * np.median(widths[sure > 0]))
    radii[suspects] = sure
    return radii


def without_edge_on_planes(cloud: Clean, normals: Floats, radii: Floats, rays: Floats) -> Floats:
    """Refit more widely the planes that hold their own ray to the sensor: those are ribbons, for it cannot see one.

    A silhouette is edge-on too, but then as many planes are nearly so, and all stay as they are.
    """
    cosines = abs(np.einsum("ij,ij->i", normals, rays))
    pending = np.flatnonzero((cosines < _EDGE_ON) & rays.any(axis=1))
    if len(pending) <= 4 * np.count_nonzero((cosines >= _EDGE_ON) & (cosines < 2 * _EDGE_ON)) + DOZEN:
        return normals
    normals = normals.copy()
    for factor in 1.5 * 1.4 ** np.arange(11):
        fits = ellipsoids_within(cloud, cloud.points[pending], factor * radii[pending], taper=1.0)
        is_seen = abs(np.einsum("ij,ij->i", fits.normals, rays[pending])) > 5 * _EDGE_ON
        is_broad = fits.breadth() > 0.15
        is_surface = is_broad & is_seen & (fits.thickness() < 0.3)
        normals[pending[is_surface]] = fits.normals[is_surface]
        is_grazed = (fits.breadth() > 0.7) & (fits.thickness() < 0.1) & ~is_seen & (fits.counts > 4 * DOZEN)
        pending = pending[~is_surface & ~is_grazed & (fits.counts < min(1000, len(cloud.points) / 8))]
    return normals


def _probe(cloud: Clean, centres: Ints) -> tuple[Floats, Floats]:
    """Radii for the centres that lean together with their surroundings, and for those that lean far on their own."""
    normals, reaches = vicinity(cloud).ellipsoids.normals, region(cloud).reach[centres]
    (sure, likely), pending = np.zeros((2, len(centres))), np.arange(len(centres))
    for factor in _PROBES:
        positions, radii = cloud.points[centres[pending]], factor * reaches[pending]
        fits = ellipsoids_within(cloud, positions, radii, taper=1.0)
        is_flat = (fits.breadth() > 0.3) & (fits.thickness() < 0.3)
        own_tilts = is_flat * (1 - np.einsum("ij,ij->i", fits.normals, normals[centres[pending]]) ** 2)
        leaning, tilts = np.flatnonzero(own_tilts > _TILT / 2), np.zeros(len(pending))
        if len(leaning):
            balls = positions[leaning], radii[leaning], fits.normals[leaning], (common := np.empty(len(leaning)))
            in_chunks(_common_tilts, len(leaning), chunk_size(cloud), tree_of(cloud), in_eights(normals, 0), *balls)
            tilts[leaning] = common
        needed = radii * np.interp(fits.thickness(), [0.05, 0.1], [0.75, 0.35])  # less where the probe met an edge
        sure[pending] = needed * (tilts > _TILT)
        likely[pending] += needed * ((own_tilts > 2 * _TILT) & (likely[pending] == 0))
        is_settled = (tilts > _TILT) | (is_flat & (fits.breadth() > 0.7))
        pending = pending[~is_settled & (fits.counts < min(2000, len(cloud.points) / 8))]
    return sure, likely


@kernel
def _common_tilts(
    start: int, stop: int, tree: BoxTree, normals: Floats, centres: Floats, radii: Floats, axes: Floats, out: Floats
) -> None:
    """By how much each ball's normals have a higher mean squared cosine with their own axis than with the ball's."""
    found, zero = np.empty((2, len(tree.leaves) + 8), np.int32), repeat8(0.0)
    for i in range(start, stop):
        sums = zero, zero, zero, zero, zero, zero
        for j in range(leaves_near(tree, row(centres, i), radii[i], found)):
            leaf = peek(found, (0, j))
            offsets, normal = minus(vectors_of(tree.leaves, leaf), row(centres, i)), vectors_of(normals, leaf)
            sums = add_outer_product(
                sums, scaled(normal, where(dot(offsets, offsets) <= radii[i] ** 2, zero + 1, 0)), normal
            )
        tensor = totals(sums)
        own, given = major_and_minor_axes(tensor)[0], row(axes, i)
        out[i] = (bilinear_form(tensor, own, own) - bilinear_form(tensor, given, given)) / sum(tensor[:3])
