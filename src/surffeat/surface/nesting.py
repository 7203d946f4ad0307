"""Which closed parts of a mesh lie inside which."""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.vectors import cross, dot, minus, row
from surffeat._types import Floats, Ints
from surffeat.surface.adjacency import group_by

_PROBE_WEIGHTS = np.array([0.2718281828, 0.3141592654, 0.4140125518])  # so that its ray grazes no edge of a lattice


def outermost_parts(points: Floats, faces: Ints, part: Ints, volumes: Floats) -> Ints:
    """For each part, the largest closed part that encloses it, or itself. Parts without a volume are open."""
    outermost = np.arange(len(volumes))
    closed = np.flatnonzero(volumes)
    if len(closed) < 2:
        return outermost
    offsets, by_part = group_by(part, len(volumes))
    faces, starts = faces[by_part], offsets[:-1].astype(np.intp)
    corners = points[faces.ravel()]
    low, high = np.minimum.reduceat(corners, 3 * starts), np.maximum.reduceat(corners, 3 * starts)
    probes = (points[faces[starts]] * _PROBE_WEIGHTS[:, None]).sum(axis=1)
    closed = closed[np.argsort(probes[closed, 0])]
    probe_x, sizes = probes[closed, 0], np.abs(volumes)
    for body in closed[np.argsort(-sizes[closed])]:
        if outermost[body] == body:
            near = closed[slice(*np.searchsorted(probe_x, [low[body, 0], high[body, 0]]))]
            near = near[(sizes[near] < sizes[body]) & (outermost[near] == near)]
            near = near[((low[near] >= low[body]) & (high[near] <= high[body])).all(axis=1)]
            if len(near):
                windings = _winding_numbers(points, faces[offsets[body] : offsets[body + 1]], probes[near])
                outermost[near[windings != 0]] = body
    return outermost


def _winding_numbers(points: Floats, faces: Ints, probes: Floats) -> Ints:
    """How often the faces wind around each probe. The probes are sorted by x."""
    x = points[faces, 0]
    spans = np.searchsorted(probes[:, 0], np.column_stack([x.min(axis=1), x.max(axis=1)]))
    windings = np.zeros(len(probes), np.int64)
    _count_crossings_above(points, faces, probes, spans, windings)
    return windings


@kernel
def _count_crossings_above(points: Floats, faces: Ints, probes: Floats, spans: Ints, out: Ints) -> None:
    for f in range(len(faces)):
        for i in range(spans[f, 0], spans[f, 1]):
            a = minus(row(points, faces[f, 0]), row(probes, i))
            b = minus(row(points, faces[f, 1]), row(probes, i))
            c = minus(row(points, faces[f, 2]), row(probes, i))
            turns = cross(a, b)[2], cross(b, c)[2], cross(c, a)[2], dot(a, cross(b, c))
            out[i] += int(min(turns) > 0) - int(max(turns) < 0)
