"""A network with all that it needs to label a new mesh."""

import warnings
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
from surffeat.examples.scaling import Sizes, sized_kinds, unfamiliar_size
from surffeat.io import MeshLike, as_surface


class Model(nn.Module):
    """A standardiser and a network.

    Attributes:
        classes: the label, or the class name, of each logit.
        columns: the name of each input.
        trained_on: the training shapes' fingerprints, so that none is ever scored as held out.
        kinds: the features, with any lengths that the training shapes share, in the unit of the scaled shapes.
        sizes: of the training shapes. None in a checkpoint of version 1.
    """

    def __init__(
        self,
        config: Config,
        view: View,
        classes: Sequence[Any],
        columns: list[str],
        trained_on: list[str],
        sizes: Sizes | None = None,
    ) -> None:
        super().__init__()
        self.config, self.view, self.columns, self.trained_on = config, view, columns, trained_on
        self.classes, self.sizes, self.kinds = np.array(classes), sizes, sized_kinds(config, sizes)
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
        x = self.standardizer(on_device(torch.cat(list(features or (shape.x for shape in shapes))), self.device))
        x = x * on_device(torch.cat([shape.valid for shape in shapes]), self.device)[:, None]
        return self.network(x, on_device(self.network.join([shape.geometry for shape in shapes]), self.device))

    def predict(self, mesh: MeshLike) -> Any:
        """The class of a mesh or cloud; or for a segmentation, (n,) labels, as the training files number them."""
        [labels] = self.label([self._prepare(mesh)])
        return labels if self.view.segment else labels.item()

    def probabilities(self, mesh: MeshLike) -> np.ndarray:
        """The softmax over `classes`: (classes,) for a shape, or (n, classes) for a segmentation."""
        shape = self._prepare(mesh)
        [logits] = self._logits([shape])
        return logits.softmax(1).numpy()[shape.row_of_vertex if self.view.segment else 0]

    def label(self, shapes: Sequence[Prepared]) -> list[np.ndarray]:
        """For each shape, a label for each of its surface's vertices, or its class as a (1,) array."""
        parts = [self.classes[logits.argmax(1).numpy()] for logits in self._logits(shapes)]
        if not self.view.segment:
            return parts
        return [part[shape.row_of_vertex] for part, shape in zip(parts, shapes, strict=True)]

    def _prepare(self, mesh: MeshLike) -> Prepared:
        surface = as_surface(mesh)
        if complaint := unfamiliar_size(surface, self.sizes, self.view.normalize):
            warnings.warn(f"the prediction for this shape may be wrong: {complaint}", stacklevel=3)
        return prepare(surface, self.view, self.kinds, None)

    @torch.no_grad()
    def _logits(self, shapes: Sequence[Prepared]) -> Sequence[Tensor]:
        return self.eval()(shapes).cpu().split([len(shape.x) if self.view.segment else 1 for shape in shapes])
