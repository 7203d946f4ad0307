"""Layers that the networks share."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from surffeat.examples.networks import fused
from surffeat.examples.networks.sparse import Groups


class HalfDropout(nn.Module):
    """Dropout with probability 0.5, at one random draw for eight values."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        draws = torch.empty(x.numel() // 8 + 1, dtype=torch.int64, device=x.device).random_()
        zero_or_two = draws.view(torch.uint8)[: x.numel()] & 2
        return x * zero_or_two.view(x.shape).to(x.dtype)


class Activation(nn.BatchNorm1d):
    """Batch norm, then ReLU: leaky if it has a `slope`."""

    running_mean: Tensor
    running_var: Tensor
    momentum: float

    def __init__(self, width: int, slope: float = 0.0) -> None:
        super().__init__(width)
        self.slope = slope

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and len(input) > 1 and fused.suits(input)):
            return leaky_relu(super().forward(input), self.slope, inplace=True)
        out, mean, variance = fused.NormalizedRelu.apply(input, self.weight, self.bias, self.eps, self.slope)
        self._track(mean, variance, len(input))
        return out

    def max_of_product(self, x: Tensor, weight: Tensor, groups: Groups) -> Tensor:
        """`groups.max(self(x @ weight.T))`. The activation is monotonic, so it can wait until after the maximum."""
        if not (self.training and len(x) > 4 * len(weight) and fused.suits(x)):
            return groups.max(self(x @ weight.T))
        sign = torch.ones_like(self.weight).copysign(self.weight.detach())
        largest, centre, covariance = fused.MaxOfProduct.apply(x, weight * sign[:, None], groups.sizes, groups.members)
        mean, variance = weight @ centre, (weight @ covariance * weight).sum(1).clamp(min=0)
        self._track(mean, variance, len(x))
        scale = self.weight * (variance + self.eps).rsqrt()
        return leaky_relu(torch.addcmul(self.bias - mean * scale, largest, sign * scale), self.slope, inplace=True)

    @torch.no_grad()
    def _track(self, mean: Tensor, variance: Tensor, count: int) -> None:
        self.running_mean.lerp_(mean, self.momentum)
        self.running_var.lerp_(variance * (count / (count - 1)), self.momentum)


def mlp(*widths: int, slope: float = 0.0, dropout: bool = False) -> nn.Sequential:
    """A linear map and an `Activation` for each step from one width to the next."""
    layers: list[nn.Module] = []
    for before, after in pairwise(widths):
        layers += nn.Linear(before, after, bias=False), Activation(after, slope)
        if dropout:
            layers.append(HalfDropout())
    return nn.Sequential(*layers)
