"""Which parts of a mesh are inside out, when the caller has named no side.

A body is a part that encloses a volume, or nearly. Any other part is a sheet.
"""

from typing import NamedTuple

import numpy as np

from surffeat._types import Bools, Floats, Ints
from surffeat.surface.crossings import windings_along_z
from surffeat.surface.triangles import face_normals, rotated

_WIDEST_OPENING = 0.47  # of a body's area. A hemisphere's is 0.5, and it is a bowl
_LEAST_WINDING = 0.3  # a body's mean winding. A tube as long as its radius has 0.45, and a crumpled sheet about 0
_LEAST_AROUND = 0.35  # the others' winding at a cavity. Among cut cells it is the share of the image's faces they cover
_SPECK = 1e-3  # of the largest part's area
_N_LINES = 12  # through each probe, if a part is open. At most two or three then run along a sheet
_DIAMETER = 2 * 3**0.5  # of the cube that holds the clean points


class Parts(NamedTuple):
    """The sets of faces that are joined by edges with two faces. Areas are doubled, and volumes sixfold."""

    of_face: Ints
    is_closed: Bools
    volumes: Floats  # of the cone from one of the part's vertices
    openings: Floats  # the length of the sum of the faces' normals
    areas: Floats  # may be 0 on a closed part

    @property
    def is_wrapped(self) -> Bools:
        """Whether the faces look in all directions, as those of a body do. So do those of a deeply folded sheet."""
        return self.is_closed | (self.openings < _WIDEST_OPENING * self.areas)

    @property
    def may_be_inside_out(self) -> Bools:
        """Whether a wrapped part's volume is negative, or would be from another apex."""
        return self.is_wrapped & (self.volumes < _DIAMETER * self.openings)


def inside_out_parts(points: Floats, faces: Ints, parts: Parts) -> Bools:
    """Flag the inside-out bodies and their cavities. If that is every body, flag all sheets and cavities too."""
    if len(parts.volumes) == 1 and parts.is_closed[0]:
        return parts.volumes < 0
    face_areas = np.linalg.norm(face_normals(points, faces), axis=1)
    sides, is_cavity = np.zeros(len(parts.volumes)), np.zeros(len(parts.volumes), bool)
    wrapped = np.flatnonzero(parts.is_wrapped)
    sides[wrapped], is_cavity[wrapped] = _judge(points, faces, face_areas, parts, wrapped)
    turned = (sides < 0) & ~is_cavity
    if turned.any():
        turned |= (sides > 0) & is_cavity
        areas = np.bincount(parts.of_face, face_areas)
        has_a_say = (sides != 0) & ~is_cavity & (areas >= _SPECK * areas.max())
        if has_a_say.any() and turned[has_a_say].all():
            turned |= (sides == 0) | is_cavity
    return turned


def _judge(points: Floats, faces: Ints, face_areas: Floats, parts: Parts, chosen: Ints) -> tuple[Floats, Bools]:
    """For each chosen part, 1 if it faces outward, -1 if inward and 0 if it is a sheet; and whether it is a cavity.

    A cavity lies mostly in a solid of the opposite winding, which may be cut open or made of many loose patches.
    """
    probed = _spread_faces(face_areas, parts.of_face, chosen)
    frames = _frames(1 if parts.is_closed.all() else _N_LINES)
    windings, around = np.zeros((2, len(chosen)))  # of each part at its own probes, and of the others there
    in_outward, in_inward = np.zeros((2, probed.size), bool)  # some line through the probe is shut in on both sides
    for frame in frames:
        own, others = windings_along_z(rotated(points, frame), faces, parts.of_face, probed.ravel())
        windings += own.reshape(len(chosen), -1).mean(axis=1) / len(frames)
        around += others.reshape(len(chosen), -1).mean(axis=1) / (2 * len(frames))
        in_outward |= np.minimum(*others.T) > 0
        in_inward |= np.maximum(*others.T) < 0
    open_sides = np.sign(windings) * (np.abs(windings) > _LEAST_WINDING)
    sides = np.where(parts.is_closed[chosen], np.sign(parts.volumes[chosen]), open_sides)
    is_inside = np.where(sides[:, None] < 0, in_outward.reshape(probed.shape), in_inward.reshape(probed.shape))
    # Half is enough, since the cavities of molecular surfaces often cut through the outer wall.
    return sides, (is_inside.mean(axis=1) > 0.5) & (-sides * around > _LEAST_AROUND)


def _spread_faces(face_areas: Floats, part_of_face: Ints, chosen: Ints) -> Ints:
    """(len(chosen), k) faces at equal steps of each chosen part's area. Many parts get fewer each."""
    k = int(np.clip(2**11 // len(chosen), 4, 256))
    order = np.argsort(part_of_face, kind="stable")
    shares = face_areas / np.bincount(part_of_face, face_areas)[part_of_face]  # so part p spans p to p + 1
    return order[np.searchsorted(shares[order].cumsum(), chosen[:, None] + (np.arange(k) + 0.5) / k)]


def _frames(n: int) -> Floats:
    """(n, 3, 3) rotations whose last rows are spread over a hemisphere, along a Fibonacci spiral."""
    z, angle = (np.arange(n) + 0.5) / n, (np.arange(n) + 0.3) * np.pi * (3 - 5**0.5)
    axis = np.column_stack([np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z])
    across = np.column_stack([-np.sin(angle), np.cos(angle), np.zeros(n)])
    return np.stack([across, np.cross(axis, across), axis], axis=1)
