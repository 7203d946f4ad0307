"""Transforms for PyTorch Geometric, and conversion to its `Data`."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from surffeat._files import PathLike
from surffeat._kernels.threads import limited_to
from surffeat.adapters.labels import IGNORED
from surffeat.adapters.placing import Normalize, placed
from surffeat.adapters.points import PointInputs, Sampling, deltanet_inputs
from surffeat.compute import compute_features, warn_of_lost_gradients
from surffeat.kinds import Kinds


def to_data(inputs: PointInputs) -> Any:
    """One shape's sample as a PyG `Data`. `index` becomes `vertex`, as PyG shifts any "index" when it batches."""
    try:
        from torch_geometric.data import Data
    except ImportError as error:
        raise ImportError("to_data needs PyTorch Geometric. Install it with: pip install torch-geometric") from error
    if not isinstance(inputs, PointInputs) or inputs.batch.any():
        raise TypeError("to_data takes one result of pointnet2_inputs or deltanet_inputs")
    y = None if inputs.y is None else torch.atleast_1d(inputs.y)
    on_faces = {name: getattr(inputs, name) for name in ("triangle", "corners", "barycentric")}
    return Data(x=inputs.x, pos=inputs.pos, y=y, vertex=inputs.index, norm=inputs.norm, **on_faces)


@dataclass(frozen=True)
class AddFeatures:
    """A PyG transform that keeps every vertex. It sets `x` and `valid`, and centres and scales `pos`.

    Integer labels of invalid vertices become `IGNORED`. The options are those of the adapters.
    """

    kinds: Kinds = ("curvature",)
    normalize: Normalize = "radius"
    cache: PathLike | None = None
    workers: int | None = None

    def __call__(self, data: Any) -> Any:
        warn_of_lost_gradients(data)
        with limited_to(self.workers):
            surface = placed(data, self.normalize)
            features = compute_features(surface, self.kinds, dtype=np.float32, cache=self.cache)
        data, device = copy.copy(data), data.pos.device
        data.x = torch.from_numpy(features.stack()).to(device)
        data.valid = torch.from_numpy(features.valid).to(device)
        data.pos = data.pos.new_tensor(surface.vertices, dtype=torch.promote_types(data.pos.dtype, torch.float32))
        if torch.is_tensor(data.y) and data.y.shape[:1] == data.valid.shape and not data.y.is_floating_point():
            data.y = data.y.to(torch.int64, copy=True)
            data.y[~data.valid] = IGNORED
        return data


@dataclass(frozen=True)
class SampleFeatures:
    """A PyG transform that gives the sample of `deltanet_inputs`, which PointNet++ takes too.

    Other per-vertex attributes are sampled alike, and those of the whole shape are kept. Faces, edges, their
    attributes and arrays of indices no longer fit, and are dropped. With `sample="surface"`, per-vertex floats are
    interpolated, and per-face attributes become per-point ones.
    """

    kinds: Kinds = ("curvature",)
    n_points: int | None = 1024
    normalize: Normalize = "radius"
    cache: PathLike | None = None
    sample: Sampling = "vertices"
    seed: int | None = 0
    workers: int | None = None

    def __call__(self, data: Any) -> Any:
        inputs = deltanet_inputs(data, **vars(self)).to(data.pos.device)
        sample = to_data(inputs)
        for name, value in data.items():
            if name in sample:
                continue
            if name == "normal" and inputs.triangle is not None:
                sample[name] = inputs.norm
            elif inputs.triangle is not None and _is_per_face(data, name):
                sample[name] = _rows_of(value, inputs.triangle)
            elif not _belongs_to_connectivity(data, name):
                sample[name] = _at_samples(value, inputs) if data.is_node_attr(name) else value
        return sample


def _at_samples(value: Any, inputs: PointInputs) -> Any:
    if inputs.barycentric is None or not (torch.is_tensor(value) and value.is_floating_point()):
        return _rows_of(value, inputs.index)
    return torch.einsum("nk...,nk->n...", value[inputs.corners], inputs.barycentric.to(value.dtype))


def _rows_of(value: Any, index: torch.Tensor) -> Any:
    rows = index.tolist()
    return [value[row] for row in rows] if isinstance(value, list | tuple) else value[rows]


def _has_rows(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _is_per_face(data: Any, name: str) -> bool:
    value, words = data[name], set(name.split("_"))
    if name == "face" or not _has_rows(value) or words & {"edge", "edges", "adj", "index"}:
        return False
    return len(value) == data.face.shape[1] > 1 and ("face" in words or not data.is_node_attr(name))


def _belongs_to_connectivity(data: Any, name: str) -> bool:
    """PyG goes by names and lengths alone, and so must this."""
    value, words = data[name], set(name.split("_"))
    if name == "num_nodes" or words & {"face", "faces", "edge", "edges", "adj"}:
        return True
    if not _has_rows(value):
        return False
    if "index" in name and not (torch.is_tensor(value) and value.is_floating_point()):  # "shape_index" is no index
        return True
    counts = [data[cells].shape[-1] for cells in ("face", "edge_index") if cells in data]
    return len(value) > 1 and len(value) in counts and not data.is_node_attr(name)
