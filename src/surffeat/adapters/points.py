"""Farthest-point samples with their features, for PointNet++ and DeltaNet."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from surffeat._files import PathLike
from surffeat._options import positive_integer
from surffeat._types import Ints
from surffeat.adapters.labels import checked_labels
from surffeat.adapters.placing import Normalize, placed
from surffeat.compute import Recipe
from surffeat.errors import SurfaceError
from surffeat.geometry.normals import vertex_normals
from surffeat.io import MeshLike
from surffeat.kinds import Kinds, resolve_kinds
from surffeat.neighborhoods.sampling import farthest_points
from surffeat.surface import Query, Surface


@dataclass
class PointInputs:
    """The samples of one shape, or of a batch end to end."""

    x: Tensor  # (n, columns)
    pos: Tensor  # (n, 3)
    y: Tensor | None  # (n,), or one class for each shape
    index: Tensor  # (n,) each sample's vertex in its own mesh
    norm: Tensor | None  # (n, 3) unit normals, for DeltaNet
    batch: Tensor  # (n,) each sample's shape
    columns: list[str]

    def to(self, device: torch.device | str) -> "PointInputs":
        """A copy on `device`."""
        moved: dict[str, Any] = {name: v.to(device) for name, v in vars(self).items() if isinstance(v, Tensor)}
        return replace(self, **moved)


def pointnet2_inputs(
    mesh: MeshLike,
    kinds: Kinds = ("curvature",),
    n_points: int | None = 1024,
    labels: Any = None,
    *,
    normalize: Normalize = "radius",
    cache: PathLike | None = None,
) -> PointInputs:
    """Take `n_points` distinct, valid vertices, each the farthest from those before it; all if there are fewer.

    Args:
        mesh, kinds, cache: as for `compute_features`. Features are those of the full mesh, at the samples.
        n_points: the size of the sample. None takes every valid vertex.
        labels: a class for each vertex, or one for the whole shape.
        normalize: centre the shape, and scale its "radius", its "area" or this length to 1. None leaves it.
    """
    surface = placed(mesh, normalize)
    return _sample(surface, np.sort(Query(surface).first_rows()), kinds, n_points, labels, cache)


def deltanet_inputs(
    mesh: MeshLike,
    kinds: Kinds = ("curvature",),
    n_points: int | None = 1024,
    labels: Any = None,
    *,
    normalize: Normalize = "radius",
    cache: PathLike | None = None,
) -> PointInputs:
    """As `pointnet2_inputs`, with the samples' unit normals in `norm`."""
    query = Query(placed(mesh, normalize))
    candidates, normals = np.sort(query.first_rows()), query.pick(vertex_normals(query.clean))
    inputs = _sample(query.surface, candidates[np.isfinite(normals[candidates, 0])], kinds, n_points, labels, cache)
    return replace(inputs, norm=torch.from_numpy(normals[inputs.index.numpy()]).float())


def _sample(
    surface: Surface, candidates: Ints, kinds: Kinds, n_points: int | None, labels: Any, cache: PathLike | None
) -> PointInputs:
    kinds, y = resolve_kinds(kinds), checked_labels(labels, surface.n_vertices)
    n_points = len(candidates) if n_points is None else positive_integer(n_points, "n_points")
    points, rows, values = surface.vertices[candidates], [], []
    n_tried = n_valid = 0
    complaint = "none has a normal"
    while n_valid < n_points and n_tried < len(candidates):
        # Invalid rows give way to the next points of the same sequence. The surplus doubles, so rounds are few.
        surplus = 2 * (n_tried - n_valid)
        new = candidates[farthest_points(points, n_points + surplus)[n_tried:]]
        features, complaint = Recipe(kinds, at=new, dtype=np.float32, cache=cache).apply(surface, None)
        rows.append(new[features.valid])
        values.append(features.stack()[features.valid])
        n_tried, n_valid = n_tried + len(new), n_valid + len(rows[-1])
    if not n_valid:
        raise SurfaceError(f"no vertex can be sampled: {complaint}")
    index = np.concatenate(rows)[:n_points].astype(np.int64)
    return PointInputs(
        x=torch.from_numpy(np.concatenate(values)[:n_points]),
        pos=torch.from_numpy(surface.vertices[index]).float(),
        y=y if y is None or not y.ndim else y[index],
        index=torch.from_numpy(index),
        norm=None,
        batch=torch.zeros(len(index), dtype=torch.int64),
        columns=features.columns,
    )
