"""A cloud's Laplacian, from each point's Voronoi cell in its tangent plane.

These are the cotangent weights of the local Delaunay triangles, averaged between an edge's two ends. The cloud
Laplacian of robust-laplacian 1.1 depends on where the origin is, and is far off on a torus even when centred.
"""

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, minus, row, tangents
from surffeat._types import Floats, Ints
from surffeat.geometry.planes import in_dozens, sheet_planes
from surffeat.geometry.sheet import sheet_of
from surffeat.geometry.vicinity import DOZEN
from surffeat.neighborhoods.nearest import nearest, owners
from surffeat.surface.adjacency import Neighbors
from surffeat.surface.clean import Clean

_NEIGHBORS_PER_PLANE_NEIGHBOR = 3
_SAME_PLACE = 1e-9  # in reaches
_LONGEST_EDGE = 5  # in the other end's reach: longer edges join a sparse part to a dense one


def voronoi_laplacian(clean: Clean) -> tuple[Ints, Floats, Floats]:
    """Return the edges, their weights and the points' masses. Strays have neither."""
    sheet = sheet_of(clean)
    if not len(sheet.vertices):
        return np.empty((0, 2), np.uint32), np.empty(0), np.zeros(sheet.n_whole)
    edges, weights, masses = _laplacian_of_sheet(sheet.cloud)
    return sheet.vertices.astype(np.uint32)[edges], weights, sheet.spread(masses, 0)


def _laplacian_of_sheet(clean: Clean) -> tuple[Ints, Floats, Floats]:
    points, planes = clean.points, sheet_planes(clean)
    reaches, is_noisy = np.zeros(len(points)), planes.crowding > 1  # then heights over the plane are noise, not length
    found: dict[tuple[int, int], tuple[Ints, Floats]] = {(0, 0): (np.empty((0, 2), np.uint32), np.empty(0))}

    def find_cells(start: int, stop: int, group: Ints, count: int) -> None:
        centres = group[start:stop]
        neighbors, reaches[centres] = nearest(clean, centres, count)
        weights, room = np.zeros(len(neighbors.indices)), 2 * int(np.diff(neighbors.offsets).max()) + 8
        scratch = np.empty((room, 2)), np.empty((2, room, 3))
        _cell_weights(points, planes.normals, centres, neighbors, reaches, is_noisy, *scratch, weights)
        edges = np.column_stack([centres[owners(neighbors)].astype(np.uint32), neighbors.indices])
        found[count, start] = edges[weights > 1e-6], weights[weights > 1e-6] / 2

    dozens = np.maximum(in_dozens(planes.counts), planes.crowding)
    for size in np.unique(dozens):
        group = np.flatnonzero((dozens == size) & ~np.isnan(planes.normals[:, 0]))
        count = _NEIGHBORS_PER_PLANE_NEIGHBOR * DOZEN * int(size)
        in_chunks(find_cells, len(group), 65536 // count, group, count)
    edges = np.concatenate([found[chunk][0] for chunk in sorted(found)])
    weights = np.concatenate([found[chunk][1] for chunk in sorted(found)])
    chords = points[edges[:, 0]] - points[edges[:, 1]]
    lengths = np.linalg.norm(np.cross(chords, planes.normals[edges[:, 0]]) if is_noisy else chords, axis=1)
    keep = lengths <= _LONGEST_EDGE * reaches[edges[:, 1]]
    edges, weights, lengths = edges[keep], weights[keep], lengths[keep]
    return edges, weights, np.bincount(edges.ravel(), np.repeat(weights * lengths**2 / 4, 2), len(points)).astype(float)


@step
def _clip(cell: Floats, size: int, x: float, y: float, neighbor: int, out: Floats) -> int:
    """Cut off what is closer to (x, y) than to the origin. A corner is (x, y, the neighbour behind its next edge)."""
    count, limit = 0, (x * x + y * y) / 2
    for i in range(size):
        j = i + 1 if i + 1 < size else 0
        here, there = cell[i, 0] * x + cell[i, 1] * y - limit, cell[j, 0] * x + cell[j, 1] * y - limit
        if here <= 0:
            out[count, 0], out[count, 1], out[count, 2] = row(cell, i)
            count += 1
        if (here <= 0) != (there <= 0) and count < len(out) - size:
            for axis in range(2):
                out[count, axis] = cell[i, axis] + (cell[j, axis] - cell[i, axis]) * here / (here - there)
            out[count, 2] = neighbor if here <= 0 else cell[i, 2]
            count += 1
    return count


@step
def _are_twins(flat: Floats, j: int, k: int) -> bool:
    return bool(abs(flat[k, 0] - flat[j, 0]) + abs(flat[k, 1] - flat[j, 1]) < _SAME_PLACE)


@step
def _share_among_twins(flat: Floats, weights: Floats) -> None:
    """Mirror images across the plane fall on one place, and only rounding decides which of them got the edge."""
    for j in range(len(weights)):
        if weights[j]:
            summed, count = 0.0, 0
            for k in range(len(weights)):
                summed, count = summed + weights[k] * _are_twins(flat, j, k), count + _are_twins(flat, j, k)
            for k in range(len(weights) if count > 1 else 0):
                if _are_twins(flat, j, k):
                    weights[k] = summed / count


@kernel
def _cell_weights(
    points: Floats,
    normals: Floats,
    centres: Ints,
    neighbors: Neighbors,
    reaches: Floats,
    is_noisy: bool,
    flat: Floats,
    cells: Floats,
    out: Floats,
) -> None:
    for i in range(len(centres)):
        centre, first = centres[i], neighbors.offsets[i]
        u, v = tangents(row(normals, centre))
        size, current = 4, 0
        for corner in range(4):
            cells[0, corner, 0], cells[0, corner, 1] = 2 if corner in (0, 3) else -2, 2 if corner < 2 else -2
            cells[0, corner, 2] = -1
        for j in range(np.int64(neighbors.offsets[i + 1] - first)):
            offset = minus(row(points, neighbors.indices[first + j]), row(points, centre))
            x, y, chord = dot(offset, u), dot(offset, v), dot(offset, offset)
            flat[j, 0] = np.nan
            if x * x + y * y > 1e-12 * chord:
                stretch = (1.0 if is_noisy else np.sqrt(chord / (x * x + y * y))) / reaches[centre]  # to the chord
                flat[j, 0], flat[j, 1] = x * stretch, y * stretch
                size = _clip(cells[current], size, flat[j, 0], flat[j, 1], j, cells[1 - current])
                current = 1 - current
        cell = cells[current]
        for corner in range(size):
            # A corner is a Delaunay triangle's circumcentre. One out of reach lies beyond the cloud's boundary.
            a, b = int(cell[corner - 1 if corner else size - 1, 2]), int(cell[corner, 2])
            x, y = cell[corner, 0], cell[corner, 1]
            if a >= 0 and b >= 0 and x * x + y * y < 0.9:
                for j, sign in ((a, 1), (b, -1)):
                    along = (flat[j, 0] * y - flat[j, 1] * x) / (flat[j, 0] * flat[j, 0] + flat[j, 1] * flat[j, 1])
                    out[first + j] += sign * along
        _share_among_twins(flat, out[first : neighbors.offsets[i + 1]])
