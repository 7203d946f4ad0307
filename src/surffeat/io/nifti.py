"""NIfTI masks and label images, through nibabel."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from surffeat._extras import require
from surffeat.errors import SurfaceError
from surffeat.io._library import reading
from surffeat.io.masks import all_labels
from surffeat.io.masks.labels import LabelImage, label_image
from surffeat.surface.objects import Contents


def read(data: bytes, _folder: Path) -> Contents:
    """Each label's surface, in the coordinates of the file's affine."""
    return all_labels(read_labels(data))


def read_labels(data: bytes) -> LabelImage:
    """Read NIfTI-1 or NIfTI-2."""
    nibabel = require("nibabel", extra="masks", purpose="Reading NIfTI")
    with reading("NIfTI"):
        image = (nibabel.Nifti2Image if data[4:7] == b"n+2" else nibabel.Nifti1Image).from_bytes(data)
        if math.prod(image.shape) * image.get_data_dtype().itemsize > len(data):
            raise SurfaceError(f"the file is truncated: its header promises voxels of shape {image.shape}")
        return labels_of(image)


def labels_of(image: Any) -> LabelImage:
    """Take apart any of nibabel's volumes."""
    affine = image.header.get_best_affine() if image.affine is None else image.affine
    return label_image(np.asarray(image.dataobj), affine)
