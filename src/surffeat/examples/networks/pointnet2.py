"""PointNet++ (Qi, Yi, Su and Guibas 2017)."""

import math
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from torch import Tensor, nn

from surffeat._types import Floats
from surffeat.adapters import PointInputs, pointnet2_inputs
from surffeat.examples.networks.base import Hyperparameters, Network
from surffeat.examples.networks.layers import Activation, mlp
from surffeat.examples.networks.sparse import Groups, SparseMap
from surffeat.neighborhoods.sampling import farthest_points

_MOST_NEIGHBORS = 64


class Level(NamedTuple):
    """From points to fewer centres, and back. An edge joins a centre to a point in its ball."""

    point_of_edge: SparseMap
    offsets: Tensor  # (edges, 3)
    edges_of_centre: Groups
    interpolation: SparseMap | None  # (points, centres), for segmentation


class Hierarchy(NamedTuple):
    fine: Level
    coarse: Level
    whole: Level  # one centre, at the origin, for all the points


class PointNet2(Network):
    """Two levels of set abstraction and a global one. `width` is the first layer's; the rest are multiples of it."""

    adapter = pointnet2_inputs
    recipes: ClassVar = {
        "shrec11": Hyperparameters(100, 16, 64),
        "human": Hyperparameters(100, 16, 64, step_share=0.2),
        "rna": Hyperparameters(200, 16, 64, step_share=0.25, n_points=2048),
        "generated": Hyperparameters(15, 6, 16, learning_rate=5e-3, dropout=False),
    }

    def __init__(self, n_inputs: int, n_classes: int, *, segment: bool, width: int = 64, dropout: bool = True) -> None:
        super().__init__()
        self.segment = segment
        w = width
        self.down = nn.ModuleList(
            [_Down(n_inputs, w, w, 2 * w), _Down(2 * w, 2 * w, 2 * w, 4 * w), _Down(4 * w, 4 * w, 8 * w, 16 * w)]
        )
        if segment:
            self.up = nn.ModuleList(
                [_Up(16 * w, 4 * w, 4 * w, 4 * w), _Up(4 * w, 2 * w, 4 * w, 2 * w), _Up(2 * w, n_inputs, *[2 * w] * 3)]
            )
        head = (2 * w, 2 * w, 2 * w) if segment else (16 * w, 8 * w, 4 * w)
        self.head = nn.Sequential(mlp(*head, dropout=dropout), nn.Linear(head[-1], n_classes))

    @staticmethod
    def geometry(inputs: PointInputs, segment: bool) -> Hierarchy:
        points, levels = inputs.pos.double().numpy(), []
        for share, radius in ((0.2 if segment else 0.5, 0.2), (0.25, 0.4)):
            centres = points[farthest_points(points, max(2, math.ceil(share * len(points))))]
            levels.append(_level(points, centres, _MOST_NEIGHBORS, radius, segment))
            points = centres
        return Hierarchy(levels[0], levels[1], _level(points, np.zeros((1, 3)), len(points), np.inf, segment))

    def forward(self, x: Tensor, batch: Hierarchy) -> Tensor:
        skipped = []
        for down, level in zip(self.down, batch, strict=True):
            skipped.append(x)
            x = down(x, level)
        if self.segment:
            for up, level in zip(self.up, reversed(batch), strict=True):
                x = up(x, skipped.pop(), level)
        return self.head(x)


def _level(points: Floats, centres: Floats, most: int, radius: float, segment: bool) -> Level:
    _, nearest = KDTree(points).query(centres, range(1, most + 1), distance_upper_bound=radius)
    found = nearest < len(points)
    sizes, members = found.sum(axis=1), nearest[found]
    edges = np.arange(len(members))
    return Level(
        SparseMap.of(csr_array((np.ones(len(edges)), (edges, members)), (len(edges), len(points)))),
        torch.tensor(points[members] - centres.repeat(sizes, axis=0)).float(),
        Groups.of(sizes, edges, len(edges)),
        _interpolation(points, centres) if segment else None,
    )


def _interpolation(points: Floats, centres: Floats) -> SparseMap:
    """Inverse-square-distance weights on each point's three nearest centres."""
    count = min(3, len(centres))
    distances, nearest = KDTree(centres).query(points, range(1, count + 1))
    weights = 1 / np.maximum(distances**2, 1e-16)
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(len(points) + 1) * count
    return SparseMap.of(csr_array((weights.ravel(), nearest.ravel(), starts), (len(points), len(centres))))


class _Down(nn.Module):
    """The maximum over each ball of MLP([feature, offset]). The features are mapped once, before they are gathered."""

    def __init__(self, n_inputs: int, *widths: int) -> None:
        super().__init__()
        self.of_feature = nn.Linear(n_inputs, widths[0], bias=False)
        self.of_offset = nn.Linear(3, widths[0], bias=False)
        self.mlp = nn.Sequential(Activation(widths[0]), mlp(*widths[:-1]))
        self.last = nn.Linear(widths[-2], widths[-1], bias=False)
        self.activation = Activation(widths[-1])

    def forward(self, x: Tensor, level: Level) -> Tensor:
        edges = torch.addmm(level.point_of_edge(self.of_feature(x)), level.offsets, self.of_offset.weight.T)
        return level.edges_of_centre.max(self.activation(self.last(self.mlp(edges))))


class _Up(nn.Module):
    """MLP([interpolated, own]). The centres' features are mapped before they are interpolated."""

    def __init__(self, n_coarse: int, n_own: int, *widths: int) -> None:
        super().__init__()
        self.of_coarse = nn.Linear(n_coarse, widths[0], bias=False)
        self.of_own = nn.Linear(n_own, widths[0], bias=False)
        self.mlp = nn.Sequential(Activation(widths[0]), mlp(*widths))

    def forward(self, coarse: Tensor, own: Tensor, level: Level) -> Tensor:
        assert level.interpolation is not None
        return self.mlp(level.interpolation(self.of_coarse(coarse)) + self.of_own(own))
