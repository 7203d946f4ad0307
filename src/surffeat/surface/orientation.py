"""Which faces to flip, so that the winding is consistent and closed parts face outward."""

from typing import Any

import numpy as np

from surffeat._jit import kernel, step
from surffeat._types import Bools, Floats, Ints
from surffeat._vectors import cross, dot, minus, row
from surffeat.surface.adjacency import Mesh, next_side
from surffeat.surface.nesting import outermost_parts

_UNSEEN = 2**32 - 1


def faces_to_flip(points: Floats, mesh: Mesh) -> Bools:
    """(m,) True for each face whose winding should be reversed.

    A part is a set of faces joined by edges that have two faces. Each takes the winding of most of its area. An
    inside-out closed part is then turned over, together with the closed parts inside it: so a cavity stays a cavity.
    """
    n_faces = len(mesh.faces)
    part, flip, volumes = np.full(n_faces, _UNSEEN, np.uint32), np.zeros(n_faces, bool), np.empty(n_faces)
    volumes = volumes[: _wind_parts(points, mesh, np.empty(n_faces, np.uint32), part, flip, volumes)]
    if (volumes < 0).any():
        flip ^= (volumes[outermost_parts(points, flipped(mesh.faces, flip), part, volumes)] < 0)[part]
    return flip


def flipped(faces: Ints, flip: Bools) -> Ints:
    """A copy of `faces` with the flagged ones reversed."""
    return np.where(flip[:, None], faces[:, ::-1], faces)


@step
def _flood_part(mesh: Mesh, queue: Ints, label: int, part: Ints, flip: Bools) -> tuple[int, bool]:
    """Wind the part of `queue[0]` as that face. Return its size, and whether it can be wound consistently."""
    faces, mates = mesh.faces, mesh.mates
    done, size, is_orientable = 0, 1, True
    part[queue[0]] = label
    while done < size:
        face = queue[done]
        done += 1
        for corner in range(3):
            side = 3 * face + corner
            mate = mates[side]
            if mate != side and mates[mate] == side:
                other = mate // 3
                wanted = flip[face] ^ (faces[other, mate % 3] == faces[face, corner])
                if part[other] == _UNSEEN:
                    part[other], flip[other], queue[size] = label, wanted, other
                    size += 1
                is_orientable &= flip[other] == wanted
    return size, is_orientable


@step
def _edge_hash(a: Any, b: Any) -> int:
    mixed = ((a << 32) + b) * np.uint64(0x9E3779B97F4A7C15)
    return int((mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9))


@step
def _measure_part(points: Floats, faces: Ints, members: Ints, flip: Bools) -> tuple[float, float]:
    """Return the part's kept minus its flipped area, and its signed volume, which is 0 if it is open."""
    apex = row(points, faces[members[0], 0])
    area = volume = 0.0
    loose_edges = 0  # on a closed part, each edge is walked once each way
    for i in range(len(members)):
        face = members[i]
        sign = 1 - 2 * flip[face]
        a = row(points, faces[face, 0])
        normal = cross(minus(row(points, faces[face, 1]), a), minus(row(points, faces[face, 2]), a))
        area += sign * np.sqrt(dot(normal, normal))
        volume += sign * dot(normal, minus(a, apex))
        for corner in range(3):
            v, w = np.uint64(faces[face, corner]), np.uint64(faces[face, next_side(corner)])
            loose_edges += sign * np.int64(_edge_hash(v, w) - _edge_hash(w, v))
    return area, 0.0 if loose_edges else volume


@kernel
def _wind_parts(points: Floats, mesh: Mesh, queue: Ints, part: Ints, flip: Bools, volumes: Floats) -> int:
    """Give each part its majority winding, write its volume in that winding, and return the number of parts."""
    n_parts = 0
    for seed in range(len(part)):
        if part[seed] == _UNSEEN:
            queue[0] = seed
            size, is_orientable = _flood_part(mesh, queue, n_parts, part, flip)
            area, volume = _measure_part(points, mesh.faces, queue[:size], flip)
            if area < 0 or not is_orientable:  # no winding suits a Moebius band, so it keeps the one it has
                for i in range(size):
                    flip[queue[i]] = is_orientable and not flip[queue[i]]
            volumes[n_parts] = is_orientable * (-volume if area < 0 else volume)
            n_parts += 1
    return n_parts
