"""The radius that `geometry.fitting.ladder` chooses, which varies continuously with the roughness of trial fits."""

import numpy as np
import torch
from torch import Tensor

from surffeat._types import Ints
from surffeat.adapters.differentiable.algebra import beside, ratio, root, summed
from surffeat.adapters.differentiable.pyramid import MovingPyramid
from surffeat.adapters.differentiable.quartic import MovingSupports, fit_quartics
from surffeat.adapters.differentiable.supports import narrowest_supports, trial_supports
from surffeat.geometry.fitting import ladder as core
from surffeat.geometry.fitting import quartic as core_quartic
from surffeat.geometry.fitting.jets import empty_jets
from surffeat.geometry.fitting.prepared import Prepared


def choose_radii(pyramid: MovingPyramid, surface: Prepared) -> Tensor:
    """For each node of level 1. Only its derivatives are used, and a least radius has none."""
    fixed = pyramid.fixed
    tallies = _tallies(pyramid, narrowest_supports(pyramid), is_measured=not surface.least_radii.all())
    tallies = summed(tallies, beside(tallies, fixed.parents[1].take(fixed.parents[0])), len(fixed[2].points))
    least_radii = surface.least_radii.take(fixed.seeds[0])
    rungs, costs = _climb(pyramid, tallies, beside(tallies, least_radii.take(fixed.seeds[1])))
    roughnesses, radii, coverages = rungs.unbind(2)
    weights = (1 - (costs - costs.amin(0)) / core.SOFTNESS).clamp_min(0) ** 2
    weights = weights / weights.sum(0)
    correction = core.CORRECTION * ((weights * roughnesses).sum(0) / core.USUAL_ROUGHNESS).clamp(*core.CORRECTED).log()
    log_radii = (weights * radii.clamp_min(1e-50).log()).sum(0) + correction
    chosen = pyramid.blurred(log_radii[:, None], 2, 1)[beside(tallies, fixed.parents[1]), 0].exp()
    climbs = pyramid.blurred(weights.T @ beside(tallies, np.arange(len(weights), dtype=float)[:, None]), 2, 1)
    chosen, least = (
        chosen * (climbs[beside(tallies, fixed.parents[1]), 0] > core.LEAST_CLIMB),
        beside(tallies, least_radii),
    )
    if not fixed.is_cloud:
        covered = coverages[2, beside(tallies, fixed.parents[1])].detach() if len(rungs) > 2 else 0
        least = least * (1 + core.MORE_IF_SMALL * (1 - covered))
    return torch.maximum(chosen, least)


def _climb(pyramid: MovingPyramid, tallies: Tensor, least_radii: Tensor) -> tuple[Tensor, Tensor]:
    """For each rung and region: the mean roughness, radius and coverage; and the cost."""
    regions: Ints = np.arange(len(tallies))
    rungs, costs = [], [torch.zeros_like(least_radii)]
    is_done = costs[0] > 0
    for height in range(1, core.MOST_RUNGS):
        above = _tallies(pyramid, trial_supports(pyramid, height), is_measured=True)
        pooled = pyramid.blurred(torch.cat([tallies, above], 1), height + 1, core.SWEEPS)[beside(above, regions)]
        before, after = _means(pooled[:, :4]), _means(pooled[:, 4:])
        roughness, _, coverage = after.unbind(1)
        rise = ((roughness + core.ROUNDING) / (before[:, 0] + 1e-9)).log() + core.RELUCTANCE
        if height == 1:
            rise = rise + core.RELUCTANCE + (10 * roughness).clamp_max(0.4)
            rungs.append(before)
        rise = torch.where(1.5 * before[:, 1] < least_radii, rise.clamp_max(-core.SOFTNESS), rise)
        rise = rise + 10 * (0.5 - coverage).clamp_min(0) / (2 * coverage + 1e-3)
        rungs.append(after)
        costs.append(torch.where(is_done, torch.inf, costs[-1] + rise))
        is_done = costs[-1] > torch.stack(costs).amin(0) + core.SOFTNESS
        if is_done.all():
            break
        n_above, parents = len(pyramid.fixed[height + 2].points), pyramid.fixed.parents[height + 1]
        tallies, regions = summed(above, beside(above, parents), n_above), parents.take(regions)
    return torch.stack(rungs), torch.stack(costs)


def _tallies(pyramid: MovingPyramid, supports: MovingSupports, *, is_measured: bool) -> Tensor:
    """For each fit, 1 and the radius; and if it has a roughness, 1 and that. Unmeasured, each roughness is 1."""
    fixed, radii = supports.fixed, root(supports.semi_axes[:, 0] * supports.semi_axes[:, 1])
    ones = is_known = roughness = torch.ones_like(radii)
    if is_measured:
        has_roughness = core_quartic.fit_quartics(fixed, empty_jets(len(fixed.vertices))) >= 0
        has_roughness &= pyramid.fixed.is_sound[pyramid.height_of(fixed.level)].take(fixed.owners)
        is_known, roughness = beside(radii, 1.0 * has_roughness), torch.zeros_like(radii)
        if len(known := np.flatnonzero(has_roughness)):
            roughness = roughness.index_put((beside(radii, known),), fit_quartics(pyramid, supports, known).roughness)
    return torch.stack([ones, radii, is_known, roughness], 1)


def _means(tallies: Tensor) -> Tensor:
    count, radius, n_known, roughness = tallies.unbind(1)
    return torch.stack([ratio(roughness, n_known), radius / count, n_known / count], 1)
