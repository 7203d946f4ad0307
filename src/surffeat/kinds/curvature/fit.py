"""Least-squares height functions over vertices' tangent planes, four vertices at a time."""

import math
from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.lanes import aligned_empty, load4, peek, repeat4, sqrt, store, where
from surffeat._kernels.linalg import solve_four_systems
from surffeat._kernels.vectors import Vector, dot, minus, row, tangents, triple
from surffeat._types import Bools, Floats, Ints
from surffeat.geometry.normals import geometric_normals
from surffeat.geometry.planes import local_planes
from surffeat.neighborhoods.patches import CLUSTER, Patches, Reach, entries_of, for_each_patch
from surffeat.surface.clean import Clean

_SAME_SIDE = 1e-4  # just above 0, so that rounding does not decide about exactly perpendicular normals
_EITHER_SIDE = -2.0


class _Model(NamedTuple):
    """The polynomial to fit, as a sum of terms `weight * u^i * v^j`."""

    degrees: tuple[int, ...]  # its length is part of the type, so each degree gets its own unrolled kernel
    exponents: Ints
    weights: Floats  # root binomials, which make the condition number the same in every frame
    damping: Floats  # added to the normal equations
    worst_condition: float


def _polynomial(degree: int, worst_condition: float) -> _Model:
    exponents = [(total - j, j) for total in range(1, degree + 1) for j in range(total + 1)]
    weights = np.sqrt([math.comb(i + j, j) for i, j in exponents])
    no_damping = np.zeros((len(weights), len(weights)))
    return _Model(tuple(range(1, degree + 1)), np.array(exponents, np.uint32), weights, no_damping, worst_condition)


def _lower_order(model: _Model) -> _Model:
    """The quadric without slope, and as close to a sphere as the neighbours leave it free to be."""
    damping = np.diag([1e12, 1e12, 5e-7, 1e-6, 5e-7])
    damping[2, 4] = damping[4, 2] = -5e-7
    return model._replace(damping=damping, worst_condition=np.inf)


_QUADRIC = _polynomial(2, 1e7)
# A patch cut short by a boundary is cured by widening. One of thin triangles stays ill-conditioned, but fits well.
_JETS = [_polynomial(4, 1e6), _polynomial(4, 1e9)]
_LAST_RESORT = _lower_order(_QUADRIC)


def fit_heights(clean: Clean, wanted: Bools, reach: Reach, is_jet: bool) -> Floats:
    """(k, 5) the coefficients of u, v, u^2, uv and v^2, in the frame `tangents(normal)`. NaN where there is no fit.

    A patch that leaves the fit undetermined first gains the neighbours that face away, then more rings, and is then
    fitted at lower order.
    """
    normals = geometric_normals(clean)
    crowding = local_planes(clean).crowding if clean.mesh is None else 1
    rings = reach.rings if reach.radius is None else 1
    widening = [(reach, _SAME_SIDE), *((wider, _EITHER_SIDE) for wider in (reach, Reach(rings + 1), Reach(rings + 3)))]
    attempts = [(model, *patch) for model in (_JETS * is_jet + [_QUADRIC]) for patch in widening]
    fits = np.full((len(normals), 5), np.nan)
    wanted = wanted & ~np.isnan(normals[:, 0])
    for model, wider, least_cosine in [*attempts, (_LAST_RESORT, Reach(rings), _EITHER_SIDE)]:
        if not wanted.any():
            break

        # By the four bits of a mask: a point that is no neighbour of a centre fails this test too.
        least_cosines = np.where(np.arange(16)[:, None] >> np.arange(4) & 1, least_cosine, np.inf).ravel()

        def fit(patches: Patches, model: _Model = model, least_cosines: Floats = least_cosines) -> None:
            n_terms, n_powers = len(model.weights), 2 * len(model.degrees) + 1
            largest = int(np.diff(patches.offsets[: len(patches.firsts) + 1]).max())
            scratch = _Scratch(
                np.empty((4, 3, 4)),
                np.empty((2, n_powers, n_powers, 4)),
                np.empty((n_powers, 4)),
                np.empty((n_terms, n_terms + 1, 4)),
                np.empty(largest + 8, np.int32),
                aligned_empty((16 * largest,), np.float64),
            )
            _fit_patches(clean.points, normals, patches, model, least_cosines, scratch, fits)

        for_each_patch(clean, wanted, wider, crowding, fit)
        wanted &= np.isnan(fits[:, 0])
    return fits


class _Scratch(NamedTuple):
    frames: Floats  # the centres' positions, two tangents and normals
    moments: Floats  # [0, i, j] sums u^i v^j, and [1, i, j] sums u^i v^j h
    scales: Floats  # the powers of one over the patch's size
    system: Floats
    entries: Ints  # the patch's members that one of the four centres needs
    local: Floats  # 16 numbers for each: its u, v, height and squared stretch for the four


@step
def _set_frames(points: Floats, normals: Floats, first: int, frames: Floats) -> None:
    for lane in range(4):
        centre = min(first + lane, len(points) - 1)
        normal = row(normals, centre)
        u, v = tangents(normal)
        for axis in range(3):
            frames[0, axis, lane], frames[3, axis, lane] = points[centre, axis], normal[axis]
            frames[1, axis, lane], frames[2, axis, lane] = u[axis], v[axis]


@step
def _frame_vector(frames: Floats, which: int) -> Vector:
    return load4(frames, (which, 0)), load4(frames, (which, 1)), load4(frames, (which, 2))


@step
def _project(
    points: Floats,
    normals: Floats,
    patches: Patches,
    entries: Ints,
    shift: int,
    least_cosines: Floats,
    degree: int,
    scratch: _Scratch,
) -> Any:
    """Fill `scratch.local` for the four centres at bit `shift` of the masks, and return their neighbour counts."""
    frames, local, count = scratch.frames, scratch.local, repeat4(0.0)
    centre, normal = _frame_vector(frames, 0), _frame_vector(frames, 3)
    along_u, along_v = _frame_vector(frames, 1), _frame_vector(frames, 2)
    for i in range(len(entries)):
        entry = peek(entries, i)
        member, lanes = peek(patches.members, entry), peek(patches.masks, entry) >> shift & 15
        offset = minus(triple(points, member), centre)
        u, v, height = dot(offset, along_u), dot(offset, along_v), dot(offset, normal)
        across, up = u * u + v * v, height * height
        counts = dot(triple(normals, member), normal) > load4(least_cosines, 4 * lanes)
        counts = counts & (across > 1e-12 * up)  # straight above the centre, a point has no direction
        count += where(counts, repeat4(1.0), 0.0)
        store(local, 16 * i, u)
        store(local, 16 * i + 4, v)
        store(local, 16 * i + 8, height)
        # Stretched to the chord's length, a sphere's heights are exactly quadratic. A jet needs no such help.
        store(local, 16 * i + 12, where(counts, 1.0 + up / across if degree == 2 else repeat4(1.0), 0.0))
    return count


@step
def _coordinates(local: Floats, i: int) -> Vector:
    stretch = sqrt(load4(local, 16 * i + 12))
    return load4(local, 16 * i) * stretch, load4(local, 16 * i + 4) * stretch, load4(local, 16 * i + 8)


@step
def _sum_quadric_moments(local: Floats, n_entries: int, moments: Floats) -> None:
    """In two passes, so that the sums stay in registers. The first leaves its products in `local` for the second."""
    a = b = c = d = e = f = g = h = k = repeat4(0.0)
    for i in range(n_entries):
        u, v, height = _coordinates(local, i)
        uu, uv, vv = u * u, u * v, v * v
        a, b, c, d, e, f = a + uu * u, b + uu * v, c + vv * u, d + vv * v, e + u * height, f + v * height
        store(local, 16 * i, uu)
        store(local, 16 * i + 4, uv)
        store(local, 16 * i + 12, vv)
        g, h, k = g + uu, h + uv, k + vv
    _store_degree(moments, 0, (a, b, c, d))
    _store_degree(moments, 1, (e, f))
    _store_degree(moments, 0, (g, h, k))
    a = b = c = d = e = f = g = h = repeat4(0.0)
    for i in range(n_entries):
        uu, uv, vv = load4(local, 16 * i), load4(local, 16 * i + 4), load4(local, 16 * i + 12)
        height = load4(local, 16 * i + 8)
        a, b, c, d, e = a + uu * uu, b + uu * uv, c + uu * vv, d + uv * vv, e + vv * vv
        f, g, h = f + uu * height, g + uv * height, h + vv * height
    _store_degree(moments, 0, (a, b, c, d, e))
    _store_degree(moments, 1, (f, g, h))


@step
def _store_degree(moments: Floats, which: int, sums: Any) -> None:
    for j in range(len(sums)):
        store(moments, (which, len(sums) - 1 - j, j), sums[j])


@step
def _sum_moments(local: Floats, n_entries: int, degree: int, moments: Floats) -> None:
    if degree == 2:
        return _sum_quadric_moments(local, n_entries, moments)
    for i in range(2 * degree + 1):
        for j in range(2 * degree + 1):
            store(moments, (0, i, j), repeat4(0.0))
            store(moments, (1, i, j), repeat4(0.0))
    for entry in range(n_entries):
        (u, v, height), u_power = _coordinates(local, entry), repeat4(1.0)
        for i in range(2 * degree + 1):
            term = u_power
            for j in range(2 * degree + 1):
                if 2 <= i + j <= 2 * degree:
                    store(moments, (0, i, j), load4(moments, (0, i, j)) + term)
                if 1 <= i + j <= degree:
                    store(moments, (1, i, j), load4(moments, (1, i, j)) + term * height)
                term *= v
            u_power *= u


@step
def _solve(model: _Model, count: Any, scratch: _Scratch) -> None:
    """Solve the normal equations, on the patch scaled to size 1. Leave NaN where they are too ill-conditioned."""
    moments, scales, system, degree = scratch.moments, scratch.scales, scratch.system, len(model.degrees)
    n_terms = degree * (degree + 3) // 2
    scale, power = sqrt(count / (load4(moments, (0, 2, 0)) + load4(moments, (0, 0, 2)))), 1.0 / count
    for total in range(2 * degree + 1):
        store(scales, total, power)
        power *= scale
    for a in range(n_terms):
        i, j, weight = model.exponents[a, 0], model.exponents[a, 1], model.weights[a]
        for b in range(n_terms):
            both_i, both_j = i + model.exponents[b, 0], j + model.exponents[b, 1]
            mean = load4(moments, (0, both_i, both_j)) * load4(scales, both_i + both_j)
            store(system, (a, b), mean * (weight * model.weights[b]) + model.damping[a, b])
        store(system, (a, n_terms), load4(moments, (1, i, j)) * load4(scales, i + j) * weight)
    is_sound = solve_four_systems(system, n_terms) < model.worst_condition
    for a in range(5):
        unscaled = load4(system, (a, n_terms)) * model.weights[a] * (scale if a < 2 else scale * scale)
        store(system, (a, n_terms), where(is_sound, unscaled, np.nan))


@kernel
def _fit_patches(
    points: Floats,
    normals: Floats,
    patches: Patches,
    model: _Model,
    least_cosines: Floats,
    scratch: _Scratch,
    out: Floats,
) -> None:
    for patch in range(len(patches.firsts)):
        for shift in range(0, CLUSTER, 4):
            wanted, first = patches.wanted[patch] >> shift & 15, patches.firsts[patch] + shift
            if wanted:
                n_entries = entries_of(patches, patch, wanted << shift, scratch.entries)
                _set_frames(points, normals, first, scratch.frames)
                entries, degree = scratch.entries[:n_entries], len(model.degrees)
                count = _project(points, normals, patches, entries, shift, least_cosines, degree, scratch)
                _sum_moments(scratch.local, n_entries, degree, scratch.moments)
                _solve(model, count, scratch)
                for lane in range(4):
                    if wanted >> lane & 1:
                        for term in range(5):
                            out[first + lane, term] = scratch.system[term, -1, lane]
