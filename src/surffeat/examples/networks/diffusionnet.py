"""DiffusionNet (Sharp, Attaiki, Crane and Ovsjanikov 2022)."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from scipy.sparse import coo_array
from torch import Tensor, nn

from surffeat.adapters import DiffusionNetInputs, diffusionnet_inputs
from surffeat.adapters.batching import stack_padded
from surffeat.examples.networks.base import Hyperparameters, Network
from surffeat.examples.networks.layers import HalfDropout
from surffeat.examples.networks.sparse import SparseMap


class Operators(NamedTuple):
    """Of one shape; or of a batch, with a leading axis and zero padding."""

    mass: Tensor  # (n, 1)
    evals: Tensor  # (k, 1)
    evecs: Tensor  # (n, k)
    share: Tensor  # (n, 1): each vertex's weight in the shape's mean, 0 if its row is invalid
    gradient: SparseMap  # (2n, n): rows 2v and 2v + 1 are vertex v's x and y
    rows: Tensor  # where the vertices lie among the padded rows


class DiffusionNet(Network):
    """`depth` blocks of learned diffusion, gradient features and an MLP, each `width` channels wide."""

    adapter = diffusionnet_inputs
    recipes: ClassVar = {
        # The paper has 100 epochs of single shapes at 1e-3. On meshes this small, most of such a step is overhead.
        "shrec11": Hyperparameters(60, 4, 64, learning_rate=2e-3, dropout=False, rotate=True),
        "human": Hyperparameters(100, 1, 128, step_share=0.2, rotate=True),
        "rna": Hyperparameters(200, 1, 128, step_share=0.25, rotate=True),
        "generated": Hyperparameters(15, 4, 16, 2, 1e-2, n_eigen=32, dropout=False, rotate=True),
    }

    def __init__(
        self, n_inputs: int, n_classes: int, *, segment: bool, width: int = 128, depth: int = 4, dropout: bool = True
    ) -> None:
        super().__init__()
        self.segment = segment
        self.first = nn.Linear(n_inputs, width)
        self.blocks = nn.ModuleList(_Block(width, dropout) for _ in range(depth))
        self.last = nn.Linear(width, n_classes)

    @staticmethod
    def geometry(inputs: DiffusionNetInputs, segment: bool) -> Operators:
        mass, n = inputs["mass"][:, None], len(inputs.valid)
        axes = inputs["gradX"].coalesce(), inputs["gradY"].coalesce()
        rows = np.concatenate([2 * part.indices()[0].numpy() + axis for axis, part in enumerate(axes)])
        columns = np.concatenate([part.indices()[1].numpy() for part in axes])
        gradient = coo_array((np.concatenate([part.values().numpy() for part in axes]), (rows, columns)), (2 * n, n))
        share = mass * inputs.valid[:, None]
        evals, evecs = inputs["evals"][:, None], inputs["evecs"]
        return Operators(mass, evals, evecs, share / share.sum(), SparseMap.of(gradient), torch.arange(n))

    @staticmethod
    def join(shapes: Sequence[Operators]) -> Operators:
        mass, evals, evecs, share, gradients, rows = zip(*shapes, strict=True)
        longest = max(map(len, rows))
        return Operators(
            stack_padded(mass),
            stack_padded(evals),
            stack_padded(evecs),
            stack_padded(share),
            SparseMap.join(gradients, padded=True),
            torch.cat([part + shape * longest for shape, part in enumerate(rows)]),
        )

    def forward(self, x: Tensor, batch: Operators) -> Tensor:
        x = self.first(x.new_zeros(batch.mass.numel(), x.shape[1]).index_copy(0, batch.rows, x))
        for block in self.blocks:
            x = block(x, batch)
        if self.segment:
            return self.last(x.index_select(0, batch.rows))
        return self.last((batch.share.mT @ x.view(len(batch.share), -1, x.shape[1]))[:, 0])


class _Block(nn.Module):
    def __init__(self, width: int, dropout: bool) -> None:
        super().__init__()
        self.time = nn.Parameter(torch.full((width,), 1e-4))
        self.turn = nn.Parameter(torch.empty(2, width, width).uniform_(-(width**-0.5), width**-0.5))
        drop = HalfDropout if dropout else nn.Identity
        self.mlp = nn.Sequential(
            nn.Linear(3 * width, width),
            *(layer for _ in range(2) for layer in (nn.ReLU(inplace=True), drop(), nn.Linear(width, width))),
        )

    def forward(self, x: Tensor, batch: Operators) -> Tensor:
        n, width = x.shape
        spectrum = batch.evecs.mT @ (x.view(len(batch.mass), -1, width) * batch.mass)
        # The floor keeps subnormal numbers, which are very slow on a CPU, out of the products.
        decay = (-batch.evals * self.time.abs()).clamp(min=-30).exp()
        diffused = (batch.evecs @ (decay * spectrum)).view(n, width)
        z = batch.gradient(diffused).view(n, 2 * width)
        real, imaginary = self.turn
        turned = z @ torch.cat([torch.cat([real, imaginary], 1), torch.cat([-imaginary, real], 1)])
        along_x, along_y = (z * turned).chunk(2, dim=1)
        return x + self.mlp(torch.cat([x, diffused, torch.tanh(along_x + along_y)], 1))
