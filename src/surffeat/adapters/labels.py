"""Labels on their way into a loss, and predictions on their way back to the vertices."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from surffeat._types import Bools, Ints
from surffeat.errors import SurfaceError
from surffeat.io import MeshLike, as_surface
from surffeat.surface import Surface
from surffeat.surface.validation import as_numbers, checked_rows

IGNORED = -100  # the label that torch's losses skip by default


def checked_labels(labels: Any, n_vertices: int) -> Tensor | None:
    """Return int64 labels: (n,) for the vertices, or a scalar for the whole shape."""
    if labels is None:
        return None
    values = as_numbers(labels, "labels").squeeze()
    if values.shape not in ((), (n_vertices,)):
        raise SurfaceError(
            f"labels must be one class, or one for each of the {n_vertices} vertices, not of shape {values.shape}"
        )
    if (broken := ~np.isfinite(values) | (values != np.floor(values))).any():
        raise SurfaceError(f"labels must be whole numbers, and label {broken.argmax()} is {values[broken][0]}")
    return torch.from_numpy(values.astype(np.int64))


def ignoring_invalid(labels: Tensor | None, valid: Bools) -> Tensor | None:
    """The labels, with `IGNORED` for each invalid row."""
    return labels if labels is None or not labels.ndim else labels.masked_fill(torch.from_numpy(~valid), IGNORED)


def carry_back(values: Any, index: Any, mesh: MeshLike) -> Any:
    """Give each vertex of `mesh` the row of `values` that belongs to the nearest of the vertices `index`.

    `values` is a tensor or an array, such as logits or labels. `index` holds vertex numbers, or is a mask.
    """
    surface = as_surface(mesh)
    index = checked_rows(index, surface.n_vertices)
    if len(values) != len(index) or not len(index):
        raise ValueError(f"values has {len(values)} rows, and index names {len(index)} vertices")
    return values[nearest_sample(surface, index)]


def nearest_sample(surface: Surface, index: Ints) -> Ints:
    """For each vertex, the place in `index` of the nearest vertex listed there; 0 if it has no finite position."""
    from scipy.spatial import KDTree

    nearest = np.zeros(surface.n_vertices, np.int64)
    nearest[index] = np.arange(len(index))
    others = np.asarray(np.isfinite(surface.vertices).all(axis=1))
    others[index] = False
    if others.any():
        nearest[others] = KDTree(surface.vertices[index]).query(surface.vertices[others])[1]
    return nearest
