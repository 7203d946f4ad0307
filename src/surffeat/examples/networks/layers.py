"""Layers that the networks share."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu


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

    def __init__(self, width: int, slope: float = 0.0) -> None:
        super().__init__(width)
        self.slope = slope

    def forward(self, input: Tensor) -> Tensor:
        return leaky_relu(super().forward(input), self.slope, inplace=True)


def mlp(*widths: int, slope: float = 0.0, dropout: bool = False) -> nn.Sequential:
    """A linear map and an `Activation` for each step from one width to the next."""
    layers: list[nn.Module] = []
    for before, after in pairwise(widths):
        layers += nn.Linear(before, after, bias=False), Activation(after, slope)
        if dropout:
            layers.append(HalfDropout())
    return nn.Sequential(*layers)
