"""The fit of `rings=` and `method=`: an unweighted polynomial through each vertex, four vertices at a time."""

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
from surffeat.neighborhoods.nearest import distances
from surffeat.neighborhoods.patches import CLUSTER, Patches, Reach, entries_of, for_each_patch
from surffeat.surface.adjacency import Neighbors
from surffeat.surface.clean import Clean

_SAME_SIDE = 1e-4  # just above 0, so that rounding does not decide about exactly perpendicular normals
_EITHER_SIDE = -2.0
OVERHEAD = 1e-12  # a squared tangent: straight above the centre, a point has no direction
_U, _V, _HEIGHT, _STRETCH, _ROW = range(0, 20, 4)  # where each field starts in a row of `local`, and its length
_ORIGIN, _ALONG_U, _ALONG_V, _NORMAL = range(4)  # the vectors of `frames`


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


class Attempt(NamedTuple):
    """A model and a kind of patch, and the vertices that got their fit from them."""

    model: _Model
    reach: Reach
    crowding: int
    least_cosine: float
    fitted: Bools


def fit_heights(
    clean: Clean, wanted: Bools, reach: Reach, is_jet: bool, log: list[Attempt] | None = None
) -> tuple[Floats, Bools]:
    """Return (k, 5) coefficients of u, v, u^2, uv and v^2, in the frame `tangents(normal)`, and which are unsuited.

    A patch that leaves the fit undetermined first gains the neighbours that face away, then more rings, and is then
    fitted at lower order. That would be wrong on long triangles, as is any of these fits on a narrow strip: such
    vertices are unsuited. The coefficients are NaN where there is no fit. Each attempt is added to `log`.
    """
    normals = geometric_normals(clean)
    crowding = local_planes(clean).crowding if clean.mesh is None else 1
    rings = reach.rings if reach.radius is None else 1
    widening = [(reach, _SAME_SIDE), *((wider, _EITHER_SIDE) for wider in (reach, Reach(rings + 1), Reach(rings + 3)))]
    attempts = [(model, *patch) for model in (_JETS * is_jet + [_QUADRIC]) for patch in widening]
    fits, unsuited = np.full((len(normals), 5), np.nan), wanted & _on_strips(clean)
    wanted = wanted & ~unsuited & ~np.isnan(normals[:, 0])
    for model, wider, least_cosine in [*attempts, (_LAST_RESORT, Reach(rings), _EITHER_SIDE)]:
        if not wanted.any():
            break
        if model is _LAST_RESORT:
            unsuited |= wanted & _on_long_triangles(clean)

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
                aligned_empty((_ROW * largest,), np.float64),
            )
            _fit_patches(clean.points, normals, patches, model, least_cosines, scratch, fits)

        for_each_patch(clean, wanted, wider, crowding, fit)
        if log is not None:
            log.append(Attempt(model, wider, crowding, least_cosine, wanted & ~np.isnan(fits[:, 0])))
        wanted &= np.isnan(fits[:, 0])
    return fits, unsuited


def _on_strips(clean: Clean) -> Bools:
    """Flag the vertices with only boundary within two rings, as between the two rims of a tube."""
    flags = clean.boundary
    for _ in range(2):
        if clean.mesh is not None and flags.any():
            flags, before = flags.copy(), flags
            _erode(clean.mesh.ring, before, flags)
    return flags


@kernel
def _erode(ring: Neighbors, flags: Bools, out: Bools) -> None:
    for v in range(len(flags)):
        for i in range(ring.offsets[v], ring.offsets[v + 1] if flags[v] else ring.offsets[v]):
            out[v] &= flags[ring.indices[i]]


def _on_long_triangles(clean: Clean) -> Bools:
    if clean.mesh is None:
        return np.zeros(len(clean.points), bool)
    lengths, starts = distances(clean, np.arange(len(clean.points)), clean.mesh.ring), clean.mesh.ring.offsets[:-1]
    return np.maximum.reduceat(lengths, starts) > 4 * np.minimum.reduceat(lengths, starts)


class _Scratch(NamedTuple):
    frames: Floats  # the centres' positions, two tangents and normals
    moments: Floats  # [0, i, j] sums u^i v^j, and [1, i, j] sums u^i v^j h
    scales: Floats  # the powers of one over the patch's size
    system: Floats
    entries: Ints  # the patch's members that one of the four centres needs
    local: Floats  # a row for each, with its u, v, height and squared stretch in the four's frames


@step
def _set_frames(points: Floats, normals: Floats, first: int, frames: Floats) -> None:
    for lane in range(4):
        centre = min(first + lane, len(points) - 1)
        normal = row(normals, centre)
        u, v = tangents(normal)
        for axis in range(3):
            frames[_ORIGIN, axis, lane], frames[_NORMAL, axis, lane] = points[centre, axis], normal[axis]
            frames[_ALONG_U, axis, lane], frames[_ALONG_V, axis, lane] = u[axis], v[axis]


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
    centre, normal = _frame_vector(frames, _ORIGIN), _frame_vector(frames, _NORMAL)
    along_u, along_v = _frame_vector(frames, _ALONG_U), _frame_vector(frames, _ALONG_V)
    for i in range(len(entries)):
        entry = peek(entries, i)
        member, lanes = peek(patches.members, entry), peek(patches.masks, entry) >> shift & 15
        offset = minus(triple(points, member), centre)
        u, v, height = dot(offset, along_u), dot(offset, along_v), dot(offset, normal)
        across, up = u * u + v * v, height * height
        counts = dot(triple(normals, member), normal) > load4(least_cosines, 4 * lanes)
        counts = counts & (across > OVERHEAD * up)
        count += where(counts, repeat4(1.0), 0.0)
        store(local, _ROW * i + _U, u)
        store(local, _ROW * i + _V, v)
        store(local, _ROW * i + _HEIGHT, height)
        # Stretched to the chord's length, a sphere's heights are exactly quadratic. A jet needs no such help.
        store(local, _ROW * i + _STRETCH, where(counts, 1.0 + up / across if degree == 2 else repeat4(1.0), 0.0))
    return count


@step
def _coordinates(local: Floats, i: int) -> Vector:
    stretch, height = sqrt(load4(local, _ROW * i + _STRETCH)), load4(local, _ROW * i + _HEIGHT)
    return load4(local, _ROW * i + _U) * stretch, load4(local, _ROW * i + _V) * stretch, height


@step
def _sum_quadric_moments(local: Floats, n_entries: int, moments: Floats) -> None:
    """In two passes, so that the sums stay in registers. Each sum is named after its term."""
    uu = uv = vv = uuu = uuv = uvv = vvv = uh = vh = repeat4(0.0)
    for i in range(n_entries):
        u, v, h = _coordinates(local, i)
        uu, uv, vv, uh, vh = uu + u * u, uv + u * v, vv + v * v, uh + u * h, vh + v * h
        uuu, uuv, uvv, vvv = uuu + u * u * u, uuv + u * u * v, uvv + v * v * u, vvv + v * v * v
    _store_degree(moments, 0, (uu, uv, vv))
    _store_degree(moments, 0, (uuu, uuv, uvv, vvv))
    _store_degree(moments, 1, (uh, vh))
    uuuu = uuuv = uuvv = uvvv = vvvv = uuh = uvh = vvh = repeat4(0.0)
    for i in range(n_entries):
        u, v, h = load4(local, _ROW * i + _U), load4(local, _ROW * i + _V), load4(local, _ROW * i + _HEIGHT)
        squared_stretch = load4(local, _ROW * i + _STRETCH)  # these terms are even, so they need no root
        stretched_u = u * squared_stretch
        u2, both, v2 = stretched_u * u, stretched_u * v, v * squared_stretch * v
        uuuu, uuuv, uuvv = uuuu + u2 * u2, uuuv + u2 * both, uuvv + u2 * v2
        uvvv, vvvv = uvvv + both * v2, vvvv + v2 * v2
        uuh, uvh, vvh = uuh + u2 * h, uvh + both * h, vvh + v2 * h
    _store_degree(moments, 0, (uuuu, uuuv, uuvv, uvvv, vvvv))
    _store_degree(moments, 1, (uuh, uvh, vvh))


@step
def _store_degree(moments: Floats, which: int, sums: Any) -> None:
    """Store all the sums of one degree in u and v, which come by falling power of u."""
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
