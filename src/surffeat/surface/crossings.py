"""Winding numbers on a mesh's own faces, by counting the faces that a line crosses."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.vectors import cross, dot, minus, triple
from surffeat._types import Floats, Ints
from surffeat.surface.adjacency import Neighbors, group_by

_PROBE_WEIGHTS = np.array([0.2718281828, 0.3141592654, 0.4140125518])  # so that a line grazes no edge of a lattice


class _Probes(NamedTuple):
    """Points on faces, listed by their cell in a grid of `size` by `size`, column after column."""

    points: Floats
    faces: Ints
    cells: Neighbors
    size: int


def windings_along_z(points: Floats, faces: Ints, part: Ints, probed_faces: Ints) -> tuple[Ints, Ints]:
    """Follow the rays up and down from a point on each probed face, and count the faces crossed.

    Leaving through a face's front counts 2, entering counts -2, and the probed face counts half. So both rays give 1
    on a closed, outward surface, and 1 and -1 on a flat sheet.

    Returns:
        Two (p, 2) arrays: the counts over the probed face's own part, and over the other parts.
    """
    probes = np.einsum("j,ijk->ik", _PROBE_WEIGHTS, points[faces[probed_faces]])
    # Grid lines at quantiles keep the cells even when the probes are not. One cell in about nine then has a probe.
    stride = max(int(len(probes) ** 0.5 / 3), 1)
    xs, ys = np.sort(probes[:, 0])[::stride], np.sort(probes[:, 1])[::stride]
    size = len(xs) + 1
    cells = np.searchsorted(xs, probes[:, 0]) * size + np.searchsorted(ys, probes[:, 1])
    grid = _Probes(probes, probed_faces, group_by(cells.astype(np.uint32), size**2), size)
    own, others = np.zeros((2, len(probes), 2), np.int64)
    columns, rows = np.searchsorted(xs, points[:, 0]), np.searchsorted(ys, points[:, 1])
    _count_crossings(points, faces, part, columns, rows, grid, own, others)
    return own, others


@step
def _crossing(points: Floats, faces: Ints, f: int, probes: _Probes, probe: int) -> tuple[int, int]:
    """What face f adds to the probe's upward and downward ray."""
    i, j, k = triple(faces, f)
    start = triple(probes.points, probe)
    a, b, c = minus(triple(points, i), start), minus(triple(points, j), start), minus(triple(points, k), start)
    turns = cross(a, b)[2], cross(b, c)[2], cross(c, a)[2]
    facing = int(min(turns) > 0) - int(max(turns) < 0)  # 1 for up, -1 for down, 0 if the line misses it
    if f == probes.faces[probe]:
        return facing, -facing
    is_above = facing * dot(a, cross(b, c)) > 0
    return (2 * facing, 0) if is_above else (0, -2 * facing)


@kernel
def _count_crossings(
    points: Floats, faces: Ints, part: Ints, columns: Ints, rows: Ints, probes: _Probes, own: Ints, others: Ints
) -> None:
    """`columns` and `rows` give each vertex's cell in the probes' grid."""
    offsets, size = probes.cells.offsets, probes.size
    for f in range(len(faces)):
        i, j, k = triple(faces, f)
        xs, ys = (columns[i], columns[j], columns[k]), (rows[i], rows[j], rows[k])
        for column in range(min(xs), max(xs) + 1):
            first, last = column * size + min(ys), column * size + max(ys)
            for entry in range(offsets[first], offsets[last + 1]):
                probe = probes.cells.indices[entry]
                up, down = _crossing(points, faces, f, probes, probe)
                counts = own if part[f] == part[probes.faces[probe]] else others
                counts[probe, 0] += up
                counts[probe, 1] += down
