"""Distances on a mesh, by unfolding a wavefront across its faces (after Trettner, Bommes and Kobbelt 2021).

A wave is a virtual source: a point in the plane of the unfolded faces, and its distance from a real one. An exact
method keeps every wave that crosses an edge. This one keeps the first to reach the edge's middle, so its time grows
as n log n. The faces are those of the intrinsic Delaunay cover, which has no boundary or branching edge.

A face is laid out with the side that a wave enters through from (0, 0) to (base, 0), and its apex above.
"""

from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.heap import Heap, empty_heap, pop, push
from surffeat._kernels.jit import kernel, step
from surffeat._kernels.vectors import row, set_row
from surffeat._remembered import remembered
from surffeat._types import Bools, Floats, Ints
from surffeat.geometry.laplacian.mesh import Cover, delaunay_cover
from surffeat.surface.adjacency import Neighbors, next_side, previous_side
from surffeat.surface.clean import Clean

_ROUNDING = 1e-9  # relative. A wave that is earlier by less is not sent again
_HANDICAP = 1e-4  # of a wave that starts at a vertex: more than mollification delays one that grazes it


class _Front(NamedTuple):
    """The first three are by side."""

    waves: Floats  # (sides, 3) the source's x and y, and its own distance
    arrivals: Floats  # at the side's middle
    was_delayed: Bools  # then it crosses again if one of the side's ends comes closer
    distances: Floats
    pending: Heap  # of the sides, and after them the vertices


def mesh_distances(clean: Clean, sources: Ints) -> Floats:
    """(k,) the distance to the nearest source."""
    cover, fans = _cover_and_fans(clean)
    size, distances = len(cover.tails), np.full(len(clean.points), np.inf)
    by_side = np.empty((size, 3)), np.full(size, np.inf), np.zeros(size, bool)
    _propagate(cover, fans, sources, _Front(*by_side, distances, empty_heap(size + len(distances))))
    return distances


@remembered
def _cover_and_fans(clean: Clean) -> tuple[Cover, Neighbors]:
    """The cover, and the sides that leave each vertex."""
    from scipy.sparse import csc_array

    assert clean.mesh is not None
    cover = delaunay_cover(clean.points, clean.mesh)
    size = len(cover.tails)
    fans = csc_array((np.ones(size, bool), cover.tails, np.arange(size + 1)), (len(clean.points), size)).tocsr()
    return cover, Neighbors(fans.indptr.astype(np.uint32), fans.indices.astype(np.uint32))


@step
def _apex(base: float, from_start: float, from_end: float) -> tuple[float, float]:
    """The point above the base at these distances from its ends."""
    x = (base + (from_start - from_end) * (from_start + from_end) / base) / 2
    return x, np.sqrt(max((from_start - x) * (from_start + x), 0.0))


@step
def _arrival(wave: Any, x: float, y: float) -> float:
    return wave[2] + np.sqrt((x - wave[0]) * (x - wave[0]) + (y - wave[1]) * (y - wave[1]))


@step
def _towards(x: float, y: float, base: float, wave: Any) -> Any:
    """The wave that gets to (x, y): this one if it shines there through the base, or else one from an end of it."""
    crossing, height = wave[0] * y - x * wave[1], y - wave[1]
    if abs(crossing - base * height / 2) <= base * height * 0.5001:  # on a grid, rays pass exactly through vertices
        return wave
    corner = 0.0 if crossing < 0 else base
    return corner, 0.0, _arrival(wave, corner, 0.0)


@step
def _reach(front: _Front, vertex: Any, distance: float) -> None:
    if distance < (1 - _ROUNDING) * front.distances[vertex]:
        front.distances[vertex] = distance
        push(front.pending, len(front.arrivals) + vertex, distance)


@step
def _offer(front: _Front, side: Any, base: float, wave: Any, handicap: float) -> None:
    arrival = _arrival(wave, base / 2, 0.0) * (1 + handicap)
    if arrival < (1 - _ROUNDING) * front.arrivals[side]:
        set_row(front.waves, side, wave)
        front.arrivals[side] = arrival
        push(front.pending, side, _arrival(wave, 0.0 if wave[0] > base / 2 else base, 0.0))


@step
def _radiate(cover: Cover, fans: Neighbors, vertex: Any, front: _Front) -> None:
    """Start a wave at a vertex, through the far side of each face around it."""
    (tails, twins, lengths), distance = cover, front.distances[vertex]
    for i in range(fans.offsets[vertex], fans.offsets[vertex + 1]):
        side = fans.indices[i]
        far = next_side(side)
        _reach(front, tails[far], distance + lengths[side])
        if front.arrivals[twins[far]] > distance:
            x, y = _apex(lengths[far], lengths[previous_side(side)], lengths[side])
            _offer(front, twins[far], lengths[far], (x, -y, distance), _HANDICAP)
        for touching in (side, twins[side]):
            if front.was_delayed[touching]:
                push(front.pending, touching, distance)


@step
def _cross(cover: Cover, side: Any, front: _Front) -> None:
    """Carry a side's wave to the apex of its face, and into the two faces beyond."""
    tails, twins, lengths = cover
    base, left, right, wave = lengths[side], previous_side(side), next_side(side), row(front.waves, side)
    # The wave also stands for those beside it. Past a saddle they are later, and it would run ahead of the truth.
    at_start, at_end = _arrival(wave, 0.0, 0.0), _arrival(wave, base, 0.0)
    start, end = max(at_start, front.distances[tails[side]]), max(at_end, front.distances[tails[right]])
    front.was_delayed[side] = start + end > (1 + _ROUNDING) * (at_start + at_end)
    if front.was_delayed[side]:
        x, y = _apex(base, start - wave[2], end - wave[2])
        wave = x, -y, wave[2]
    apex_x, apex_y = _apex(base, lengths[left], lengths[right])
    _reach(front, tails[left], _arrival(_towards(apex_x, apex_y, base, wave), apex_x, apex_y))
    for outer, x0, y0, x1, y1 in ((left, 0.0, 0.0, apex_x, apex_y), (right, apex_x, apex_y, base, 0.0)):
        x, y, behind = _towards((x0 + x1) / 2, (y0 + y1) / 2, base, wave)
        cos, sin = (x1 - x0) / lengths[outer], (y1 - y0) / lengths[outer]
        turned = (x - x0) * cos + (y - y0) * sin, (y - y0) * cos - (x - x0) * sin, behind
        if behind == wave[2] and turned[1] < 0:
            _offer(front, twins[outer], lengths[outer], turned, 0.0)


@kernel
def _propagate(cover: Cover, fans: Neighbors, sources: Ints, front: _Front) -> None:
    for source in sources:
        _reach(front, source, 0.0)
    while front.pending.items[0]:
        item = pop(front.pending)
        if item < len(cover.tails):
            _cross(cover, item, front)
        else:
            _radiate(cover, fans, item - len(cover.tails), front)
