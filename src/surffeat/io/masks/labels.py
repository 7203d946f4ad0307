"""What an array of voxels means: a mask, probabilities, labels, or none of them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from surffeat._types import Floats
from surffeat.errors import SurfaceError

_ROUNDING = 0.02  # NIfTI's scale factors leave labels a little off their whole numbers
_FEW_LABELS = 8
_LEAST_COHESION = 0.25  # the share of a label's voxel faces that are inside it: a 2 x 2 x 2 block has a half
_LARGEST_LISTED_LABEL = 2**16
_THRESHOLD = "threshold it first, as in from_mask(image > level, spacing)"


class LabelImage(NamedTuple):
    """Unsigned labels on three axes, with 0 for the background, and the 4 x 4 matrix from indices to positions."""

    labels: np.ndarray
    affine: Floats


def label_image(voxels: Any, affine: Any) -> LabelImage:
    """Check both, and turn probabilities into a mask."""
    voxels, affine = np.asarray(np.ma.filled(voxels, 0)), np.asarray(affine, float)
    if affine.shape != (4, 4) or not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
        raise SurfaceError("the affine must be a finite 4 x 4 matrix that gives the voxels a volume")
    while voxels.ndim > 3 and 1 in voxels.shape:
        voxels = voxels.squeeze(max(axis for axis, size in enumerate(voxels.shape) if size == 1))
    if voxels.ndim != 3:
        raise SurfaceError(f"a mask has three axes, and this has shape {voxels.shape}: pass one volume at a time")
    if voxels.dtype.kind not in "biuf":
        raise SurfaceError(f"a mask holds booleans or real numbers, not {voxels.dtype}")
    labels = _whole_numbers(voxels)
    if not labels.any():
        raise SurfaceError("the mask is empty: it has no label, and no value of 0.5 or more")
    return LabelImage(labels, affine)


def chosen(image: LabelImage, label: Any) -> LabelImage:
    """The mask of one label, or of several together."""
    mask = np.isin(image.labels, label)
    if not mask.any():
        present = np.array2string(np.unique(image.labels[image.labels > 0]), separator=", ", threshold=20)
        raise SurfaceError(f"there is no label {label!r}; the labels are {present}")
    return LabelImage(mask.view(np.uint8), image.affine)


def boxes(labels: np.ndarray) -> Iterator[tuple[int, tuple[slice, ...]]]:
    """Each label and its bounding box."""
    from scipy.ndimage import find_objects

    present, counts = np.unique(labels[labels > 0], return_counts=True)
    _refuse_intensities(labels, present, counts)
    if present[-1] > _LARGEST_LISTED_LABEL:  # find_objects lists every number up to the largest
        labels = np.searchsorted(present, labels, side="right")
    return zip(present.tolist(), filter(None, find_objects(labels)), strict=True)


def _whole_numbers(voxels: np.ndarray) -> np.ndarray:
    if voxels.dtype.kind == "b":
        return voxels.astype(np.uint8)
    low, high = (extreme.reduce(voxels, None, initial=0) for extreme in (np.fmin, np.fmax))  # NaN is background
    if low <= -0.5:
        raise SurfaceError(f"this is no mask or label image, as it has negative values: {_THRESHOLD}")
    if high < 1.5:
        return (voxels >= 0.5).view(np.uint8)
    if voxels.dtype.kind == "f":
        given = np.fmax(voxels, 0)
        voxels = np.rint(given)
        if high >= 2.0**64 or np.abs(voxels - given).max() > _ROUNDING:
            raise SurfaceError(f"the values are neither whole labels nor probabilities from 0 to 1: {_THRESHOLD}")
    return voxels.astype(np.min_scalar_type(int(high) + 1), copy=False)


def _refuse_intensities(labels: np.ndarray, present: np.ndarray, counts: np.ndarray) -> None:
    """The grey levels of a scan, or of a mask's blurred edge, are scattered. Labels hold together."""
    if len(present) <= _FEW_LABELS:
        return
    inner_faces = np.zeros(len(present))
    for axis in range(3):
        rows = np.moveaxis(labels, axis, 0)
        repeated = rows[1:][(rows[1:] == rows[:-1]) & (rows[1:] > 0)]
        inner_faces += np.bincount(np.searchsorted(present, repeated), minlength=len(present))
    if np.median(inner_faces / (3 * counts)) < _LEAST_COHESION:
        raise SurfaceError(f"the {len(present):,} values are scattered like grey levels, not labels: {_THRESHOLD}")
