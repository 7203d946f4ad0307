"""A network with all that it needs to label a new mesh."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from surffeat.adapters import Standardizer
from surffeat.examples.config import Config, hyperparameters_for
from surffeat.examples.networks import NETWORK_TYPES
from surffeat.examples.networks.sparse import on_device
from surffeat.examples.preparation import Prepared, View, prepare
from surffeat.io import MeshLike, as_surface
from surffeat.kinds import resolve_kinds


class Model(nn.Module):
    """A standardiser and a network.

    Attributes:
        classes: the label, or the class name, of each logit.
        columns: the name of each input.
        trained_on: the training shapes' fingerprints, so that none is ever scored as held out.
    """

    def __init__(
        self, config: Config, view: View, classes: Sequence[Any], columns: list[str], trained_on: list[str]
    ) -> None:
        super().__init__()
        self.config, self.view, self.columns, self.trained_on = config, view, columns, trained_on
        self.classes, self.kinds = np.array(classes), resolve_kinds(config.features)
        self.recipe = hyperparameters_for(config, view.segment)
        network = NETWORK_TYPES[view.network]
        options = {name: getattr(self.recipe, name) for name in network.options()}
        self.standardizer = Standardizer(len(columns))
        self.network = network(len(columns), len(classes), segment=view.segment, **options)

    @property
    def device(self) -> torch.device:
        return self.standardizer.median.device

    def forward(self, shapes: Sequence[Prepared], features: Sequence[Tensor] | None = None) -> Tensor:
        """Logits for each shape, or for each of their rows. `features` stand in for the shapes' own."""
        x = self.standardizer(torch.cat(list(features or (shape.x for shape in shapes))).to(self.device))
        x = x * torch.cat([shape.valid for shape in shapes]).to(self.device)[:, None]
        return self.network(x, on_device(self.network.join([shape.geometry for shape in shapes]), self.device))

    def predict(self, mesh: MeshLike) -> Any:
        """The class of a mesh or cloud; or for a segmentation, (n,) labels, as the training files number them."""
        [labels] = self.label([prepare(as_surface(mesh), self.view, self.kinds, None)])
        return labels if self.view.segment else labels.item()

    @torch.no_grad()
    def label(self, shapes: Sequence[Prepared]) -> list[np.ndarray]:
        """For each shape, a label for each of its surface's vertices, or its class as a (1,) array."""
        self.eval()
        labels = self.classes[self(shapes).argmax(1).cpu().numpy()]
        if not self.view.segment:
            return list(labels[:, None])
        parts = np.split(labels, np.cumsum([len(shape.x) for shape in shapes[:-1]], dtype=int))
        return [part[shape.row_of_vertex] for part, shape in zip(parts, shapes, strict=True)]
