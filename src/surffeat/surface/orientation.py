"""Which faces to flip, so that the winding is consistent and closed parts face outward."""

from typing import Any

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.lanes import peek, prefetch
from surffeat._kernels.vectors import dot, face_normal, minus, triple
from surffeat._types import Bools, Floats, Ints
from surffeat.surface.adjacency import Mesh, next_side
from surffeat.surface.nesting import outermost_parts

_UNSEEN = 2**32 - 1
_LOOK_AHEAD = 8
_RIM, _BRANCH, _FLIP, _TWIST = 1, 2, 4, 8  # edges with one face or over two; windings that differ, or cannot agree


def faces_to_flip(points: Floats, mesh: Mesh) -> Bools:
    """(m,) True for each face whose winding should be reversed.

    A part is a set of faces joined by edges that have two faces. Each takes the winding of most of its area. An
    inside-out closed part is then turned over, together with the closed parts inside it: so a cavity stays a cavity.
    """
    n_faces = len(mesh.faces)
    part, flip = np.full(n_faces, _UNSEEN, np.uint32), np.zeros(n_faces, bool)
    seeds, met = np.empty(n_faces, np.uint32), np.empty(n_faces, np.uint8)
    met = met[: _flood_parts(mesh, np.empty(n_faces + 1, np.uint32), part, flip, seeds, met)]
    areas, volumes, loose_edges = np.zeros(len(met)), np.zeros(len(met)), np.zeros(len(met), np.int64)
    _measure_parts(points, mesh.faces, part, flip, seeds, met, areas, volumes, loose_edges)
    volumes[(loose_edges != 0) | (met & (_RIM | _TWIST) != 0)] = 0
    if (met & (_FLIP | _TWIST)).any():
        volumes[areas < 0] *= -1
        flip ^= (areas < 0)[part]
        flip &= (met & _TWIST == 0)[part]  # no winding suits a Moebius band, so it keeps the one it has
    if (volumes < 0).any():
        flip ^= (volumes[outermost_parts(points, flipped(mesh.faces, flip), part, volumes)] < 0)[part]
    return flip


def flipped(faces: Ints, flip: Bools) -> Ints:
    """A copy of `faces` with the flagged ones reversed."""
    return np.where(flip[:, None], faces[:, ::-1], faces)


@step
def _flood_part(mesh: Mesh, queue: Ints, label: int, part: Ints, flip: Bools) -> int:
    """Wind the part of `queue[0]` as that face. Return flags for what was met on the way."""
    corners, mates = mesh.faces, mesh.mates
    done, size, met = 0, 1, 0
    part[queue[0]] = label
    while done < size:
        face = queue[np.uint32(done)]
        done += 1
        if done + _LOOK_AHEAD < size:
            for corner in range(3):
                coming = peek(mates, 3 * peek(queue, done + _LOOK_AHEAD) + corner)
                prefetch(mates, coming)
                prefetch(corners, (0, coming))
        for corner in range(3):
            side = np.uint32(3 * face + corner)
            mate = mates[side]
            if mate == side or mates[mate] != side:
                met |= _RIM if mate == side else _BRANCH
                continue
            other = np.uint32(mate // 3)
            wanted = flip[face] ^ (peek(corners, (0, mate)) == peek(corners, (0, side)))
            is_new = part[other] == _UNSEEN  # used as a number, since a branch on it can't be predicted
            part[other], queue[np.uint32(size)] = label, other
            size += is_new
            if flip[other] != wanted:
                met |= _FLIP if is_new else _TWIST
                flip[other] = wanted
    return met


@kernel
def _flood_parts(mesh: Mesh, queue: Ints, part: Ints, flip: Bools, seeds: Ints, met: Ints) -> int:
    n_parts = 0
    for seed in range(len(part)):
        if part[seed] == _UNSEEN:
            queue[0] = seeds[n_parts] = seed
            met[n_parts] = _flood_part(mesh, queue, n_parts, part, flip)
            n_parts += 1
    return n_parts


@step
def _edge_hash(a: Any, b: Any) -> int:
    mixed = ((a << 32) + b) * np.uint64(0x9E3779B97F4A7C15)
    return int((mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9))


@kernel
def _measure_parts(
    points: Floats,
    faces: Ints,
    part: Ints,
    flip: Bools,
    seeds: Ints,
    met: Ints,
    areas: Floats,
    volumes: Floats,
    loose_edges: Ints,
) -> None:
    """Sum each part's signed volume and, where it matters, its kept minus its flipped area and a hash of its edges."""
    f = np.uint32(0)
    while f < len(faces):
        label, area, volume, loose = part[f], 0.0, 0.0, 0
        apex, flags = triple(points, faces[seeds[label], 0]), met[label]
        while f < len(faces) and part[f] == label:
            sign, corners = 1 - 2 * flip[f], triple(faces, f)
            normal = face_normal(points, corners)
            volume += sign * dot(normal, minus(triple(points, corners[0]), apex))
            if flags & _FLIP:
                area += sign * np.sqrt(dot(normal, normal))
            if flags & _BRANCH:  # on a closed part, each edge is walked once each way
                for corner in range(3):
                    v, w = np.uint64(faces[f, corner]), np.uint64(faces[f, next_side(corner)])
                    loose += sign * np.int64(_edge_hash(v, w) - _edge_hash(w, v))
            f = np.uint32(f + 1)
        areas[label] += area
        volumes[label] += volume
        loose_edges[label] += loose
