"""What the caller says about the side that a surface faces."""

from typing import NamedTuple

import numpy as np

from surffeat._types import Floats, Ints
from surffeat.surface.enclosure import Parts
from surffeat.surface.triangles import face_normals, solid_angles
from surffeat.surface.validation import finite_points

# From outside, a body shows as many fronts as backs, and a hole in it must not decide. A sheet needs only a majority.
_LEAD_OF_A_BODY, _LEAD_OF_A_SHEET = 0.2, 1e-3
_EDGE_ON = 1e-6  # a cosine that float32 coordinates cannot tell from zero


class Side(NamedTuple):
    """The arguments of `Surface` with these names."""

    normals: Floats | None = None
    viewpoint: Floats | None = None
    up: Floats | None = None
    sensor: Floats | None = None

    def facing(self, vertices: Floats) -> Floats | None:
        """(n, 3) vectors towards `viewpoint`, or along `up`. None if there is neither."""
        if self.viewpoint is not None:
            with np.errstate(invalid="ignore"):  # a cloud's infinite points
                return self.viewpoint - vertices
        return None if self.up is None else np.broadcast_to(self.up / np.abs(self.up).max(), vertices.shape)

    def agreement(self, points: Floats, faces: Ints, parts: Parts) -> Floats:
        """For each part of a mesh, 1 if it faces this side, -1 if it faces away, and 0 if the side does not tell."""
        normals = face_normals(points, faces)
        areas = np.linalg.norm(normals, axis=1)
        agreement: Floats = np.zeros(len(parts.volumes))
        if (facing := self.facing(points)) is not None:
            votes = np.einsum("ij,ij->i", normals, facing[faces[:, 0]])
            is_seen = np.abs(votes) > _EDGE_ON * areas * np.linalg.norm(facing, axis=1)[faces[:, 0]]
            if self.viewpoint is not None:
                votes = solid_angles(points, faces, points + facing)
            least_lead = np.where(parts.is_wrapped, _LEAD_OF_A_BODY, _LEAD_OF_A_SHEET)
            agreement = _majority(votes * is_seen, parts.of_face, least_lead)
        if self.normals is not None:
            given = np.nan_to_num(self.normals)
            votes = sum(np.einsum("ij,ij->i", normals, given[corner]) for corner in faces.T)
            by_normals = _majority(votes * (np.abs(votes) > _EDGE_ON * areas), parts.of_face, _LEAD_OF_A_SHEET)
            agreement = np.where(by_normals == 0, agreement, by_normals)
        return agreement


def _majority(votes: Floats, part: Ints, least_lead: Floats | float) -> Floats:
    """The sign of each part's votes, or 0 if its lead is no more than this share of them."""
    lead = np.bincount(part, votes)
    return np.sign(lead) * (np.abs(lead) > least_lead * np.bincount(part, np.abs(votes)))


def mean_directions(vectors: Floats, index_of_row: Ints, n_points: int) -> Floats:
    """(k, 3) the mean direction of the usable vectors in each point's rows, or NaN."""
    with np.errstate(all="ignore"):
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        usable = finite_points(units) & (index_of_row >= 0)
        sums = np.column_stack([np.bincount(index_of_row[usable], column, n_points) for column in units[usable].T])
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        return sums / np.where(lengths > 1e-6, lengths, np.nan)
