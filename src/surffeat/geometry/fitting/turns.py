"""How sharply a mesh turns at each edge: 1 - cos of the angle between the faces' normals, negative where concave."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.lanes import peek
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import Vector, cross, dot, face_normal, minus, scaled, set_row, triple
from surffeat._types import Floats, Ints
from surffeat.surface.adjacency import Mesh, next_side, previous_side

# A 12-sided prism is a cylinder, and an evenly 8-sided one too. A hexagonal nut is not.
FLAT, _SLIGHT, _SHARP, _UNMISTAKABLE = 1 - np.cos(np.radians([0.06, 9.5, 31, 52]))
_CONTRAST = 9  # in turns, so an edge that stands out is three times as sharp as the smooth ones beside it

# Flags of a notable edge.
SHARP = 1
STANDS_OUT = 2
EXACT = 4  # it stands out from exact planes
FACET = 8  # one of a row of like edges, as on a coarse tube
STEP = 16  # the next edge turns sharply the other way
OBTUSE = 32  # it turns by less than a right angle
CHAMFER = 64  # one face, projected on the other, is half as large, as where marching cubes cuts off a corner


class NotableEdges(NamedTuple):
    """The sharp edges, and the slighter ones that have smooth faces all around."""

    sides: Ints
    ends: Ints  # (e, 2)
    lengths: Floats
    flags: Ints


def measure_turns(points: Floats, mesh: Mesh) -> Floats:
    """(3m,) each side's turn, and 0 unless exactly two faces share it."""
    normals, turns = np.empty((len(mesh.faces), 3)), np.empty(mesh.faces.size, np.float32)
    in_chunks(_unit_normals, len(normals), 65536, points, mesh.faces, normals)
    in_chunks(_measure_turns, len(normals), 65536, points, mesh, normals, turns)
    return turns


def notable_edges(points: Floats, mesh: Mesh, turns: Floats) -> NotableEdges:
    sides = np.flatnonzero(abs(turns) > np.float32(_SLIGHT)).astype(np.uint32)
    room = len(sides) // 2
    edges = NotableEdges(sides, np.empty((room, 2), np.uint32), np.empty(room), np.empty(room, np.uint8))
    count = _judge_edges(points, mesh, turns, np.zeros((len(points), 2), np.float32), edges) if room else 0
    return NotableEdges._make(field[:count] for field in edges)


@kernel
def _unit_normals(start: int, stop: int, points: Floats, faces: Ints, out: Floats) -> None:
    for f in range(np.uint32(start), np.uint32(stop)):
        normal = face_normal(points, triple(faces, f))
        set_row(out, f, scaled(normal, 1 / np.sqrt(dot(normal, normal) + 1e-300)))


@step
def _corner(points: Floats, mesh: Mesh, side: int) -> Vector:
    return triple(points, peek(mesh.faces, (0, side)))


@kernel
def _measure_turns(start: int, stop: int, points: Floats, mesh: Mesh, normals: Floats, out: Floats) -> None:
    for side in range(np.uint32(3 * start), np.uint32(3 * stop)):
        mate, normal = mesh.mates[side], triple(normals, side // 3)
        turn = 1 - dot(normal, triple(normals, mate // 3))
        if turn > _SHARP:  # only there does the sign matter
            to_apex = minus(_corner(points, mesh, previous_side(mate)), _corner(points, mesh, side))
            turn = turn if dot(normal, to_apex) < 0 else -turn
        out[side] = turn if (mate != side) & (mesh.mates[mate] == side) else 0


@kernel
def _judge_edges(points: Floats, mesh: Mesh, turns: Floats, peaks: Floats, edges: NotableEdges) -> int:
    """Keep one side of each notable edge among `edges.sides`, describe it, and count them.

    `peaks` gets each vertex's greatest convex and concave turn.
    """
    for side in edges.sides:
        vertex, is_concave = peek(mesh.faces, (0, side)), np.uint32(turns[side] < 0)
        peaks[vertex, is_concave] = max(peaks[vertex, is_concave], abs(turns[side]))
    count = 0
    for side in edges.sides:
        mate, turn, is_concave = mesh.mates[side], abs(turns[side]), np.uint32(turns[side] < 0)
        if side > mate or count == len(edges.flags):
            continue
        roughness, is_attached, is_step, least_peak, most_peak = 0.0, True, False, np.inf, 0.0
        for own in (side, mate):
            first, second = abs(turns[next_side(own)]), abs(turns[previous_side(own)])
            roughness = max(roughness, first * (first <= _SHARP), second * (second <= _SHARP))
            is_attached &= min(first, second) <= _SHARP
            apex = peek(mesh.faces, (0, previous_side(own)))
            peak = max(peaks[apex, 0], peaks[apex, 1])
            least_peak, most_peak = min(least_peak, peak), max(most_peak, peak)
            is_step |= peaks[apex, 1 - is_concave] > _SHARP
        stands_out = is_attached & (roughness * (_CONTRAST if turn < _UNMISTAKABLE else _CONTRAST / 2) < turn)
        if turn > _SHARP or (stands_out and most_peak * _CONTRAST < turn):
            origin = _corner(points, mesh, side)
            edge = minus(_corner(points, mesh, next_side(side)), origin)
            near = cross(edge, minus(_corner(points, mesh, previous_side(side)), origin))
            far = cross(edge, minus(_corner(points, mesh, previous_side(mate)), origin))
            larger, smaller = max(dot(near, near), dot(far, far)), min(dot(near, near), dot(far, far))
            is_even = larger < 3.9 * smaller  # the areas are within a factor of just under 2
            is_halved = abs(2 * abs(dot(near, far)) - larger) < 1e-3 * larger
            edges.sides[count], edges.lengths[count] = side, np.sqrt(dot(edge, edge))
            edges.ends[count, 0] = peek(mesh.faces, (0, side))
            edges.ends[count, 1] = peek(mesh.faces, (0, next_side(side)))
            edges.flags[count] = (
                SHARP * (turn > _SHARP)
                + STANDS_OUT * stands_out
                + EXACT * (stands_out & (roughness < FLAT))
                + FACET * (is_even & (least_peak > _SHARP) & (turn < _UNMISTAKABLE))
                + STEP * is_step
                + OBTUSE * (turn < 0.9)
                + CHAMFER * (is_halved & (turn < _UNMISTAKABLE))
            )
            count += 1
    return count
