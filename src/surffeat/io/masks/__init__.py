"""Surfaces from masks and label images."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from surffeat._extras import require
from surffeat._memory import require_memory
from surffeat._types import Bools, Floats, Ints
from surffeat.errors import SurfaceError
from surffeat.io.masks.labels import LabelImage, boxes
from surffeat.io.masks.terraces import Crossings, without_terraces
from surffeat.surface.objects import Contents, placed_together
from surffeat.surface.validation import check_size

_LEVEL = 0.49  # at exactly a half the ambiguous cubes tie, and edges get four faces. Below it, diagonal voxels join
_BYTES_PER_VERTEX = 1000


def label_surfaces(image: LabelImage) -> Iterator[tuple[int, Contents]]:
    """Each label in ascending order, and its closed, outward surface."""
    linear, origin = image.affine[:3, :3], image.affine[:3, 3]
    for label, box in boxes(image.labels):
        corner = np.array([side.start - 1 for side in box])
        vertices, faces = _surface_of(np.pad(image.labels[box] == label, 1), linear)
        yield label, Contents(vertices + (linear @ corner + origin), faces)


def all_labels(image: LabelImage) -> Contents:
    """The labels' surfaces, one after the other."""
    return placed_together([(surface, [np.eye(4)]) for _, surface in label_surfaces(image)])


def _surface_of(mask: Bools, linear: Floats) -> tuple[Floats, Ints]:
    measure = require("skimage.measure", extra="masks", purpose="Making a surface from a mask")
    n_vertices = sum(int(np.count_nonzero(np.diff(mask, axis=axis))) for axis in range(3))
    check_size(n_vertices)
    require_memory(4 * mask.size + _BYTES_PER_VERTEX * n_vertices, "The mask's surface", "Downsample the mask.")
    places, faces, *_ = measure.marching_cubes(mask, _LEVEL)
    places = np.round(2 * places.astype(float)) / 2
    is_between = places % 1 > 0  # along one axis, or along all three for the extra vertex of an ambiguous cube
    # Each other vertex is the centre of a voxel's face, so the divergence theorem counts the voxels exactly.
    outward = np.where(mask[tuple(places.astype(int).T)], 1, -1) * (is_between.sum(axis=1) == 1)
    voxel_shares = outward * (places * is_between).sum(axis=1) / 3
    determinant = np.linalg.det(linear)
    faces, unit = faces[:, ::-1] if determinant > 0 else faces, abs(determinant) ** (1 / 3)
    crossings = Crossings(places @ linear.T / unit, is_between, outward, linear / unit, voxel_shares)
    return unit * without_terraces(crossings, faces), faces


def spacing_affine(spacing: Any) -> Floats:
    """The 4 x 4 matrix of voxels of this size."""
    sizes = np.asarray(spacing, float)
    if sizes.shape not in ((), (3,)) or not (sizes > 0).all():
        raise SurfaceError(f"spacing must be one or three positive numbers, not {spacing!r}")
    return np.diag([*np.broadcast_to(sizes, 3), 1])
