"""Samples of a shape with their features, for PointNet++ and DeltaNet."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from surffeat._files import PathLike
from surffeat._kernels.threads import limited_to
from surffeat._options import positive_integer
from surffeat._types import Ints
from surffeat.adapters.labels import checked_labels
from surffeat.adapters.on_faces import interpolated, sample_faces
from surffeat.adapters.placing import Normalize, placed
from surffeat.compute import Recipe, warn_of_lost_gradients
from surffeat.errors import SurfaceError
from surffeat.geometry.normals import vertex_normals
from surffeat.io import MeshLike
from surffeat.kinds import Kinds, resolve_kinds
from surffeat.neighborhoods.sampling import farthest_points
from surffeat.surface import Query, Surface

type Sampling = Literal["vertices", "surface"]


@dataclass
class PointInputs:
    """The samples of one shape, or of a batch end to end."""

    x: Tensor  # (n, columns)
    pos: Tensor  # (n, 3)
    y: Tensor | None  # (n,), or one class for each shape
    index: Tensor  # (n,) each sample's vertex in its own mesh; on a face, the valid corner of most weight
    norm: Tensor | None  # (n, 3) unit normals, for DeltaNet
    batch: Tensor  # (n,) each sample's shape
    columns: list[str]
    # For points on the faces:
    triangle: Tensor | None = None  # (n,) each sample's face in its own mesh
    corners: Tensor | None = None  # (n, 3) that face's vertices
    barycentric: Tensor | None = None  # (n, 3) their weights

    def to(self, device: torch.device | str, non_blocking: bool = False) -> PointInputs:
        """A copy on `device`."""
        return self._map(lambda tensor: tensor.to(device, non_blocking=non_blocking))

    def pin_memory(self) -> PointInputs:
        """A copy in pinned memory. A `DataLoader` with `pin_memory=True` calls it."""
        return self._map(lambda tensor: tensor.pin_memory())

    def _map(self, move: Callable[[Tensor], Tensor]) -> PointInputs:
        moved: dict[str, Any] = {name: move(v) for name, v in vars(self).items() if isinstance(v, Tensor)}
        return replace(self, **moved)


def pointnet2_inputs(
    mesh: MeshLike,
    kinds: Kinds = ("curvature",),
    n_points: int | None = 1024,
    labels: Any = None,
    *,
    sample: Sampling = "vertices",
    seed: int | None = 0,
    normalize: Normalize = "radius",
    cache: PathLike | None = None,
    workers: int | None = None,
) -> PointInputs:
    """Sample a shape, with features and labels.

    Args:
        mesh, kinds, cache, workers: as for `compute_features`. Features are those of the full mesh, at the samples.
        n_points: the size of the sample. None takes every valid vertex.
        labels: a class for each vertex, or one for the whole shape. A sample on the faces also takes one for each face.
        sample: "vertices" takes distinct, valid vertices, each the farthest from those before it; all if there are
            fewer. "surface" spreads exactly `n_points` evenly over the faces, with the faces' normals in `norm`.
        seed: of a sample on the faces. None draws one from torch's generator, for a new sample each time.
        normalize: centre the shape, and scale its "radius", its "area" or this length to 1. None leaves it.
    """
    warn_of_lost_gradients(mesh)
    with limited_to(workers):
        surface = placed(mesh, normalize)
        if _is_on_faces(sample):
            return _on_faces(surface, kinds, n_points, labels, seed, cache)
        return _at_vertices(surface, np.sort(Query(surface).first_rows()), kinds, n_points, labels, cache)


def deltanet_inputs(
    mesh: MeshLike,
    kinds: Kinds = ("curvature",),
    n_points: int | None = 1024,
    labels: Any = None,
    *,
    sample: Sampling = "vertices",
    seed: int | None = 0,
    normalize: Normalize = "radius",
    cache: PathLike | None = None,
    workers: int | None = None,
) -> PointInputs:
    """As `pointnet2_inputs`, always with the samples' unit normals in `norm`."""
    warn_of_lost_gradients(mesh)
    with limited_to(workers):
        query = Query(placed(mesh, normalize))
        if _is_on_faces(sample):
            return _on_faces(query.surface, kinds, n_points, labels, seed, cache)
        candidates, normals = np.sort(query.first_rows()), query.pick(vertex_normals(query.clean))
        candidates = candidates[np.isfinite(normals[candidates, 0])]
        inputs = _at_vertices(query.surface, candidates, kinds, n_points, labels, cache)
    return replace(inputs, norm=torch.from_numpy(normals[inputs.index.numpy()]).float())


def _is_on_faces(sample: str) -> bool:
    if sample not in ("vertices", "surface"):
        raise ValueError(f'sample must be "vertices" or "surface", not {sample!r}')
    return sample == "surface"


def _on_faces(
    surface: Surface, kinds: Kinds, n_points: int | None, labels: Any, seed: int | None, cache: PathLike | None
) -> PointInputs:
    y = checked_labels(labels, surface.n_vertices, None if surface.faces is None else len(surface.faces))
    seed = int(torch.randint(2**62, (), device="cpu")) if seed is None else seed
    count = positive_integer(n_points, "n_points")
    points, index, values, columns = sample_faces(surface, resolve_kinds(kinds), count, seed, cache)
    if y is not None and y.ndim:
        y = y[index if len(y) == surface.n_vertices else points.triangle]
    return PointInputs(
        x=torch.from_numpy(values),
        pos=torch.from_numpy(interpolated(surface.vertices[points.corners], points.barycentric)).float(),
        y=y,
        index=torch.from_numpy(index),
        norm=torch.from_numpy(points.normals).float(),
        batch=torch.zeros(count, dtype=torch.int64),
        columns=columns,
        triangle=torch.from_numpy(points.triangle),
        corners=torch.from_numpy(points.corners),
        barycentric=torch.from_numpy(points.barycentric).float(),
    )


def _at_vertices(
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
