"""Choosing the support's radius: the scale at which the surface looks most like a polynomial.

Rung i of the ladder is a fit to level i of the pyramid, so each is about twice as wide as the last. Its roughness is
the RMS residual over the radius. Noise and terraces average out, which lowers it about fourfold a rung, and real detail
raises it. The best radius for curvature lies close to the least roughness. It is chosen for each region, which is a
node of level 2, and varies smoothly between them.
"""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._types import Floats, Ints
from surffeat.geometry.fitting.jets import empty_jets
from surffeat.geometry.fitting.pyramid import Pyramid
from surffeat.geometry.fitting.quartic import fit_quartics
from surffeat.geometry.fitting.supports import Supports, trial_supports

MOST_RUNGS = 9
SWEEPS = 3  # of blurring, so that a few dozen fits decide together
ROUNDING = 1e-4  # a roughness that is not worth widening for
RELUCTANCE = 0.1  # in log roughness, for each rung and twice for the first: a tie keeps the narrower
SOFTNESS = 0.8  # in log roughness: a rung this far above the lowest gets no weight
LEAST_CLIMB = 0.3  # in rungs: below it the narrowest support stays
MORE_IF_SMALL = 0.6  # on the least radius. Balls and vessels too small for a second rung were best at 11 voxels
CORRECTION, USUAL_ROUGHNESS, CORRECTED = -0.1, 0.004, (0.25, 10)  # a power of the roughness, its unit and its range


class _Rung(NamedTuple):
    """Means over the fits around each region."""

    roughness: Floats
    radius: Floats
    coverage: Floats  # the share of the fits that had samples to spare


def choose_radii(pyramid: Pyramid, narrowest: Supports, roughness: Floats, least_radii: Floats) -> Floats:
    """A radius for each node of level 1, or 0 where the narrowest supports, whose `roughness` is given, are best."""
    tallies = np.zeros((len(pyramid[2].points), 4))
    _tally(roughness, narrowest.semi_axes, pyramid.parents[1].take(pyramid.parents[0]), tallies)
    least_radii = least_radii.take(pyramid.seeds[0])
    rungs, costs = _climb(pyramid, tallies, least_radii.take(pyramid.seeds[1]))
    roughnesses, radii, coverages = np.array(rungs).transpose(1, 0, 2)
    weights = np.maximum(1 - (costs - costs.min(axis=0)) / SOFTNESS, 0) ** 2
    weights /= weights.sum(axis=0)
    # On very rough data the curvature's bias sets in before the residuals show it. The power was fitted to 30 inputs.
    correction = CORRECTION * np.log(np.clip((weights * roughnesses).sum(axis=0) / USUAL_ROUGHNESS, *CORRECTED))
    choices = np.column_stack([np.arange(len(weights)) @ weights, (weights * np.log(radii)).sum(axis=0) + correction])
    climbs, log_radius = pyramid.blurred(choices, 2, 1).T
    if not pyramid.is_cloud:
        least_radii *= 1 + MORE_IF_SMALL * (1 - coverages[2].take(pyramid.parents[1]) if len(rungs) > 2 else 1)
    return np.maximum((np.exp(log_radius) * (climbs > LEAST_CLIMB)).take(pyramid.parents[1]), least_radii)


def _climb(pyramid: Pyramid, tallies: Floats, least_radii: Floats) -> tuple[list[_Rung], Floats]:
    """Try rungs until every region is past its best. A rung's cost is about its log roughness, less that of rung 0."""
    nodes: Ints = np.arange(len(tallies))
    rungs, costs = [], [np.zeros(len(tallies))]
    is_done = np.zeros(len(tallies), bool)
    for height in range(1, MOST_RUNGS):
        # Both rungs are averaged over the same area, or a lone bump would look like noise.
        above = _try_rung(pyramid, height)
        pooled = pyramid.blurred(np.hstack([tallies, above]), height + 1, SWEEPS)
        before, after = _means(pooled[:, :4]), _means(pooled[:, 4:])
        rise = np.log((after.roughness + ROUNDING) / (before.roughness + 1e-9)) + RELUCTANCE
        if height == 1:
            rise += RELUCTANCE + np.minimum(10 * after.roughness, 0.4)  # a coarse, clean mesh is rough on every rung
            rungs.append(before)
        rise = np.where(1.5 * before.radius.take(nodes) < least_radii, np.minimum(rise, -SOFTNESS)[nodes], rise[nodes])
        rise += (10 * np.maximum(0.5 - after.coverage, 0) / (2 * after.coverage + 1e-3))[nodes]  # too coarse to fit
        rungs.append(_Rung._make(values.take(nodes) for values in after))
        costs.append(np.where(is_done, np.inf, costs[-1] + rise))
        is_done = costs[-1] > np.min(costs, axis=0) + SOFTNESS
        if is_done.all():
            break
        tallies, nodes = pyramid.summed(above, height + 1), pyramid.parents[height + 1].take(nodes)
    return rungs, np.array(costs)


def _try_rung(pyramid: Pyramid, height: int) -> Floats:
    """The tallies of fits at the seeds of this level, one for each node of the next."""
    n_trials, supports = len(pyramid[height + 1].points), trial_supports(pyramid, height)
    roughness = fit_quartics(supports, empty_jets(0))
    roughness[~pyramid.is_sound[height].take(supports.owners)] = np.nan
    tallies = np.zeros((n_trials, 4))
    _tally(roughness, supports.semi_axes, pyramid.each_vertex.indices[:n_trials], tallies)
    return tallies


@kernel
def _tally(roughness: Floats, semi_axes: Floats, groups: Ints, out: Floats) -> None:
    """For each group of fits, sum 1 and the radius, and over those that have a roughness, 1 and that."""
    for i in range(len(groups)):
        radius, is_known = np.sqrt(semi_axes[i, 0] * semi_axes[i, 1]), roughness[i] >= 0
        for column, value in enumerate((1.0, radius, 1.0 * is_known, roughness[i] if is_known else 0.0)):
            out[groups[i], column] += value


def _means(tallies: Floats) -> _Rung:
    count, radius, n_known, roughness = tallies.T
    return _Rung(roughness / (n_known + 1e-300), radius / count, n_known / count)
