"""The fit of `geometry.fitting.quartic`, which explains its steps, over the members that the core finds."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from surffeat._types import Ints
from surffeat.adapters.differentiable.algebra import TINY, beside, dot, frames_of, over_lists, ratio, root
from surffeat.adapters.differentiable.pyramid import MovingPyramid
from surffeat.geometry.fitting.members import members_of
from surffeat.geometry.fitting.normal_equations import H2, N_TERMS, TERMS, H
from surffeat.geometry.fitting.quartic import CAUTION, N_CUBIC, N_QUADRIC, RIDGES
from surffeat.geometry.fitting.search import LEAST_FACING
from surffeat.geometry.fitting.supports import Supports

_ONE, _U, _V, _UU, _UV, _VV = range(N_QUADRIC)
_DEGREES = np.sum(TERMS, axis=1)


def _derivative(du: int, dv: int) -> np.ndarray:
    """The matrix that takes a quartic's coefficients to those of one derivative in u or in v."""
    return np.array([[(i * du + j * dv) * ((i - du, j - dv) == term) for i, j in TERMS] for term in TERMS], float)


_DU, _DV = _derivative(1, 0), _derivative(0, 1)
_EXPANSION = np.stack([np.eye(N_TERMS), _DU, _DV, _DU @ _DU / 2, _DU @ _DV, _DV @ _DV / 2])


class MovingSupports(NamedTuple):
    fixed: Supports
    normals: Tensor
    semi_axes: Tensor


class Quartics(NamedTuple):
    """`h - bend * h^2 = P(u, v)`, for u and v in semi-axes."""

    centres: Tensor
    frames: Tensor
    semi_axes: Tensor
    coefficients: Tensor
    bends: Tensor
    roughness: Tensor  # meaningless unless there are more samples than terms


def fit_quartics(pyramid: MovingPyramid, supports: MovingSupports, chosen: Ints) -> Quartics:
    """Fit the chosen supports, each of which the core could fit."""
    fixed, members = supports.fixed, members_of(supports.fixed)
    level, around = pyramid[pyramid.height_of(fixed.level)], pyramid[pyramid.height_of(fixed.around)]
    like = level.points
    rows, owners = beside(like, chosen), beside(like, fixed.owners[chosen])
    centres, frames = around.points[owners], frames_of(supports.normals[rows], around.long_axes[owners])
    semi_axes = supports.semi_axes[rows] * beside(like, members.semi_axes[chosen] / fixed.semi_axes[chosen])

    def sum_products(lists: Ints, entries: Ints, is_entry: Ints) -> Tensor:
        own, nodes = beside(like, lists), beside(like, members.nodes.indices[entries])
        axes, (long, short) = frames[own], semi_axes[own, :, None].unbind(1)
        u, v, height = ((level.points[nodes] - centres[own, None]) @ axes.mT).unbind(2)
        u, v, facing = u / long, v / short, 2 * dot(level.normals[nodes], axes[:, None, 2])
        facing = torch.maximum(facing, beside(like, LEAST_FACING * members.is_adjacent[entries])).clamp_max(1)
        weights = (1 - u * u - v * v - (height / long) ** 2).clamp_min(0) * facing * beside(like, is_entry)
        weights = weights * level.weights[nodes] if fixed.is_weighted else weights
        factors = torch.stack([*_monomials(u, v), height, height * height], 1)
        return (factors * weights[:, None]) @ factors.mT

    counts = np.diff(members.nodes.offsets)[chosen]
    sums = over_lists(sum_products, members.nodes.offsets[chosen], counts)
    return Quartics(centres, frames, semi_axes, *_solve(sums / sums[:, :1, :1], beside(like, 1.0 * counts), semi_axes))


def jets_at(fits: Quartics, rows: Tensor, positions: Tensor) -> Tensor:
    """The height's coefficients of u, v, u^2, uv and v^2 at each position, by the fit in that row. As `jets._jet`."""
    centres, frames, semi_axes, coefficients, bends, _ = (field[rows] for field in fits)
    place = dot(frames[:, :2], (positions - centres)[:, None]) / semi_axes
    derivatives = (coefficients @ beside(positions, _EXPANSION.reshape(-1, N_TERMS).T)).unflatten(1, (-1, N_TERMS))
    expansion = dot(derivatives, torch.stack(_monomials(*place.unbind(1)), 1)[:, None])
    value, along_u, along_v, uu, uv, vv = (expansion / torch.stack(_monomials(*semi_axes.T)[:N_QUADRIC], 1)).unbind(1)
    gain = (1 - 4 * bends * value).clamp_min(0.25).rsqrt()
    u, v = gain * along_u, gain * along_v
    seconds = uu + bends * u * u, uv + 2 * bends * u * v, vv + bends * v * v
    return torch.stack([u, v, *(gain * second for second in seconds)], 1)


def _monomials(u: Tensor, v: Tensor) -> list[Tensor]:
    terms = {(0, 0): torch.ones_like(u)}
    for i, j in TERMS[1:]:
        terms[i, j] = terms[i - 1, j] * u if i else terms[i, j - 1] * v
    return list(terms.values())


def _solve(means: Tensor, counts: Tensor, semi_axes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The coefficients, the bend and the roughness, from the weighted mean products of the terms, h and h^2."""
    lower = torch.linalg.cholesky_ex(means[:, :H, :H] + _ridges(means, counts).diag_embed())[0]
    explained = torch.linalg.solve_triangular(lower, means[:, :H, H:], upper=False)
    quadrics = torch.linalg.solve_triangular(lower.mT[:, :N_QUADRIC, :N_QUADRIC], explained[:, :N_QUADRIC], upper=True)
    sizes = torch.stack(_monomials(*semi_axes.T)[_UU:N_QUADRIC], 1)
    plain, per_bend = (quadrics[:, _UU:] / sizes[..., None]).unbind(2)
    bends = _bends(plain, per_bend, means[:, H, H])
    projections = explained[..., 0] - bends[:, None] * explained[..., 1]
    squares = means[:, H, H] - bends * (2 * means[:, H2, H] - bends * means[:, H2, H2])
    variance = (squares - dot(projections, projections)).clamp_min(0) / (counts - N_TERMS).clamp_min(1)

    # The core's 1 / (1 + (noise / signal)^2), in a form that does not overflow on a plane.
    noise, signal = CAUTION * variance, projections[:, N_CUBIC:].square().mean(1)
    doubt = ratio(noise, noise + signal)
    trust = (1 - doubt) ** 2 / ((1 - doubt) ** 2 + doubt**2)
    trusted = torch.cat([projections[:, :N_CUBIC], trust[:, None] * projections[:, N_CUBIC:]], 1)
    coefficients = torch.linalg.solve_triangular(lower.mT, trusted[..., None], upper=True)[..., 0]
    return coefficients, bends, root(variance * counts) / semi_axes[:, 1]


def _ridges(means: Tensor, counts: Tensor) -> Tensor:
    spread = (30 * (means[:, _U, _U] + means[:, _V, _V])).clamp_max(1)
    scarcity = torch.where((counts < N_TERMS + 1)[:, None] & beside(means, _DEGREES > 2), 1e3, 1.0)
    ridges = beside(means, RIDGES) * spread[:, None] ** beside(means, _DEGREES) * scarcity
    along_u, along_v = _indeterminacy(means, _U, _UU), _indeterminacy(means, _V, _VV)
    shares = torch.stack([along_u, along_u * along_v, along_v], 1) + 1e-3
    return ridges * torch.nn.functional.pad(shares, (_UU, N_TERMS - N_QUADRIC), value=1)


def _indeterminacy(means: Tensor, x: int, square: int) -> Tensor:
    m1, m2, m3, m4 = means[:, _ONE, x], means[:, x, x], means[:, x, square], means[:, square, square]
    unexplained = ratio(m4 - m2 * m2 - ratio((m3 - m1 * m2) ** 2, m2 - m1 * m1), m4).clamp_min(0)
    return 1 / (1 + 1e4 * unexplained * unexplained)


def _bends(plain: Tensor, per_bend: Tensor, mean_square: Tensor) -> Tensor:
    loss, bends = (per_bend[:, 0] + per_bend[:, 2]).clamp_min(0), torch.zeros_like(mean_square)
    for _ in range(3):
        uu, uv, vv = (plain - per_bend * bends[:, None]).unbind(1)
        squares, product = uu * uu + vv * vv + 0.5 * uv * uv, uu * vv - 0.25 * uv * uv
        shape = (squares - product) / (squares + TINY)
        bends = shape * (uu + vv + loss * bends) / (1 + shape * loss)
    return bends / (1 + (4 * bends * bends * mean_square) ** 4)
