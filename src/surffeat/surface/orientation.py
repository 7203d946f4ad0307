"""Which faces to flip, so that the winding is consistent and each part faces the right side."""

from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.lanes import peek, prefetch
from surffeat._kernels.vectors import dot, face_normal, minus, plus, row, scaled, set_row, triple
from surffeat._types import Bools, Floats, Ints
from surffeat.surface.adjacency import Mesh, next_side
from surffeat.surface.enclosure import Parts, inside_out_parts
from surffeat.surface.side import Side

_UNSEEN = 2**32 - 1
_LOOK_AHEAD = 8  # faces in the queue whose neighbours are being fetched from memory
# What a part has, as bits.
_RIM = 1  # an edge with one face
_BRANCH = 2  # an edge with more than two faces
_FLIP = 4  # neighbours with opposite windings
_TWIST = 8  # no consistent winding at all, like a Moebius band


class _Sums(NamedTuple):
    """Sums over each part's faces, once they are wound as its first."""

    volumes: Floats
    normals: Floats
    areas: Floats  # only if the part has one of the bits above
    area_balances: Floats  # the area that keeps its winding, less the area that is flipped
    edge_hashes: Ints  # 0 if each edge is walked once each way, as on a closed part. Only with _BRANCH


def faces_to_flip(points: Floats, mesh: Mesh, side: Side) -> tuple[Bools, int]:
    """Flag the faces whose winding should be reversed, and count the parts that are turned over as a whole.

    Each part first takes the winding of most of its area. `side` is in the order and coordinates of `points`.
    """
    flip, parts = _wind_consistently(points, mesh)
    is_named = any(value is not None for value in side)
    if not is_named and not parts.may_be_inside_out.any():
        return flip, 0
    faces = flipped(mesh.faces, flip) if flip.any() else mesh.faces
    turned = np.zeros(len(parts.volumes), bool)
    if parts.may_be_inside_out.any():
        turned = inside_out_parts(points, faces, parts)
    if is_named:
        agreement = side.agreement(points, faces, parts)
        turned = np.where(agreement == 0, turned, agreement < 0)
    return flip ^ turned[parts.of_face], int(np.count_nonzero(turned))


def flipped(faces: Ints, flip: Bools) -> Ints:
    """A copy of `faces` with the flagged ones reversed."""
    return np.where(flip[:, None], faces[:, ::-1], faces)


def _wind_consistently(points: Floats, mesh: Mesh) -> tuple[Bools, Parts]:
    """Flag the faces that disagree with most of their part, and measure the parts as if those were flipped."""
    n_faces = len(mesh.faces)
    part, flip = np.full(n_faces, _UNSEEN, np.uint32), np.zeros(n_faces, bool)
    seeds, met = np.empty(n_faces, np.uint32), np.empty(n_faces, np.uint8)
    n = _flood_parts(mesh, np.empty(n_faces + 1, np.uint32), part, flip, seeds, met)
    met, sums = met[:n], _Sums(np.zeros(n), np.zeros((n, 3)), np.zeros(n), np.zeros(n), np.zeros(n, np.int64))
    _measure_parts(points, mesh.faces, part, flip, seeds, met, sums)
    is_twisted = met & _TWIST != 0
    if (met & (_FLIP | _TWIST)).any():
        sums.volumes[sums.area_balances < 0] *= -1
        flip ^= (sums.area_balances < 0)[part]
        flip &= ~is_twisted[part]  # no winding suits it, so it keeps the one it has
    is_closed = (met & (_RIM | _TWIST) == 0) & (sums.edge_hashes == 0)
    openings = np.where(is_twisted, np.inf, np.linalg.norm(sums.normals, axis=1) * ~is_closed)
    return flip, Parts(part, is_closed, sums.volumes, openings, sums.areas)


@step
def _flood_part(mesh: Mesh, queue: Ints, label: int, part: Ints, flip: Bools) -> int:
    """Label the part of face `queue[0]`, breadth first, and wind it as that face. Return the part's bits."""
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
            is_new = part[other] == _UNSEEN  # added to `size`, because an `if` would be mispredicted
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
def _measure_parts(points: Floats, faces: Ints, part: Ints, flip: Bools, seeds: Ints, met: Ints, out: _Sums) -> None:
    """Add up each run of faces of one part in registers, and then add it to the part's sums."""
    f = np.uint32(0)
    while f < len(faces):
        label, volume, normals, area, balance, hashes = part[f], 0.0, (0.0, 0.0, 0.0), 0.0, 0.0, 0
        apex, bits = triple(points, faces[seeds[label], 0]), met[label]
        while f < len(faces) and part[f] == label:
            sign, corners = 1 - 2 * flip[f], triple(faces, f)
            normal = face_normal(points, corners)
            volume += sign * dot(normal, minus(triple(points, corners[0]), apex))
            if bits:
                size = np.sqrt(dot(normal, normal))
                normals, area, balance = plus(normals, scaled(normal, sign)), area + size, balance + sign * size
            if bits & _BRANCH:
                for corner in range(3):
                    v, w = np.uint64(faces[f, corner]), np.uint64(faces[f, next_side(corner)])
                    hashes += sign * np.int64(_edge_hash(v, w) - _edge_hash(w, v))
            f = np.uint32(f + 1)
        out.volumes[label] += volume
        set_row(out.normals, label, plus(row(out.normals, label), normals))
        out.areas[label] += area
        out.area_balances[label] += balance
        out.edge_hashes[label] += hashes
