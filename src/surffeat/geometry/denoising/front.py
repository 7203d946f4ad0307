"""Triangles through a cloud's points, by an advancing front over their Delaunay triangles (Cohen-Steiner and Da 2004).

It needs no normals, which is what lets it follow a limb with five points around it. The most plausible triangle is
added first, so doubtful places are settled last, by what surrounds them. The result is always an oriented manifold.
"""

import heapq
from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import Vector, cross, dot, face_normal, minus, plus, scaled, set_row, triple
from surffeat._types import Bools, Floats, Ints
from surffeat.geometry.parts import label_parts
from surffeat.surface.adjacency import Neighbors, group_by

_GENTLE, _FOLDED = np.cos(np.radians([30, 150]))  # of the turn from one triangle to the next
# Weights of a turn against a triangle's size. The paper takes every gentle one first, which bridges the gap between
# two legs. These did best on 1,024 points of training humans, and fail on different ones.
_STIFFNESSES = 3.0, 2.0, 4.5, 1.5, 6.0
_HANDLE = 0.6  # as bad as a seam of this length, on a surface of area 1
_LONGEST_WALK = 200  # in edges
_UNUSED, _INSIDE = -1, -2


class _Candidates(NamedTuple):
    points: Floats
    triangles: Ints
    radii: Floats  # of the smallest empty sphere through each
    edges: Ints  # (t, 3) the one opposite each corner
    around: Neighbors  # for each edge the corners opposite it, as places in `triangles.ravel()`


class _Front(NamedTuple):
    """The boundary of the faces so far. Each vertex is on it at most once, and owns the edge that leaves it."""

    after: Ints  # or _UNUSED or _INSIDE
    before: Ints
    edge: Ints
    normals: Floats  # of the face behind that edge
    is_taken: Bools  # by edge
    faces: Ints
    n_faces: Ints  # (1,)
    stiffness: float


def advance_front(points: Floats, limits: Floats) -> tuple[Ints, Ints]:
    """The faces, and each point's successor on their boundary, or a negative number.

    No face's empty sphere has a radius above the `limits` of its corners.
    """
    # Points on a grid have no one Delaunay triangulation, and Qhull is slow to find that out.
    shaken = points + 1e-5 * limits[:, None] * np.random.default_rng(0).normal(size=points.shape)
    candidates = _candidates(shaken, limits)
    seeds = np.argsort(candidates.radii)
    attempts = {0: _attempt(candidates, seeds, _STIFFNESSES[0])}

    def try_another(index: int, _: int) -> None:
        attempts[index + 1] = _attempt(candidates, seeds, _STIFFNESSES[index + 1])

    if _count_flaws(attempts[0]):
        in_chunks(try_another, len(_STIFFNESSES) - 1, 1)
    return min((attempts[index] for index in sorted(attempts)), key=_count_flaws)


def _attempt(candidates: _Candidates, seeds: Ints, stiffness: float) -> tuple[Ints, Ints]:
    n = len(candidates.points)
    after, before, edge = np.full((3, n), _UNUSED)
    is_taken, faces = np.zeros(len(candidates.around.offsets), bool), np.empty((len(seeds), 3), np.int64)
    front = _Front(after, before, edge, np.zeros((n, 3)), is_taken, faces, np.zeros(1, np.int64), stiffness)
    _grow(candidates, seeds, front)
    return faces[: front.n_faces[0]].copy(), after


def _count_flaws(attempt: tuple[Ints, Ints]) -> float:
    """The points that are left out or on a boundary, and the handles, by Euler's formula."""
    faces, after = attempt
    n, tails = len(after), np.flatnonzero(after >= 0)
    n_unused, n_edges = np.count_nonzero(after == _UNUSED), (3 * len(faces) + len(tails)) / 2
    n_pieces = int(label_parts(n, faces).max()) + 1 - n_unused
    n_loops = len(np.unique(label_parts(n, np.column_stack([tails, after[tails]]))[tails]))
    n_handles = n_pieces - (n - n_unused - n_edges + len(faces) + n_loops) / 2
    return float(n_unused + len(tails) + _HANDLE * n**0.5 * n_handles)


def _candidates(points: Floats, limits: Floats) -> _Candidates:
    from scipy.spatial import Delaunay

    cells = Delaunay(points)
    cell, corner = np.nonzero(cells.neighbors < np.arange(len(cells.neighbors))[:, None])
    triangles = cells.simplices[cell[:, None], (corner[:, None] + [1, 2, 3]) % 4].astype(np.int64)
    other = cells.neighbors[cell, corner]
    near = cells.simplices[cell, corner]
    far = np.where(other < 0, near, cells.simplices.sum(axis=1)[other] - triangles.sum(axis=1))
    radii = np.empty(len(triangles))
    _measure_spheres(points, triangles, np.column_stack([near, far]), radii)
    is_small = radii < limits[triangles].min(axis=1)
    triangles, radii = triangles[is_small], radii[is_small]
    first, second = triangles[:, [1, 2, 0]], triangles[:, [2, 0, 1]]
    keys, edges = np.unique(np.minimum(first, second) * len(points) + np.maximum(first, second), return_inverse=True)
    return _Candidates(points, triangles, radii, edges, group_by(edges.ravel().astype(np.uint32), len(keys)))


@kernel
def _measure_spheres(points: Floats, triangles: Ints, apexes: Ints, out: Floats) -> None:
    """The sphere starts on the circumcircle, and moves off the plane until the apex on each side is out of it."""
    for t in range(len(triangles)):
        origin = triple(points, triangles[t, 0])
        a, b = minus(triple(points, triangles[t, 1]), origin), minus(triple(points, triangles[t, 2]), origin)
        normal = cross(a, b)
        square = dot(normal, normal) + 1e-300
        centre = scaled(plus(scaled(cross(b, normal), dot(a, a)), scaled(cross(normal, a), dot(b, b))), 0.5 / square)
        shift = 0.0
        for side in range(2):
            apex = minus(triple(points, apexes[t, side]), origin)
            depth = 2 * dot(apex, centre) - dot(apex, apex)
            shift = max(shift, depth / (2 * abs(dot(apex, normal)) / np.sqrt(square) + 1e-12))
        out[t] = np.sqrt(dot(centre, centre) + shift * shift) if square > 1e-60 else np.inf


@step
def _unit_normal(points: Floats, a: int, b: int, c: int) -> Vector:
    normal = face_normal(points, (a, b, c))
    return scaled(normal, 1 / np.sqrt(dot(normal, normal)))


@step
def _edge_opposite(candidates: _Candidates, place: int, vertex: int) -> int:
    """Of the triangle that has the corner `place`."""
    t = place // 3
    corner = (candidates.triangles[t, 1] == vertex) + 2 * (candidates.triangles[t, 2] == vertex)
    return int(candidates.edges[t, corner])


@step
def _cosine(candidates: _Candidates, front: _Front, a: int, b: int, place: int, behind: Vector) -> float:
    """Of the turn from `behind`, over the edge from a to b, to the triangle with the apex `place`. -1 if barred."""
    c = candidates.triangles[place // 3, place % 3]
    normal = _unit_normal(candidates.points, b, a, c)
    for owner, meets, opposite in ((c, front.before[a] == c, b), (b, front.after[b] == c, a)):
        if meets:
            if dot(normal, triple(front.normals, owner)) < _FOLDED:
                return -1.0
        elif front.is_taken[_edge_opposite(candidates, place, opposite)]:
            return -1.0
    return -1.0 if front.after[c] == _INSIDE else float(dot(normal, behind))


@step
def _partner(candidates: _Candidates, front: _Front, a: int, place: int, least_cosine: float) -> tuple[int, int]:
    """A triangle that reaches across to the front needs a second beside it, or its apex would be on the front twice.

    Return the front's edge, by its owner, and the apex of that second triangle; or -1.
    """
    b, c = front.after[a], candidates.triangles[place // 3, place % 3]
    normal, least, best = _unit_normal(candidates.points, b, a, c), np.inf, (-1, -1)
    for owner, apex in ((c, a), (front.before[c], b)):
        edge = front.edge[owner]
        for i in range(candidates.around.offsets[edge], candidates.around.offsets[edge + 1]):
            other: Any = np.int64(candidates.around.indices[i])
            if candidates.triangles[other // 3, other % 3] == apex and candidates.radii[other // 3] < least:
                own = _unit_normal(candidates.points, front.after[owner], owner, apex)
                cosine = min(dot(own, normal), dot(own, triple(front.normals, owner)))
                if cosine > least_cosine and not front.is_taken[_edge_opposite(candidates, other, c)]:
                    least, best = candidates.radii[other // 3], (owner, other)
    return best


@step
def _best(candidates: _Candidates, front: _Front, a: int) -> tuple[float, int]:
    """The cost and the apex of the cheapest triangle that can go on the edge from a. The apex is -1 if none can."""
    b, edge, least, best, best_cosine = front.after[a], front.edge[a], np.inf, -1, 0.0
    for i in range(candidates.around.offsets[edge], candidates.around.offsets[edge + 1] if b >= 0 else 0):
        place: Any = np.int64(candidates.around.indices[i])
        if candidates.radii[place // 3] < least:
            cosine = _cosine(candidates, front, a, b, place, triple(front.normals, a))
            cost = candidates.radii[place // 3] * (1 + front.stiffness * (1 - cosine))
            if cosine > _FOLDED and cost < least:
                least, best, best_cosine = cost, place, cosine
    if best < 0 or not _reaches_across(candidates, front, a, best):
        return least, best
    if best_cosine > _GENTLE and _partner(candidates, front, a, best, _GENTLE)[0] >= 0:
        return least, best
    # Joining two loops makes a handle, and one with a sharp turn is more often two parts that touch.
    splits = _is_near_on_loop(front, a, candidates.triangles[best // 3, best % 3])
    return (least, best) if splits and _partner(candidates, front, a, best, 0.0)[0] >= 0 else (np.inf, -1)


@step
def _is_near_on_loop(front: _Front, a: int, c: int) -> bool:
    ahead = behind = a
    for _ in range(_LONGEST_WALK):
        ahead, behind = front.after[ahead], front.before[behind]
        if c in (ahead, behind):
            return True
    return False


@step
def _reaches_across(candidates: _Candidates, front: _Front, a: int, place: int) -> bool:
    c = candidates.triangles[place // 3, place % 3]
    return bool(front.after[c] >= 0 and front.before[a] != c and front.after[front.after[a]] != c)


@step
def _record(candidates: _Candidates, front: _Front, a: int, b: int, place: int) -> Vector:
    """Add the face on the far side of the edge from a to b, and return its normal."""
    c = candidates.triangles[place // 3, place % 3]
    for corner, vertex in enumerate((b, a, c)):
        front.faces[front.n_faces[0], corner] = vertex
        front.is_taken[candidates.edges[place // 3, corner]] = True
    front.n_faces[0] += 1
    return _unit_normal(candidates.points, b, a, c)


@step
def _link(front: _Front, a: int, b: int, edge: int, normal: Vector) -> None:
    front.after[a], front.before[b], front.edge[a] = b, a, edge
    set_row(front.normals, a, normal)


@step
def _attach(candidates: _Candidates, front: _Front, a: int, place: int) -> None:
    b, c = front.after[a], candidates.triangles[place // 3, place % 3]
    owner, other = (
        _partner(candidates, front, a, place, 0.0) if _reaches_across(candidates, front, a, place) else (-1, -1)
    )
    closes_a, closes_b, beyond = front.before[a] == c, front.after[b] == c, front.after[c]
    normal = _record(candidates, front, a, b, place)
    if closes_a:
        front.after[a] = _INSIDE
    elif owner == c:
        second = _record(candidates, front, c, beyond, other)
        _link(front, a, beyond, _edge_opposite(candidates, other, c), second)
    else:
        _link(front, a, c, _edge_opposite(candidates, place, b), normal)
    if closes_b:
        front.after[b] = _INSIDE
    elif owner >= 0 and owner != c:
        second = _record(candidates, front, owner, c, other)
        _link(front, owner, b, _edge_opposite(candidates, other, c), second)
    else:
        _link(front, c, b, _edge_opposite(candidates, place, a), normal)
    if closes_a and closes_b:
        front.after[c] = _INSIDE


@kernel
def _grow(candidates: _Candidates, seeds: Ints, front: _Front) -> None:
    """Start a part from each triangle whose corners are all unused, and grow it as far as it goes."""
    for seed in seeds:
        a, b, c = triple(candidates.triangles, seed)
        if front.after[a] == front.after[b] == front.after[c] == _UNUSED:
            first = front.n_faces[0]
            normal = _record(candidates, front, b, a, 3 * seed + 2)
            for tail, head, opposite in ((a, b, 2), (b, c, 0), (c, a, 1)):
                _link(front, tail, head, candidates.edges[seed, opposite], normal)
            while _advance(candidates, front, first):
                pass


@kernel
def _advance(candidates: _Candidates, front: _Front, first: int) -> bool:
    """Queue the boundary of the faces from `first` on, work until the queue is empty, and tell if any were added."""
    n_before = front.n_faces[0]
    queue = [(-np.inf, int(a)) for a in front.faces[first:n_before].ravel() if front.after[a] >= 0]
    heapq.heapify(queue)
    while queue:
        queued, a = heapq.heappop(queue)
        cost, place = _best(candidates, front, a)
        if place >= 0 and cost > queued:
            heapq.heappush(queue, (cost, a))
        elif place >= 0:
            start = front.n_faces[0]
            _attach(candidates, front, a, place)
            for vertex in front.faces[start : front.n_faces[0]].ravel():
                if front.after[vertex] >= 0:
                    heapq.heappush(queue, (-np.inf, int(vertex)))
                    heapq.heappush(queue, (-np.inf, front.before[vertex]))
    return bool(front.n_faces[0] > n_before)
