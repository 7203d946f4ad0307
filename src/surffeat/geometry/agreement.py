"""Signs that make a cloud's normals agree with each other.

Clusters of points merge, round by round, across their surest borders. A border is judged by the votes of all its links,
so no single link can turn half of a shape over, as one of a spanning tree can.
"""

from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.threads import in_chunks, per_thread
from surffeat._kernels.vectors import dot, minus, triple
from surffeat._types import Floats, Ints
from surffeat.geometry.sightings import sightings
from surffeat.geometry.vicinity import DOZEN
from surffeat.surface.adjacency import Neighbors, group_by

_EXPOSURE_VOTE = 0.5  # for each link: less than a smooth border's votes, and more than a sharp rim's
_GLIMPSE = 0.06  # of a cavity, through the gaps between the points around it
_HALF_TRUSTED_DOUBT = 0.15


class _Level(NamedTuple):
    """Clusters, and for each entry of `borders.indices` what its links say."""

    borders: Neighbors
    votes: Floats  # positive if the two clusters agree as they are
    n_links: Floats  # empty while the clusters are single points
    sightings: Floats  # (clusters, 2) from outside: of the front less those of the back, and of both


def agreeing_signs(
    points: Floats, normals: Floats, links: Ints, thickness: Floats, reaches: Floats, told: Floats
) -> tuple[Floats, Ints]:
    """Return 1 or -1 for each normal, and its connected part. Those that are `told` theirs are all in one part."""
    n, votes = len(points), np.empty(links.size, np.float32)
    typical_thickness, typical_reach = (float(np.median(values[:: n // 4096 + 1])) for values in (thickness, reaches))
    in_chunks(_judge_links, n, 16384, points, normals, links, np.maximum(thickness - typical_thickness, 0), votes)
    borders = Neighbors(np.arange(0, links.size + 1, DOZEN, dtype=np.uint32), links.ravel())
    level = _Level(borders, votes, np.empty(0, np.float32), sightings(points, normals, typical_reach))
    if not told.any():
        return _solve(level)
    cluster, first_signs = (
        np.where(told, 0, np.cumsum(told == 0)).astype(np.uint32),
        np.where(told, told, 1).astype(np.float32),
    )
    signs, part = _solve(_contracted(level, cluster, first_signs))
    return (signs * signs[0])[cluster] * first_signs, part[cluster]


def _solve(level: _Level) -> tuple[Floats, Ints]:
    n = len(level.sightings)
    cluster, signs = np.arange(n, dtype=np.uint32), np.ones(n, np.float32)
    partners, agreements = np.empty(n, np.uint32), np.empty(n, np.float32)
    in_chunks(_choose_partners, n, 32768, level, partners, agreements)
    if _merge(partners, agreements, cluster, signs) == n:
        return signs, cluster
    coarse_signs, part = _solve(_contracted(level, cluster, signs))
    signs *= coarse_signs[cluster]
    for _ in range(2):
        before = signs.copy()
        in_chunks(_follow_majority, n, 32768, level, before, signs)
        if np.array_equal(before, signs):
            break
    return signs, part[cluster]


def _contracted(level: _Level, cluster: Ints, signs: Floats) -> _Level:
    """The level whose clusters are these, each with its members turned by their signs."""
    n = int(cluster.max()) + 1
    members, degrees = group_by(cluster, n), np.diff(level.borders.offsets)
    sizes, seen = np.zeros(n + 1, np.uint32), np.zeros((n, 2), np.float32)
    pieces: dict[int, tuple[np.ndarray, ...]] = {}
    places = per_thread(lambda: np.zeros((n, 2), np.uint32))

    def sum_borders(start: int, stop: int) -> None:
        room = int(degrees[members.indices[members.offsets[start] : members.offsets[stop]]].sum())
        out = _Level(
            Neighbors(sizes, np.empty(room, np.uint32)), np.empty(room, np.float32), np.empty(room, np.float32), seen
        )
        end = _sum_borders(start, stop, level, cluster, signs, members, places(), out)
        pieces[start] = out.borders.indices[:end], out.votes[:end], out.n_links[:end]

    in_chunks(sum_borders, n, 4096)
    others, votes, n_links = (np.concatenate([pieces[start][i] for start in sorted(pieces)]) for i in range(3))
    return _Level(Neighbors(np.cumsum(sizes, dtype=np.uint32), others), votes, n_links, seen)


@kernel
def _judge_links(
    start: int, stop: int, points: Floats, normals: Floats, links: Ints, excess: Floats, out: Floats
) -> None:
    """On a circular arc each normal is the other's mirror image, and on opposite sides of a thin plate too."""
    for v in range(start, stop):
        for j in range(DOZEN):
            w = links[v, j]
            a, b, chord = triple(normals, v), triple(normals, w), minus(triple(points, w), triple(points, v))
            rise, fall, inverse = dot(a, chord), dot(b, chord), 1 / (dot(chord, chord) + 1e-300)
            agreement = dot(a, b) - 2 * rise * fall * inverse
            doubt = 1 - abs(agreement) + 0.5 * (rise * rise + fall * fall) * inverse + excess[v] + excess[w]
            out[DOZEN * v + j] = agreement / (1 + (doubt * (1 / _HALF_TRUSTED_DOUBT)) ** 2) if v != w else 0.0


@step
def _n_links(level: _Level, border: int) -> float:
    return level.n_links[border] if len(level.n_links) else 1.0


@step
def _verdict(level: _Level, a: int, border: int) -> float:
    """A border's votes, and those of the outside: two clusters that show it the same side agree."""
    seen, b = level.sightings, level.borders.indices[border]
    if not len(level.n_links):  # single points are too seldom seen
        return level.votes[border]
    both = seen[a, 0] * seen[b, 0] / ((seen[a, 1] + 3) * (seen[b, 1] + 3))
    return level.votes[border] + _EXPOSURE_VOTE * level.n_links[border] * np.sign(both) * max(abs(both) - _GLIMPSE, 0)


@kernel
def _choose_partners(start: int, stop: int, level: _Level, partners: Ints, agreements: Floats) -> None:
    for a in range(start, stop):
        partner, surest, agreement = np.uint32(a), 0.0, 1.0
        for border in range(level.borders.offsets[a], level.borders.offsets[a + 1]):
            verdict = _verdict(level, a, border)
            sureness = abs(verdict) / (_n_links(level, border) + DOZEN)  # the mean vote, less on a short border
            if sureness > surest:
                partner, surest, agreement = level.borders.indices[border], sureness, verdict
        partners[a], agreements[a] = partner, 1 if agreement > 0 else -1


@step
def _root(parents: Ints, signs: Floats, a: Any) -> tuple[int, float]:
    """Each sign is relative to the parent's. Paths are halved on the way."""
    sign = 1.0
    while parents[a] != a:
        signs[a], parents[a] = signs[a] * signs[parents[a]], parents[parents[a]]
        sign, a = sign * signs[a], np.int64(parents[a])
    return a, sign


@kernel
def _merge(partners: Ints, agreements: Floats, parents: Ints, signs: Floats) -> int:
    """Join each cluster with its partner. Leave the new clusters' numbers in `parents`, and count them."""
    for a in range(len(parents)):
        (first, sign), (second, other_sign) = _root(parents, signs, a), _root(parents, signs, np.int64(partners[a]))
        if first != second:
            parents[max(first, second)], signs[max(first, second)] = (
                min(first, second),
                sign * other_sign * agreements[a],
            )
    count = 0
    for a in range(len(parents)):  # a parent comes before its children
        is_root = parents[a] == a
        parents[a], signs[a] = count if is_root else parents[parents[a]], signs[a] * signs[parents[a]]
        count += is_root
    return count


@kernel
def _sum_borders(
    start: int, stop: int, level: _Level, cluster: Ints, signs: Floats, members: Neighbors, places: Ints, out: _Level
) -> int:
    """Write each cluster's number of borders after its offset, and return their sum.

    A row of `places` holds 1 + the last cluster that met that one, and where their border is listed.
    """
    end, others, votes, n_links = 0, out.borders.indices, out.votes, out.n_links
    for own in range(start, stop):
        first = end
        for member in range(members.offsets[own], members.offsets[own + 1]):
            a = members.indices[member]
            out.sightings[own, 0] += signs[a] * level.sightings[a, 0]
            out.sightings[own, 1] += level.sightings[a, 1]
            for border in range(level.borders.offsets[a], level.borders.offsets[a + 1]):
                b = level.borders.indices[border]
                other = cluster[b]
                if other != own:
                    if places[other, 0] != own + 1:
                        places[other, 0], places[other, 1] = own + 1, end
                        others[end], votes[end], n_links[end] = other, 0, 0
                        end += 1
                    votes[places[other, 1]] += signs[a] * signs[b] * level.votes[border]
                    n_links[places[other, 1]] += _n_links(level, border)
        out.borders.offsets[own + 1] = end - first
    return end


@kernel
def _follow_majority(start: int, stop: int, level: _Level, signs: Floats, out: Floats) -> None:
    """Turn over the clusters whose borders, now that all have a side, mostly disagree with them."""
    for a in range(start, stop):
        summed = 0.0
        for border in range(level.borders.offsets[a], level.borders.offsets[a + 1]):
            summed += signs[level.borders.indices[border]] * _verdict(level, a, border)
        out[a] = -signs[a] if summed * signs[a] < 0 else signs[a]
