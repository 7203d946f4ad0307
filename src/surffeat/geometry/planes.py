"""A plane at each cloud point, fitted as widely as the noise and the gaps between scan lines there demand.

Points climb a ladder of radii. At each rung a share of each point stops, and its plane is the blend of those shares, so
it varies continuously with the data. On clean data all of it stops at the dozen nearest points.
"""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, plus, row, scaled, set_row
from surffeat._remembered import remembered
from surffeat._types import Floats, Ints
from surffeat.geometry.ellipsoids import Ellipsoids, ellipsoids_within
from surffeat.geometry.parts import label_parts
from surffeat.geometry.ribbons import ribbon_radii
from surffeat.geometry.sheet import sheet_of
from surffeat.geometry.vicinity import DOZEN, averaged, region, vicinity
from surffeat.surface.clean import Clean

_RADII = 1.7 * 1.4 ** np.arange(16)  # in reaches. Each ball holds twice the points of the one before
_MOST_POINTS = 8000
_FEWEST_FOR_NOISE = 960  # points: in a smaller cloud, four dozen span more than a twentieth of the shape
_LARGEST_CLUMP = 8 * DOZEN  # points: repeated scans leave a clump for each sample
_LINE_LIKE = 0.05  # breadth
_BROAD, _THIN = 0.2, 0.25  # the breadth and the thickness at which a surface shows
# Of a normal, as squared angles. The first gave the least error on four shapes at three levels of noise.
_TOLERABLE_VARIANCE, _NEGLIGIBLE_VARIANCE = 0.007, 1e-5


class Planes(NamedTuple):
    normals: Floats  # of either sign; NaN at strays, and where all the points around lie on a line
    heights: Floats  # of the plane over the point, along the normal; 0 on clean data
    radii: Floats  # of the support
    thickness: Floats  # of the support
    variances: Floats  # of the normal, roughly, as a squared angle
    counts: Floats  # the fewest neighbours that show the surface
    crowding: int  # how many dozens that typically is: 1, 4, 16 or 64


class _Rung(NamedTuple):
    """The fits of the points that still climb, and averages of them over the points around."""

    fits: Ellipsoids
    radii: Floats
    thickness: Floats
    breadth: Floats
    turn: Floats  # the squared sine of the angle to the normal of the rung below

    def variances(self) -> Floats:
        return _variances(self.thickness, self.fits.counts)

    def pick(self, rows: Ints) -> _Rung:
        fits = Ellipsoids._make(values.take(rows, axis=0) for values in self.fits)
        return _Rung(fits, *(values[rows] for values in self[1:]))


@remembered
def local_planes(clean: Clean) -> Planes:
    sheet = sheet_of(clean)
    if not len(sheet.vertices):
        return Planes._make([*(sheet.spread(np.empty(shape)) for shape in ((0, 3), 0, 0, 0, 0, 0)), 1])
    planes = sheet_planes(sheet.cloud)
    return Planes._make([*map(sheet.spread, planes[:-1]), planes.crowding])


@remembered
def sheet_planes(cloud: Clean) -> Planes:
    """`local_planes` for a cloud without strays."""
    (links, reaches, fits), around, n = vicinity(cloud), region(cloud), len(cloud.points)
    first = _Rung(fits, reaches, around.thickness, around.breadth, np.zeros(n))
    thickness, breadth, variances = fits.thickness(), fits.breadth(), first.variances()
    planes = Planes(fits.normals.copy(), np.zeros(n), reaches.copy(), thickness, variances, np.full(n, 1.0 * DOZEN), 1)
    floors = ribbon_radii(cloud)
    is_plain = min(np.mean(breadth > _BROAD), np.mean(thickness < _THIN), np.mean(floors == 0)) > 0.5
    fewest = np.zeros(n, int) if is_plain or n < _FEWEST_FOR_NOISE else 4 * _clump_sizes(links)
    climbers = np.flatnonzero((variances > _NEGLIGIBLE_VARIANCE) | (breadth < _LINE_LIKE) | (floors > 0) | (fewest > 0))
    _climb(cloud, climbers, first.pick(climbers), floors, fewest, planes)

    # Where the noise is wider than the dozen, a point may come from anywhere below its neighbours.
    blurred = np.flatnonzero((planes.counts > 8 * DOZEN) & (first.thickness > 0.4))
    for _ in range(3 if len(blurred) else 0):
        in_chunks(_blur_normals, len(blurred), 65536, links, blurred, planes.normals.copy(), planes.normals)
    dozens = 1 if is_plain else int(in_dozens(float(np.median(planes.counts))))
    return planes._replace(crowding=dozens if 20 * DOZEN * dozens <= n else 1)


def in_dozens(counts: Floats | float) -> Ints:
    """Round counts to 1, 4, 16 or 64 dozen, mostly upward."""
    return 4 ** np.searchsorted([1.5 * DOZEN, 5 * DOZEN, 20 * DOZEN], counts)


def _clump_sizes(links: Ints) -> Ints:
    """The size of each point's clump, if most points lie in clumps that no link leaves. Otherwise 0."""
    part = label_parts(len(links), np.column_stack([np.arange(len(links), dtype=links.dtype), links]))
    sizes = np.bincount(part)[part]
    return sizes * (sizes < _LARGEST_CLUMP) * (np.median(sizes) < _LARGEST_CLUMP)


def _variances(thickness: Floats, counts: Ints) -> Floats:
    return thickness / (np.maximum(counts, 1) * np.maximum(1 - thickness, 0.5))


def _ramp(values: Floats | Ints | float, zero: float, one: float) -> Floats:
    return np.clip((values - zero) / (one - zero), 0, 1)


def _climb(cloud: Clean, climbers: Ints, here: _Rung, floors: Floats, fewest: Ints, planes: Planes) -> None:
    """Replace the climbers' planes. None stops at a radius below its floor, or with less than its `fewest` points."""
    around, most = region(cloud), min(_MOST_POINTS, len(cloud.points) / 10)
    averages = np.stack([np.log(around.thickness), around.breadth, *np.zeros((2, len(cloud.points)))], 1, dtype="f4")
    shares, has_shown = np.ones(len(climbers)), np.zeros(len(climbers), bool)
    for index, factor in enumerate(_RADII):
        above, averages = _next_rung(cloud, climbers, factor * around.reach[climbers], here, averages)
        breadth = here.fits.breadth()
        if index == 0:
            urge = _first_urge(cloud, climbers, here, above)
        else:
            urge = np.maximum(_urge_against_noise(here, above), _ramp(breadth, _BROAD, _BROAD / 2))
        is_clump = (index > 0) & (above.fits.counts < np.minimum(1.2 * here.fits.counts, _LARGEST_CLUMP))
        is_too_narrow = (here.radii < floors[climbers]) | (here.fits.counts < fewest[climbers])
        is_misled = (breadth <= _LINE_LIKE) | is_too_narrow | (is_clump & (here.thickness > 0.05))
        urge = np.where(is_misled, 1, urge * (here.fits.counts < most)) * (index + 1 < len(_RADII))

        shows = ~has_shown & (((here.thickness < _THIN) & (breadth > _BROAD) & ~is_misled) | (shares * urge < 0.5))
        planes.counts[climbers[shows]] = here.fits.counts[shows] if index else DOZEN
        weights = shares * (1 - urge)
        values = here.fits.normals, here.fits.heights * (index > 0), here.radii, here.fits.thickness(), here.variances()
        in_chunks(_add_shares, len(climbers), 65536, climbers, 1 - shares, weights, Planes(*values, weights, 1), planes)
        planes.normals[climbers[(weights > 0) & ~(breadth > 1e-10)]] = np.nan

        rows = np.flatnonzero(urge)
        climbers, here, shares, has_shown = (
            climbers[rows],
            above.pick(rows),
            (shares * urge)[rows],
            (has_shown | shows)[rows],
        )
        if not len(rows):
            break


def _next_rung(cloud: Clean, climbers: Ints, radii: Floats, below: _Rung, averages: Floats) -> tuple[_Rung, Floats]:
    """Points that have stopped keep their last row of `averages`."""
    fits = ellipsoids_within(cloud, cloud.points.take(climbers, axis=0), radii, taper=1.0)
    turn = 1 - np.einsum("ij,ij->i", fits.normals, below.fits.normals) ** 2
    averages[climbers, :3] = np.column_stack(
        [np.log(fits.thickness() + 1e-6) * (fits.counts > 5), fits.breadth(), turn]
    )
    averages = averaged(vicinity(cloud).links, averages, climbers, 3)
    log_thickness, breadth, turn, _ = averages.take(climbers, axis=0).T
    return _Rung(fits, radii, np.exp(log_thickness), breadth, turn), averages


def _first_urge(cloud: Clean, climbers: Ints, here: _Rung, above: _Rung) -> Floats:
    """Only noise may make a point leave its dozen, and on a cloud with little sign of noise it must be plain."""
    # Noise looks thinner from further off, or hides the surface altogether. Shape looks thicker.
    growth, n_points = above.thickness / here.thickness, len(cloud.points)
    narrows = _ramp(above.breadth / (here.breadth + 1e-30), 1, 0.8)
    is_noisy_line = _ramp(here.breadth, 0.3, 0.2) * _ramp(here.thickness, 0.04, 0.08) * narrows
    suspicion = _ramp(np.sum((growth < 0.8) | (here.thickness > 0.4) | (is_noisy_line > 0.5)) / n_points, 0.2, 0.4)
    thins, hides = _ramp(growth - 0.7 * suspicion, 0.8, 0.6), _ramp(here.thickness + 0.25 * suspicion, 0.4, 0.5)
    hides *= np.maximum(suspicion, _ramp(above.breadth, 0.5, 0.6))  # a thin limb hides its surface too, but is narrow
    if suspicion < 1:
        thick = np.flatnonzero(here.thickness > 0.3)
        hides[thick] = np.maximum(hides[thick], _flattens_further_off(cloud, climbers[thick]))
    urge = np.maximum(_urge_against_noise(here, above) * np.maximum(thins, hides), is_noisy_line * suspicion)
    return urge * (n_points >= _FEWEST_FOR_NOISE)


def _flattens_further_off(cloud: Clean, centres: Ints) -> Floats:
    """1 on a noisy patch of an otherwise clean cloud, and 0 on limbs, corners and knobs, which stay narrow or thick."""
    around = region(cloud)
    fits = ellipsoids_within(cloud, cloud.points[centres], 5 * around.reach[centres], taper=1.0)
    thickness = around.thickness[centres]
    return (
        _ramp(thickness, 0.3, 0.35) * _ramp(fits.thickness() / thickness, 0.6, 0.45) * _ramp(fits.breadth(), 0.6, 0.7)
    )


def _urge_against_noise(here: _Rung, above: _Rung) -> Floats:
    """The share to climb on: because the normal is still too random, or because a wider one is no more biased."""
    variances = here.variances()
    needed = np.maximum(
        _ramp(np.log2(variances / _TOLERABLE_VARIANCE), -1, 1), _ramp(here.thickness * here.breadth, 0.55, 0.7)
    )
    harmless = _ramp(above.turn / variances, 7, 3.5) * np.maximum(
        _ramp(variances / 5e-5, 1, 2), _ramp(here.fits.counts, 800, 400)
    )
    return np.maximum(needed, harmless * _ramp(above.thickness / here.thickness, 1, 0.8))


@kernel
def _add_shares(
    start: int, stop: int, climbers: Ints, before: Floats, shares: Floats, new: Planes, out: Planes
) -> None:
    """Blend each climber's new plane, by its share, into the plane of the shares that stopped before."""
    for i in range(start, stop):
        v = climbers[i]
        if shares[i] > 0:
            part = shares[i] / (before[i] + shares[i])
            signed = part if part == 1 or dot(row(new.normals, i), row(out.normals, v)) >= 0 else -part
            normal = plus(scaled(row(out.normals, v), 1 - part), scaled(row(new.normals, i), signed))
            set_row(out.normals, v, scaled(normal, 1 / np.sqrt(dot(normal, normal))))
            out.heights[v] = (1 - part) * out.heights[v] + signed * new.heights[i]
            out.radii[v] = (1 - part) * out.radii[v] + part * new.radii[i]
            out.thickness[v] = (1 - part) * out.thickness[v] + part * new.thickness[i]
            out.variances[v] = (1 - part) * out.variances[v] + part * new.variances[i]


@kernel
def _blur_normals(start: int, stop: int, links: Ints, centres: Ints, normals: Floats, out: Floats) -> None:
    for i in range(start, stop):
        own = summed = row(normals, centres[i])
        for j in range(DOZEN):
            other = row(normals, links[centres[i], j])
            if not np.isnan(other[0]):
                summed = plus(summed, scaled(other, dot(own, other)))
        set_row(out, centres[i], scaled(summed, 1 / np.sqrt(dot(summed, summed))))
