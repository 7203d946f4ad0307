"""Signs that make a cloud's normals agree with each other.

Clusters of points merge, round by round, across their surest borders. A border is judged by the votes of all its links,
so no single link can turn half of a shape over, as one of a spanning tree can.
"""

from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, minus, row, tangents, triple
from surffeat._types import Bools, Floats, Ints
from surffeat.geometry.vicinity import DOZEN
from surffeat.surface.adjacency import Neighbors, group_by

_EXPOSURE_VOTE = 0.5  # for each link: less than a smooth border's votes, and more than a sharp rim's
_GLIMPSE = 0.06  # of a cavity, through the gaps between the points around it
_HALF_TRUSTED_DOUBT = 0.15
_MOST_VIEWED_POINTS, _MOST_PIXELS = 2**16, 512
# Towards a cube's faces, edges and corners, askew so that no box is seen edge on.
_VIEWS = (np.indices((3, 3, 3)).reshape(3, -1).T[:13] - 1) @ [
    [0.96, 0.2, -0.19],
    [-0.17, 0.97, 0.17],
    [0.22, -0.13, 0.97],
]
_VIEWS /= np.linalg.norm(_VIEWS, axis=1, keepdims=True)


class _Level(NamedTuple):
    """Clusters, and for each entry of `borders.indices` what its links say."""

    borders: Neighbors
    votes: Floats  # positive if the two clusters agree as they are
    n_links: Floats
    sightings: Floats  # (clusters, 2) from outside: of the front less those of the back, and of both


def agreeing_signs(
    points: Floats, normals: Floats, links: Ints, thickness: Floats, reach: float, is_fixed: Bools
) -> tuple[Floats, Ints]:
    """Return 1 or -1 for each normal, and its connected part. Fixed normals get 1, and are all in one part.

    `reach` is the typical length of a point's longest link.
    """
    n, votes = len(points), np.empty(links.size, np.float32)
    excess = np.maximum(thickness - np.median(thickness[:: n // 4096 + 1]), 0)
    in_chunks(_judge_links, n, 16384, points, normals, links, excess, votes)
    borders = Neighbors(np.arange(0, links.size + 1, DOZEN, dtype=np.uint32), links.ravel())
    level = _Level(borders, votes, np.ones(links.size, np.float32), _sightings(points, normals, reach))
    if not is_fixed.any():
        return _solve(level)
    cluster = np.where(is_fixed, 0, np.cumsum(~is_fixed)).astype(np.uint32)
    signs, part = _solve(_contracted(level, cluster, np.ones(n, np.float32)))
    return (signs * signs[0])[cluster], part[cluster]


def _solve(level: _Level) -> tuple[Floats, Ints]:
    n = len(level.sightings)
    cluster, signs = np.arange(n, dtype=np.uint32), np.ones(n, np.float32)
    partners, agreements = np.empty(n, np.uint32), np.empty(n, np.float32)
    in_chunks(_choose_partners, n, 65536, level, partners, agreements)
    if _merge(partners, agreements, cluster, signs) == n:
        return signs, cluster
    coarse_signs, part = _solve(_contracted(level, cluster, signs))
    signs *= coarse_signs[cluster]
    for _ in range(2):
        in_chunks(_follow_majority, n, 65536, level, signs.copy(), signs)
    return signs, part[cluster]


def _contracted(level: _Level, cluster: Ints, signs: Floats) -> _Level:
    n, room = int(cluster.max()) + 1, len(level.votes) + 1
    borders = Neighbors(np.zeros(n + 1, np.uint32), np.empty(room, np.uint32))
    out = _Level(borders, np.empty(room, np.float32), np.empty(room, np.float32), np.zeros((n, 2), np.float32))
    _sum_borders(level, cluster, signs, group_by(cluster, n), np.full(n, -1), out)
    end = borders.offsets[-1]
    return _Level(Neighbors(borders.offsets, borders.indices[:end]), out.votes[:end], out.n_links[:end], out.sightings)


def _sightings(points: Floats, normals: Floats, reach: float) -> Floats:
    """Look at the cloud from all round. Only one side of a solid's wall is ever seen, however thin it is."""
    stride, sightings = len(points) // _MOST_VIEWED_POINTS + 1, np.zeros((len(points), 2), np.float32)
    viewed = points[::stride] - points[::stride].mean(axis=0)
    radius = np.sqrt(np.einsum("ij,ij->i", viewed, viewed).max()) + 1e-300
    side = int(min(2 * radius / (1.2 * reach * stride**0.5 + 1e-300), _MOST_PIXELS)) + 1  # five points to a pixel
    seen, turned = np.zeros((len(viewed), 2), np.float32), np.ascontiguousarray(normals[::stride])
    for view in _VIEWS:
        for towards in (view, -view):
            _look(viewed / radius, turned, tuple(towards), np.full((side, side), -2.0), np.full((side, side), -1), seen)
    seen[:, 1] += seen[:, 1].mean() / 4  # so that what is seldom seen counts for little
    sightings[::stride] = seen
    return sightings


@kernel
def _look(points: Floats, normals: Floats, towards: tuple, depths: Floats, front: Ints, out: Floats) -> None:
    """Add a sighting to the foremost point of each pixel. The points lie in the unit ball."""
    (right, up), half = tangents(towards), 0.4999 * len(depths)
    for v in range(len(points)):
        point = row(points, v)
        x, y = int((dot(point, right) + 1) * half), int((dot(point, up) + 1) * half)
        if dot(point, towards) > depths[x, y]:
            depths[x, y], front[x, y] = dot(point, towards), v
    for x in range(len(front)):
        for y in range(len(front)):
            if front[x, y] >= 0:
                cosine = dot(row(normals, front[x, y]), towards)
                out[front[x, y], 0] += cosine
                out[front[x, y], 1] += abs(cosine)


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
def _verdict(level: _Level, a: int, border: int) -> float:
    """A border's votes, and those of the outside: two clusters that show it the same side agree."""
    seen, b = level.sightings, level.borders.indices[border]
    both = seen[a, 0] * seen[b, 0] / ((seen[a, 1] + 3) * (seen[b, 1] + 3))
    return level.votes[border] + _EXPOSURE_VOTE * level.n_links[border] * np.sign(both) * max(abs(both) - _GLIMPSE, 0)


@kernel
def _choose_partners(start: int, stop: int, level: _Level, partners: Ints, agreements: Floats) -> None:
    for a in range(start, stop):
        partner, surest, agreement = np.uint32(a), 0.0, 1.0
        for border in range(level.borders.offsets[a], level.borders.offsets[a + 1]):
            verdict = _verdict(level, a, border)
            sureness = abs(verdict) / (level.n_links[border] + DOZEN)  # the mean vote, less on a short border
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
def _sum_borders(level: _Level, cluster: Ints, signs: Floats, members: Neighbors, places: Ints, out: _Level) -> None:
    """`places` holds where each cluster was last listed as a neighbour."""
    end = 0
    for own in range(len(places)):
        first = end
        for member in range(members.offsets[own], members.offsets[own + 1]):
            a = members.indices[member]
            out.sightings[own, 0] += signs[a] * level.sightings[a, 0]
            out.sightings[own, 1] += level.sightings[a, 1]
            for border in range(level.borders.offsets[a], level.borders.offsets[a + 1]):
                b = level.borders.indices[border]
                other = cluster[b]
                if other != own:
                    if places[other] < first:
                        places[other], out.borders.indices[end], out.votes[end], out.n_links[end] = end, other, 0, 0
                        end += 1
                    out.votes[places[other]] += signs[a] * signs[b] * level.votes[border]
                    out.n_links[places[other]] += level.n_links[border]
        out.borders.offsets[own + 1] = end


@kernel
def _follow_majority(start: int, stop: int, level: _Level, signs: Floats, out: Floats) -> None:
    """Turn over the clusters whose borders, now that all have a side, mostly disagree with them."""
    for a in range(start, stop):
        summed = 0.0
        for border in range(level.borders.offsets[a], level.borders.offsets[a + 1]):
            summed += signs[level.borders.indices[border]] * _verdict(level, a, border)
        out[a] = -signs[a] if summed * signs[a] < 0 else signs[a]
