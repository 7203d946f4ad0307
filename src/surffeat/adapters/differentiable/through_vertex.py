"""The fit of `rings=`: the quadric of `kinds.curvature.through_vertex`, as a function of the points."""

import numpy as np
import torch
from torch import Tensor

from surffeat._types import Bools, Ints
from surffeat.adapters.differentiable.algebra import beside, frames_of, over_lists, ratio
from surffeat.adapters.differentiable.normals import cloud_normals, mesh_normals_and_areas
from surffeat.adapters.differentiable.weighted import weighted_jets
from surffeat.geometry.normals import geometric_normals
from surffeat.kinds.curvature.through_vertex import OVERHEAD, Attempt, fit_heights
from surffeat.neighborhoods.patches import CLUSTER, Patches, Reach, for_each_patch
from surffeat.surface.clean import Clean


def ring_jets(points: Tensor, clean: Clean, rings: int) -> tuple[Tensor, Bools]:
    """(k, 5) coefficients of u, v, u^2, uv and v^2, and where there is a fit. The other rows hold zeros."""
    attempts: list[Attempt] = []
    known, unsuited = fit_heights(clean, np.ones(len(points), bool), Reach(rings), False, attempts)
    jets, has_fit = points.new_zeros(len(points), 5), np.isfinite(known).all(axis=1) & ~unsuited
    if has_fit.any():
        fixed = np.nan_to_num(geometric_normals(clean))
        if clean.mesh is None:
            normals = cloud_normals(points, clean, fixed)
        else:
            normals = mesh_normals_and_areas(points, clean.mesh.faces)[0]
        frames = frames_of(normals, beside(points, np.eye(3)[abs(fixed).argmin(axis=1)]))  # any tangents will do
        for attempt in attempts:
            if len(centres := np.flatnonzero(attempt.fitted & has_fit)):
                jets = jets.index_put((beside(points, centres),), _fit(points, frames, clean, centres, attempt))
    if unsuited.any():
        default, has_default = weighted_jets(points, clean, None)
        jets, has_fit = torch.where(beside(points, unsuited)[:, None], default, jets), has_fit | unsuited & has_default
    return jets, has_fit


def _fit(points: Tensor, frames: Tensor, clean: Clean, centres: Ints, attempt: Attempt) -> Tensor:
    (owners, members), normals = _pairs(clean, attempt), geometric_normals(clean)

    def sum_products(lists: Ints, entries: Ints, is_entry: Ints) -> Tensor:
        own, others = centres[lists], members[entries]
        counts = is_entry & (np.einsum("ikj,ij->ik", normals[others], normals[own]) > attempt.least_cosine)
        chords = points[beside(points, others)] - points[beside(points, own), None]
        u, v, height = (chords @ frames[beside(points, own)].mT).unbind(2)
        across, up = u * u + v * v, height * height
        weights = (beside(points, counts) & (across > OVERHEAD * up)).to(points.dtype)
        stretch = (1 + ratio(up * weights, across)).sqrt()
        u, v = u * stretch, v * stretch
        factors = torch.stack([u, v, u * u, u * v, v * v, height], 1)
        return (factors * ratio(weights, weights.sum(1, keepdim=True))[:, None]) @ factors.mT

    starts, stops = np.searchsorted(owners, centres), np.searchsorted(owners, centres, "right")
    means, model = over_lists(sum_products, starts, stops - starts), attempt.model
    scale = (means[:, 0, 0] + means[:, 1, 1]).rsqrt()[:, None]
    scales = beside(points, model.weights) * scale ** beside(points, model.exponents.sum(axis=1))
    system = means[:, :5, :5] * scales[:, None] * scales[..., None] + beside(points, model.damping)
    solution: Tensor = torch.linalg.solve_ex(system, means[:, :5, 5:] * scales[..., None])[0]
    return solution[..., 0] * scales


def _pairs(clean: Clean, attempt: Attempt) -> tuple[Ints, Ints]:
    """Each vertex that the attempt fitted with each member of its patch, in order."""
    n, found = len(clean.points), []

    def collect(patches: Patches) -> None:
        offsets = patches.offsets[: len(patches.firsts) + 1]
        patch = np.repeat(np.arange(len(patches.firsts)), np.diff(offsets))
        masks = (patches.masks[: offsets[-1]] & patches.wanted[patch]).astype("<i8")
        entries, bits = np.divmod(np.flatnonzero(np.unpackbits(masks.view(np.uint8), bitorder="little")), CLUSTER)
        found.append((patches.firsts[patch[entries]] + bits) * n + patches.members[entries])

    for_each_patch(clean, attempt.fitted, attempt.reach, attempt.crowding, collect)
    return np.divmod(np.sort(np.concatenate(found)), n)
