"""Files that name each vertex's region, through nibabel."""

from pathlib import Path

import numpy as np

from surffeat._extras import require
from surffeat._files import PathLike
from surffeat.errors import SurfaceError
from surffeat.io._library import reading

_UNLABELLED = "unlabelled"


def load_regions(path: PathLike) -> np.ndarray:
    """Read a FreeSurfer `.annot` or a `.label.gii` file as (n,) names, with "unlabelled" where a vertex has none."""
    path, nibabel = Path(path), require("nibabel", extra="nibabel", purpose="Reading regions")
    if not path.name.lower().endswith((".annot", ".gii", ".gii.gz")):
        raise SurfaceError(f"{path}: a file of regions is a FreeSurfer .annot or a .label.gii")
    path.stat()  # a missing file is not a damaged one
    with reading(f"a file of regions: {path}"):
        if path.suffix.lower() == ".annot":
            keys, table, listed = nibabel.freesurfer.read_annot(path, orig_ids=True)
            names = {key: name.decode(errors="replace") for key, name in zip(table[:, -1], listed, strict=False)}
        else:
            image = nibabel.load(path)
            keys, names = image.darrays[0].data, image.labeltable.get_labels_as_dict()
    if keys.ndim != 1 or (keys % 1).any():
        raise SurfaceError(f"{path} does not hold one whole number for each vertex")
    present, places = np.unique(keys.astype(np.int64), return_inverse=True)
    return np.array([names.get(key) or (_UNLABELLED if names else str(key)) for key in present.tolist()])[places]
