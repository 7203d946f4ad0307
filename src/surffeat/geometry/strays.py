"""Which points of a cloud lie on a surface, and which are strays, a filled volume or a curve."""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, minus, row
from surffeat._types import Bools, Floats, Ints
from surffeat.geometry.dimension import is_curve, shows_surface
from surffeat.geometry.parts import label_parts
from surffeat.geometry.vicinity import DOZEN, Vicinity, region, vicinity
from surffeat.surface.clean import Clean

_JUMP = 2.0  # in reach, from a point to its neighbour. The tails of Gaussian noise stay below it
_ROUND = 0.2  # sphericity: a dozen random points in space have 0.35, and on a sphere of only 42 points 0.12
_REALLY_FLAT = 0.015  # sphericity: fog in a box 20 times as wide as high has 0.04
_FOG_SHARE = 0.05  # of strays among the sparse points that are not flat. Two real scans have 0.01 and 0.025
_FEWEST_FOR_A_VOLUME = 500  # points: an animal of 250 fills space as well as random ones do
_SMALL_GROUP = 384  # too few to look at with more than a dozen neighbours


def on_surface(clean: Clean) -> Bools:
    """Strays are told by a jump in density or by filling space, never by being sparse alone."""
    (links, reaches, fits), around, n = vicinity(clean), region(clean), len(clean.points)
    if n < 3 or is_curve(clean):
        return np.zeros(n, bool)
    n_jumps, is_round = np.empty(n, np.uint8), around.sphericity > _ROUND
    in_chunks(_count_jumps, n, 65536, links, reaches, n_jumps)
    edgy = np.flatnonzero(n_jumps)
    is_cut_off = n_jumps[edgy] + (n_jumps[links[edgy]] > 0).sum(axis=1) >= DOZEN
    if not (is_round.any() or is_cut_off.any() or n_jumps.max() >= DOZEN // 2):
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
    accepted = is_large & (~fills_space | ((sizes > len(group) / 2) & (len(group) < _FEWEST_FOR_A_VOLUME)))
    # The far, noisy part of a scan fills space too, but it comes without many loners.
    may_be_noise = (np.bincount(group, is_fog) == 0) | (sizes > max(int(is_loner.sum()), DOZEN) / _FOG_SHARE)
    undecided = is_large & ~accepted & may_be_noise
    # Small groups are judged together: repeated scans of one surface are a little ball of points for each sample.
    is_small = undecided & (sizes < _SMALL_GROUP)
    if is_small.any():
        accepted[is_small] = shows_surface(clean, np.flatnonzero(is_small[group]))
    for number in np.flatnonzero(undecided & ~is_small):
        accepted[number] = shows_surface(clean, np.flatnonzero(group == number))
    return accepted[group]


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
