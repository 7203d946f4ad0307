"""Scan lines that look like surfaces.

A scanner's noise lies along its rays, so it spreads a scan line into a flat ribbon that stands across the real surface.
A rib or a step does so too, but then most points around it lie along that surface.
"""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.lanes import count_set, peek, repeat8, total, where
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, minus, row
from surffeat._types import Floats, Ints
from surffeat.geometry.ellipsoids import chunk_size, ellipsoids_within
from surffeat.geometry.vicinity import region, vicinity
from surffeat.neighborhoods.balls import BoxTree, in_eights, leaves_near, tree_of, vectors_of
from surffeat.surface.clean import Clean

_PROBES = (4, 8, 16, 32, 64)  # in reaches
_PILOT_STRIDE = 64
_NARROW = 0.42  # breadth: a dozen random points on a plane have 0.55
_ACROSS = 0.2  # a mean squared cosine: random normals have a third


def ribbon_radii(cloud: Clean) -> Floats:
    """For the points of ribbons, a radius at which the real surface shows. 0 for all others."""
    around, n = region(cloud), len(cloud.points)
    may_be, radii = around.thickness < 0.3, np.zeros(n)
    # A dense ribbon is as broad as any surface. Points are numbered by place, so a few pilots find where those are.
    pilots = np.arange(0, n, _PILOT_STRIDE)
    is_hit = np.zeros(len(pilots) + 2, bool)
    is_hit[1:-1][may_be[pilots]] = _probe(cloud, pilots[may_be[pilots]]) > 0
    is_near_hit = np.repeat(is_hit[:-2] | is_hit[1:-1] | is_hit[2:], _PILOT_STRIDE)[:n]
    suspects = np.flatnonzero(may_be & (is_near_hit | (around.breadth < _NARROW)))
    radii[suspects] = _probe(cloud, suspects)
    return radii


def _probe(cloud: Clean, centres: Ints) -> Floats:
    normals, reaches = vicinity(cloud).ellipsoids.normals, region(cloud).reach[centres]
    found, pending = np.zeros(len(centres)), np.arange(len(centres))
    for factor in _PROBES:
        positions, radii = cloud.points[centres[pending]], factor * reaches[pending]
        fits = ellipsoids_within(cloud, positions, radii, taper=1.0)
        is_flat = (fits.breadth() > 0.3) & (fits.thickness() < 0.3)
        is_across = is_flat & (np.einsum("ij,ij->i", fits.normals, normals[centres[pending]]) ** 2 < 0.5)
        if is_across.any():
            balls, alignment = (
                (positions[is_across], radii[is_across], fits.normals[is_across]),
                np.empty(is_across.sum()),
            )
            in_chunks(
                _mean_squared_cosines,
                len(alignment),
                chunk_size(cloud),
                tree_of(cloud),
                in_eights(normals, 0),
                *balls,
                alignment,
            )
            hits = np.flatnonzero(is_across)[alignment < _ACROSS]
            found[pending[hits]] = radii[hits]
        is_settled = (found[pending] > 0) | (is_flat & (fits.breadth() > 0.7)) | (fits.counts > len(cloud.points) / 8)
        pending = pending[~is_settled & (fits.counts < 2000)]
    return found


@kernel
def _mean_squared_cosines(
    start: int, stop: int, tree: BoxTree, normals: Floats, centres: Floats, radii: Floats, axes: Floats, out: Floats
) -> None:
    """Between each ball's axis and the normals of the points in it."""
    found = np.empty((2, len(tree.leaves) + 8), np.int32)
    for i in range(start, stop):
        count, summed = 0, repeat8(0.0)
        for j in range(leaves_near(tree, row(centres, i), radii[i], found)):
            offsets = minus(vectors_of(tree.leaves, peek(found, (0, j))), row(centres, i))
            inside = dot(offsets, offsets) <= radii[i] * radii[i]
            cosines = where(inside, dot(vectors_of(normals, peek(found, (0, j))), row(axes, i)), 0)
            count, summed = count + count_set(inside), summed + cosines * cosines
        out[i] = total(summed) / count
