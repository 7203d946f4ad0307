"""What a mesh's sharp edges are: the creases of a drawn shape, the terraces of a voxel mask, or neither.

Each connected part is judged as a whole, since noise and coarse organic meshes have sharp edges too.
"""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.vectors import dot, face_normal, minus, triple
from surffeat._types import Bools, Floats, Ints
from surffeat.geometry.faces import normals_and_areas
from surffeat.geometry.fitting.turns import (
    CHAMFER,
    EXACT,
    FACET,
    FLAT,
    OBTUSE,
    SHARP,
    STANDS_OUT,
    STEP,
    measure_turns,
    notable_edges,
)
from surffeat.surface.adjacency import connect, lowest_connected
from surffeat.surface.clean import Clean

_NEXT, _PREVIOUS = np.array([1, 1, -2]), np.array([2, -1, -1])  # by corner: the step to that side of the same face


def creases_and_terraces(clean: Clean, part: Ints) -> tuple[Ints, Floats]:
    """Return one side of each crease, and for each part its longest edge if it is terraced, else 0."""
    assert clean.mesh is not None
    turns, n_parts = measure_turns(clean.points, clean.mesh), int(part.max()) + 1
    sides, ends, lengths, flags = notable_edges(clean.points, clean.mesh, turns)
    if not len(sides):
        return sides, np.zeros(n_parts)
    own_part, is_sharp = part.take(ends[:, 0]), flags & SHARP > 0
    is_facet, n_vertices = flags & FACET > 0, np.bincount(part)

    def by_part(values: Floats | Bools) -> Floats:
        return np.bincount(own_part, values, n_parts).astype(float, copy=False)

    # A mask is made of steps, or along an axis of a few narrow facets, as a thin vessel is.
    has_steps = by_part(lengths * (is_sharp & (flags & STEP > 0))) > 0.25 * by_part(lengths * is_sharp)
    is_terraced = has_steps | (by_part(is_sharp & (flags & OBTUSE > 0)) > 0.3 * n_vertices)
    is_terraced |= by_part(is_sharp & (flags & CHAMFER > 0)) > 0.5 * by_part(is_sharp)  # or of wide, chamfered ones
    sums = np.zeros((n_parts, 4))
    if is_terraced.any():
        _sum_over_faces(clean.points, clean.mesh.faces, part, turns, sums)
        n_faces, n_flat_sides, area, longest_square = sums.T
        # Noise has no exactly flat edges, and a third of a mesh of quads' are. A lattice has no long ones, as CAD has.
        is_terraced &= n_flat_sides > np.where(has_steps, 0.15, 0.5) * 3 * n_faces
        is_terraced &= longest_square * np.maximum(n_faces / 200, 25) < area
    judged = lengths * (is_sharp & ~is_facet)
    is_drawn = (by_part(judged * (flags & STANDS_OUT > 0)) >= 0.6 * by_part(judged)) & ~is_terraced
    is_subdivided = by_part(~is_sharp) > 0.12 * n_vertices  # then the slight edges are those of a coarser mesh
    is_crease = is_drawn.take(own_part) & ~is_facet & (is_sharp | ~is_subdivided.take(own_part))
    if is_crease.any():
        is_crease &= _is_in_a_line(clean, ends, lengths, flags & (EXACT | SHARP) == EXACT | SHARP)
    return sides[is_crease], np.sqrt(sums[:, 3]) * is_terraced


def _is_in_a_line(clean: Clean, ends: Ints, lengths: Floats, is_exact: Bools) -> Bools:
    """Flag the edges that join up to more than a folded sliver does, or that lie between exact planes."""
    line = lowest_connected(len(clean.points), ends).take(ends[:, 0])
    spacings = np.sqrt(normals_and_areas(clean)[1].take(ends[:, 0]) + normals_and_areas(clean)[1].take(ends[:, 1]))
    counts, is_long = np.bincount(line), np.bincount(line, lengths / spacings) > 5
    return (is_long | (counts >= 8) | (np.bincount(line, is_exact) > counts / 2)).take(line)


def cut_along(clean: Clean, creases: Ints) -> tuple[Clean, Ints]:
    """Give each smooth sector around a crease's ends a new vertex. Also return the vertex that each new one copies.

    The old vertices keep their numbers. Those that were cut are left without faces.
    """
    assert clean.mesh is not None
    n, corners, mates = len(clean.points), clean.mesh.faces.ravel().copy(), clean.mesh.mates
    is_cut, is_crease = np.zeros(n, bool), np.zeros(len(corners), bool)
    is_cut[corners[creases]] = is_cut[corners[creases + _NEXT[creases % 3]]] = True
    is_crease[creases] = is_crease[mates[creases]] = True
    cut = np.flatnonzero(is_cut.take(corners))
    # Two sides meet at a corner. Across each that is no crease lies another corner of the same sector.
    sides, own = np.concatenate([cut, cut + _PREVIOUS[cut % 3]]), np.tile(cut, 2)
    own, across = own[~is_crease[sides]], mates[sides[~is_crease[sides]]]
    across = np.where(corners[across] == corners[own], across, across + _NEXT[across % 3])
    roots = lowest_connected(len(corners), np.column_stack([own, across]))[cut]
    firsts = cut[roots == cut]
    originals = corners[firsts]
    corners[cut] = n + np.searchsorted(firsts, roots)
    points = np.concatenate([clean.points, clean.points.take(originals, axis=0)])
    mesh = connect(corners.reshape(-1, 3), len(points))
    return Clean(points, mesh, None, np.zeros(len(points), bool), clean.index_of_row, clean.repairs), originals


@kernel
def _sum_over_faces(points: Floats, faces: Ints, part: Ints, turns: Floats, out: Floats) -> None:
    for f in range(len(faces)):
        own, normal = part[faces[f, 0]], face_normal(points, triple(faces, f))
        out[own, 0] += 1
        out[own, 2] += np.sqrt(dot(normal, normal)) / 2
        for corner in range(3):
            edge = minus(triple(points, faces[f, corner]), triple(points, faces[f, corner - 1]))
            out[own, 1] += abs(turns[3 * f + corner]) < FLAT
            out[own, 3] = max(out[own, 3], dot(edge, edge))
