"""Labels on their way into a loss, and predictions on their way back to the vertices."""

from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from surffeat._types import Bools, Floats, Ints
from surffeat.adapters.on_faces import interpolated
from surffeat.errors import SurfaceError
from surffeat.io import MeshLike, as_surface
from surffeat.surface import Surface
from surffeat.surface.validation import as_numbers, checked_rows

IGNORED = -100  # the label that torch's losses skip by default


def checked_labels(labels: Any, n_vertices: int, n_faces: int | None = None) -> Tensor | None:
    """Return int64 labels: (n,) for the vertices, a scalar for the whole shape or, given `n_faces`, (m,) for them."""
    if labels is None:
        return None
    values = as_numbers(labels, "labels").squeeze()
    if values.shape not in ((), (n_vertices,), (n_faces,)):
        each = f"{n_vertices} vertices" + ("" if n_faces is None else f" or {n_faces} faces")
        raise SurfaceError(f"labels must be one class, or one for each of the {each}, not of shape {values.shape}")
    if (broken := ~np.isfinite(values) | (values != np.floor(values))).any():
        raise SurfaceError(f"labels must be whole numbers, and label {broken.argmax()} is {values[broken][0]}")
    return torch.from_numpy(values.astype(np.int64))


def ignoring_invalid(labels: Tensor | None, valid: Bools) -> Tensor | None:
    """The labels, with `IGNORED` for each invalid row."""
    return labels if labels is None or not labels.ndim else labels.masked_fill(torch.from_numpy(~valid), IGNORED)


def carry_back(values: Any, index: Any, mesh: MeshLike, *, to: Literal["vertices", "faces"] = "vertices") -> Any:
    """Give each vertex of `mesh`, or each of its faces, the row of `values` that belongs to the nearest sample.

    Args:
        values: a tensor or an array with a row for each sample, such as logits or labels.
        index: one shape's result of a point adapter or of `SampleFeatures`; or vertex numbers, or a mask.
    """
    surface = as_surface(mesh)
    if to not in ("vertices", "faces") or (to == "faces" and surface.is_cloud):
        raise ValueError(f'to must be "vertices" or, for a mesh, "faces", not {to!r}')
    sample = index if hasattr(index, "pos") else None
    if sample is not None:
        if sample.batch is not None and sample.batch.any():
            raise ValueError("carry_back takes the sample of one shape, not a batch")
        index = sample.vertex if hasattr(sample, "vertex") else sample.index
    index = checked_rows(index, surface.n_vertices)
    if len(values) != len(index) or not len(index):
        raise ValueError(f"values has {len(values)} rows, and index names {len(index)} vertices")
    if sample is not None and getattr(sample, "corners", None) is not None:
        corners = surface.vertices[as_numbers(sample.corners, "corners")]
        weights = as_numbers(sample.barycentric, "barycentric")
        positions = interpolated(corners, weights / weights.sum(axis=1, keepdims=True))
    elif to == "vertices":
        return values[nearest_sample(surface, index)]
    else:
        positions = surface.vertices[index]
    targets = surface.vertices if to == "vertices" else surface.vertices[surface.faces].mean(axis=1)
    return values[_nearest(positions, targets)]


def nearest_sample(surface: Surface, index: Ints) -> Ints:
    """For each vertex, the place in `index` of the nearest vertex listed there; 0 if it has no finite position."""
    nearest = np.full(surface.n_vertices, -1, np.int64)
    nearest[index] = np.arange(len(index))
    if (others := nearest < 0).any():
        nearest[others] = _nearest(surface.vertices[index], surface.vertices[others])
    return nearest


def _nearest(samples: Floats, targets: Floats) -> Ints:
    from scipy.spatial import KDTree

    nearest, is_finite = np.zeros(len(targets), np.int64), np.isfinite(targets).all(axis=1)
    nearest[is_finite] = KDTree(samples).query(targets[is_finite])[1]
    return nearest
