"""Which points of a cloud lie on a surface, and which are strays, a filled volume or a curve."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, minus, row
from surffeat._remembered import remembered
from surffeat._types import Bools, Floats, Ints
from surffeat.geometry.ellipsoids import Ellipsoids, ellipsoids_of
from surffeat.geometry.parts import label_parts
from surffeat.geometry.vicinity import DOZEN, Vicinity, cloud_of, region, vicinity
from surffeat.neighborhoods.nearest import nearest
from surffeat.surface.clean import Clean

_JUMP = 2.0  # in reach, from a point to its neighbour. The tails of Gaussian noise stay below it
_ROUND = 0.2  # sphericity: a dozen random points in space have 0.35, and on a sphere of only 42 points 0.12
_REALLY_FLAT = 0.015  # sphericity
_FOG_SHARE = 0.05
_VOLUME_THICKNESS = 0.45  # a filled volume has 0.52 with a dozen points, and more with more
_CURVE_BREADTH = 0.1
_PILOTS = 128
_PILOT_COUNTS = DOZEN * 4 ** np.arange(6)


class Sheet(NamedTuple):
    """The points on a surface, as a cloud of their own: what is computed on it cannot depend on the strays."""

    cloud: Clean
    vertices: Ints  # their numbers in the whole cloud
    n_whole: int

    def spread(self, values: np.ndarray, fill: float = np.nan) -> np.ndarray:
        """Rows for the whole cloud, from the sheet's."""
        if len(values) == self.n_whole:
            return values
        whole = np.full((self.n_whole, *values.shape[1:]), fill, values.dtype)
        whole[self.vertices] = values
        return whole


def without_strays(clean: Clean) -> Clean:
    """What sets the centre, size and default radii. A mesh, or a cloud that is no surface, stays whole."""
    if clean.mesh is not None or not len((sheet := sheet_of(clean)).vertices):
        return clean
    return sheet.cloud


def sheet_of(clean: Clean) -> Sheet:
    """It is empty if the cloud is no surface."""
    n = len(clean.points)
    return _proper_sheet(clean) or Sheet(clean, np.arange(n), n)  # a Clean that remembered itself would be freed late


@remembered
def _proper_sheet(clean: Clean) -> Sheet | None:
    vertices = np.flatnonzero(_on_surface(clean))
    n = len(clean.points)
    return None if len(vertices) == n else Sheet(cloud_of(clean.points[vertices]), vertices, n)


def _on_surface(clean: Clean) -> Bools:
    """Strays are told by a jump in density or by filling space, never by being sparse alone."""
    (links, reaches, fits), around, n = vicinity(clean), region(clean), len(clean.points)
    if n < 3 or (np.mean(around.breadth < 2 * _CURVE_BREADTH) > 0.5 and _is_curve(clean)):
        return np.zeros(n, bool)
    n_jumps, is_round = np.empty(n, np.uint8), around.sphericity > _ROUND
    in_chunks(_count_jumps, n, 65536, links, reaches, n_jumps)
    if not is_round.any() and n_jumps.max() < 2:
        return np.ones(n, bool)
    is_loner, is_sparse = n_jumps >= DOZEN // 2, reaches > _JUMP * np.quantile(reaches, 0.25)
    core = _in_surface_groups(clean, is_loner, is_round, is_sparse)
    accepted = core.copy()
    for _ in range(3 if core.mean() > 0.05 else 0):
        _add_fringe(clean, accepted)

    # Some of a fog passes for surface by chance. Where there is one, what is as sparse must be really flat.
    is_doubtful = is_sparse & (np.maximum(around.sphericity, fits.thickness() * fits.breadth()) > _REALLY_FLAT)
    if not accepted.any() or np.sum(~accepted) < max(DOZEN, _FOG_SHARE * is_doubtful.sum()):
        return accepted
    is_loner |= ~core | (is_doubtful & (reaches > 0.3 * np.median(reaches[~accepted])))
    in_chunks(_flag_hovering, n, 65536, clean.points, vicinity(clean), is_loner.copy(), is_loner)
    group = _groups(clean, np.where(is_loner, -1, 0))
    accepted = np.bincount(group)[group] > DOZEN
    _add_fringe(clean, accepted, beside_flat=False)
    return accepted


def _groups(clean: Clean, classes: Ints) -> Ints:
    """Number the connected groups of points of one class and a like density. Points of class -1 stay alone."""
    (links, reaches, _), n = vicinity(clean), len(clean.points)
    peers = np.empty((n, DOZEN + 1), np.uint32)
    in_chunks(_list_peers, n, 65536, links, reaches, classes.astype(np.int8), peers)
    return label_parts(n, peers)


def _in_surface_groups(clean: Clean, is_loner: Bools, is_round: Bools, is_sparse: Bools) -> Bools:
    is_fog = is_round & is_sparse
    group = _groups(clean, np.where(is_loner, -1, is_fog))
    sizes = np.bincount(group)
    is_large, fills_space = sizes > min(DOZEN, len(group) // 2), np.bincount(group, is_round) >= sizes / 2
    accepted = is_large & ~fills_space
    # The far, noisy part of a scan fills space too, but it comes without many loners.
    may_be_noise = (np.bincount(group, is_fog) == 0) | (sizes > max(is_loner.sum(), DOZEN) / _FOG_SHARE)
    undecided = is_large & fills_space & may_be_noise
    # Small groups are judged together: repeated scans of one surface are a little ball of points for each sample.
    is_small = undecided & (sizes < 8 * _PILOT_COUNTS[1])
    if is_small.any():
        accepted[is_small] = _shows_surface(clean, np.flatnonzero(is_small[group]))
    for number in np.flatnonzero(undecided & ~is_small):
        accepted[number] = _shows_surface(clean, np.flatnonzero(group == number))
    return accepted[group]


def _pilot_fits(clean: Clean, members: Ints, count: int) -> Ellipsoids:
    pilots = members[:: len(members) // (_PILOTS if len(members) > 8 * _PILOTS else len(members))].astype(np.int64)
    return ellipsoids_of(clean.points, pilots, nearest(clean, pilots, count)[0])


def _counts_up_to(most: float) -> list[int]:
    return [int(count) for count in _PILOT_COUNTS if count <= max(most, DOZEN)]


def _is_curve(clean: Clean) -> bool:
    """Scan lines are not: wide enough neighbourhoods span several."""
    everyone = np.arange(len(clean.points))
    fits = (_pilot_fits(clean, everyone, count) for count in _counts_up_to(len(everyone) / 4))
    return all(np.median(fit.breadth() * (1 - fit.thickness())) < _CURVE_BREADTH for fit in fits)


def _shows_surface(clean: Clean, members: Ints) -> bool:
    """Whether points that fill space at close range are flat from further off, as a noisy surface is."""
    fits = (_pilot_fits(clean, members, count) for count in _counts_up_to(len(members) / 8))
    return any(np.median(fit.thickness()) < _VOLUME_THICKNESS and np.median(fit.breadth()) > 0.3 for fit in fits)


def _add_fringe(clean: Clean, accepted: Bools, *, beside_flat: bool = True) -> None:
    """Take back the points that adjoin accepted ones without a jump in density, or lie in their planes."""
    (links, reaches, fits), around, rest = vicinity(clean), region(clean), np.flatnonzero(~accepted)
    rest = rest[accepted[links[rest]].sum(axis=1) >= 3]
    others = links[rest]
    if beside_flat:
        chords = clean.points[others] - clean.points[rest, None]
        lengths, heights = np.linalg.norm(chords, axis=2), abs(np.einsum("ijk,ijk->ij", chords, fits.normals[others]))
        backs = ((heights < 0.3 * lengths) & (lengths < 8 * reaches[others])) | (
            reaches[rest, None] < _JUMP * reaches[others]
        )
    else:
        backs = np.zeros(others.shape, bool)
    # The last points in the tails of heavy noise are far apart.
    tail = (4 if beside_flat else 3) * np.minimum(reaches[others], around.reach[others])
    backs |= (around.thickness[others] > 0.25) & (reaches[rest, None] < tail)
    accepted[rest] = 2 * (backs & accepted[others]).sum(axis=1) > accepted[others].sum(axis=1)


@kernel
def _flag_hovering(start: int, stop: int, points: Floats, near: Vicinity, is_stray: Bools, out: Bools) -> None:
    """Flag the points that lie well off the planes of all their neighbours that are flatter than they."""
    links, reaches, fits = near
    for v in range(start, stop):
        n_below = n_beside = 0
        for j in range(DOZEN):
            w = links[v, j]
            if not is_stray[w] and 4 * fits.variances[w, 2] < fits.variances[v, 2]:
                height = dot(minus(row(points, v), row(points, w)), row(fits.normals, w))
                is_below = height * height > 25 * fits.variances[w, 2] + (0.25 * reaches[w]) ** 2
                n_below, n_beside = n_below + is_below, n_beside + (not is_below)
        out[v] |= n_below >= DOZEN // 2 and n_below > 3 * n_beside


@kernel
def _count_jumps(start: int, stop: int, links: Ints, reaches: Floats, out: Ints) -> None:
    """Count the neighbours that lie in much denser company."""
    for v in range(start, stop):
        count = 0
        for j in range(DOZEN):
            count += reaches[v] > _JUMP * reaches[links[v, j]]
        out[v] = count


@kernel
def _list_peers(start: int, stop: int, links: Ints, reaches: Floats, classes: Ints, out: Ints) -> None:
    """List each point, and its neighbours of the same class and a like density. Class -1 has no peers."""
    for v in range(start, stop):
        out[v, 0] = v
        for j in range(DOZEN):
            w = links[v, j]
            is_alike = max(reaches[v], reaches[w]) <= _JUMP * min(reaches[v], reaches[w])
            out[v, j + 1] = w if is_alike and classes[v] == classes[w] >= 0 else v
