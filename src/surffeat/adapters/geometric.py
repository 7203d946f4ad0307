"""Transforms for PyTorch Geometric, and conversion to its `Data`."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from surffeat._files import PathLike
from surffeat.adapters.labels import IGNORED
from surffeat.adapters.placing import Normalize, placed
from surffeat.adapters.points import PointInputs, deltanet_inputs
from surffeat.compute import compute_features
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
    return Data(x=inputs.x, pos=inputs.pos, y=y, vertex=inputs.index, norm=inputs.norm)


@dataclass(frozen=True)
class AddFeatures:
    """A PyG transform that keeps every vertex. It sets `x` and `valid`, and centres and scales `pos`.

    Integer labels of invalid vertices become `IGNORED`. The options are those of the adapters.
    """

    kinds: Kinds = ("curvature",)
    normalize: Normalize = "radius"
    cache: PathLike | None = None

    def __call__(self, data: Any) -> Any:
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
    attributes and arrays of indices no longer fit, and are dropped.
    """

    kinds: Kinds = ("curvature",)
    n_points: int | None = 1024
    normalize: Normalize = "radius"
    cache: PathLike | None = None

    def __call__(self, data: Any) -> Any:
        inputs = deltanet_inputs(data, self.kinds, self.n_points, normalize=self.normalize, cache=self.cache)
        sample = to_data(inputs.to(data.pos.device))
        rows = inputs.index.tolist()
        for name, value in data.items():
            if name in sample or _belongs_to_connectivity(data, name):
                continue
            if data.is_node_attr(name):
                value = [value[row] for row in rows] if isinstance(value, list | tuple) else value[rows]
            sample[name] = value
        return sample


def _belongs_to_connectivity(data: Any, name: str) -> bool:
    """PyG goes by names and lengths alone, and so must this."""
    value, words = data[name], set(name.split("_"))
    if name == "num_nodes" or words & {"face", "faces", "edge", "edges", "adj"}:
        return True
    if not isinstance(value, list | tuple) and not getattr(value, "ndim", 0):
        return False
    if "index" in name and not (torch.is_tensor(value) and value.is_floating_point()):  # "shape_index" is no index
        return True
    counts = [data[cells].shape[-1] for cells in ("face", "edge_index") if cells in data]
    return len(value) > 1 and len(value) in counts and not data.is_node_attr(name)
