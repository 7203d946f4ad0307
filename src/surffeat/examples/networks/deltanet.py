"""DeltaNet, of DeltaConv layers (Wiersma, Nasikun, Eisemann and Hildebrandt 2022)."""

from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from surffeat.adapters import PointInputs, deltanet_inputs
from surffeat.examples.networks.base import Hyperparameters, Network
from surffeat.examples.networks.layers import Activation, HalfDropout, mlp
from surffeat.examples.networks.sparse import Groups, SparseMap
from surffeat.examples.networks.tangent_calculus import tangent_calculus

_SLOPE = 0.2


class Operators(NamedTuple):
    """Those of `TangentCalculus`, divided by the gradient's largest absolute row sum."""

    gradient: SparseMap
    div_curl: SparseMap
    hodge: SparseMap
    neighbors: Groups
    shapes: Groups


class DeltaNet(Network):
    """`depth` layers that each pass on `width` scalars and tangent vectors, then an embedding of them all."""

    adapter = deltanet_inputs
    recipes: ClassVar = {
        "shrec11": Hyperparameters(100, 16, 32, embedding=1024),
        "human": Hyperparameters(100, 8, 64, 8, 5e-3, step_share=0.3, step_factor=0.1),
        "rna": Hyperparameters(200, 8, 64, 6, 5e-3, step_share=0.15, step_factor=0.1, n_points=2048),
        "generated": Hyperparameters(15, 6, 16, 2, 5e-3, embedding=64, dropout=False),
    }

    def __init__(
        self,
        n_inputs: int,
        n_classes: int,
        *,
        segment: bool,
        width: int = 64,
        depth: int = 4,
        embedding: int = 512,
        dropout: bool = True,
    ) -> None:
        super().__init__()
        self.segment = segment
        self.layers = nn.ModuleList(
            _DeltaConv(width if layer else n_inputs, width, first=layer == 0, last=layer == depth - 1)
            for layer in range(depth)
        )
        self.embed = mlp(depth * width, embedding, slope=_SLOPE)
        if segment:
            self.of_shape = nn.Linear(embedding, 256, bias=False)
            self.of_point = nn.Linear(depth * width, 256, bias=False)
            self.head = nn.Sequential(
                Activation(256, _SLOPE),
                HalfDropout() if dropout else nn.Identity(),
                mlp(256, 256, slope=_SLOPE, dropout=dropout),
                mlp(256, 128, slope=_SLOPE),
                nn.Linear(128, n_classes),
            )
        else:
            hidden = mlp(2 * embedding, 512, 256, slope=_SLOPE, dropout=dropout)
            self.head = nn.Sequential(hidden, nn.Linear(256, n_classes))

    @staticmethod
    def geometry(inputs: PointInputs, segment: bool) -> Operators:
        assert inputs.norm is not None, "DeltaNet takes the result of deltanet_inputs"
        calculus = tangent_calculus(inputs.pos.double().numpy(), inputs.norm.double().numpy())
        n, k = calculus.neighbors.shape
        largest = abs(calculus.gradient).sum(axis=1).max() or 1.0
        return Operators(
            SparseMap.of(calculus.gradient / largest),
            SparseMap.of(calculus.div_curl / largest),
            SparseMap.of(calculus.hodge / largest),
            Groups.of(np.full(n, k), calculus.neighbors, n),
            Groups.whole(n),
        )

    def forward(self, x: Tensor, batch: Operators) -> Tensor:
        v, outputs = batch.gradient(x), []
        for layer in self.layers:
            x, v = layer(x, v, batch)
            outputs.append(x)
        x = torch.cat(outputs, 1)
        embedded, sizes = self.embed(x), batch.shapes.sizes
        maximum = batch.shapes.max(embedded)
        if self.segment:
            return self.head(self.of_point(x) + self.of_shape(maximum).repeat_interleave(sizes, 0, output_size=len(x)))
        mean = torch.stack([shape.mean(0) for shape in embedded.split(sizes.tolist())])
        return self.head(torch.cat([maximum, mean], 1))


class _DeltaConv(nn.Module):
    """Maps (n, channels) scalars and (2n, channels) vectors."""

    def __init__(self, n_inputs: int, width: int, first: bool, last: bool) -> None:
        super().__init__()
        self.first = first
        self.of_neighbor = nn.Linear(n_inputs, width, bias=False)
        self.activation = Activation(width, _SLOPE)
        self.of_point = mlp(4 * n_inputs, width, slope=_SLOPE)
        self.of_vectors = None if last else _VectorMLP(2 * n_inputs + width, width)

    def forward(self, x: Tensor, v: Tensor, batch: Operators) -> tuple[Tensor, Tensor]:
        mapped = self.of_neighbor(x)
        if self.first:  # The activation is monotonic, so the maximum of differences needs no array of edges.
            pooled = self.activation(batch.neighbors.max(mapped) - mapped)
        else:
            pooled = batch.neighbors.max(self.activation(mapped))
        div_curl = batch.div_curl(v)
        lengths = _length(*v.view(len(x), 2, -1).unbind(1))
        x = pooled + self.of_point(torch.cat([x, div_curl.view(len(x), -1), lengths], 1))
        if self.of_vectors is not None:
            v = self.of_vectors(torch.cat([v, batch.hodge(div_curl), batch.gradient(x)], 1))
        return x, v


class _VectorMLP(nn.Module):
    """A linear map of [w, J w], then batch norm and ReLU on each vector's length."""

    def __init__(self, n_inputs: int, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(n_inputs, 2 * width, bias=False)
        self.activation = Activation(width)

    def forward(self, w: Tensor) -> Tensor:
        x, x_to_turn, y, y_to_turn = self.linear(w).view(len(w) // 2, 4, -1).unbind(1)
        x, y = x - y_to_turn, y + x_to_turn
        length = _length(x, y)
        stretch = self.activation(length) / length
        return torch.stack([x * stretch, y * stretch], 1).view(len(w), -1)


def _length(x: Tensor, y: Tensor) -> Tensor:
    return (x * x + y * y + 1e-12).sqrt()  # differentiable at zero
