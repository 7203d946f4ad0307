"""The normals and semi-axes of `geometry.fitting.supports` as functions of the points."""

import torch
from torch import Tensor

from surffeat.adapters.differentiable.algebra import beside, valued
from surffeat.adapters.differentiable.pyramid import MovingPyramid
from surffeat.adapters.differentiable.quartic import MovingSupports
from surffeat.geometry.fitting import supports as core


def narrowest_supports(pyramid: MovingPyramid) -> MovingSupports:
    fixed, own = core.narrowest_supports(pyramid.fixed), pyramid[0]
    factor = core.NARROWEST_OF_CLOUD if pyramid.fixed.is_cloud else core.NARROWEST
    semi_axes = factor * own.semi_axes
    if (is_raised := fixed.semi_axes > factor * fixed.level.semi_axes).any():
        least = core.AMONG_SLIVERS * pyramid[1].semi_axes[beside(semi_axes, pyramid.fixed.parents[0]), 1:]
        semi_axes = torch.where(beside(semi_axes, is_raised), least, semi_axes)
    return MovingSupports(fixed, own.normals, semi_axes)


def trial_supports(pyramid: MovingPyramid, height: int) -> MovingSupports:
    fixed, level = core.trial_supports(pyramid.fixed, height), pyramid[height]
    seeds = beside(level.points, fixed.owners)
    return MovingSupports(fixed, level.normals[seeds], core.RUNG * level.semi_axes[seeds])


def supports_of_radii(pyramid: MovingPyramid, fixed: core.Supports, radii: Tensor) -> MovingSupports:
    """One of the groups that the core's function of this name yields."""
    owners, height = beside(radii, fixed.owners), pyramid.height_of(fixed.level)
    if height:
        normals, least = pyramid[height].normals[beside(radii, fixed.starts)], pyramid[1].semi_axes[owners]
        semi_axes = torch.maximum(core.ONE_RING * least, radii[owners, None])
    else:
        parents = beside(radii, pyramid.fixed.parents[0])[owners]
        long, short = (core.BAREST * narrowest_supports(pyramid).semi_axes[owners]).unbind(1)
        least = torch.stack([long, torch.minimum(core.THICKENING * short, long)], 1)
        normals, semi_axes = pyramid[1].normals[parents], torch.maximum(least, radii[parents, None])
    return MovingSupports(fixed, normals, valued(semi_axes, fixed.semi_axes))
