"""What the harness asks of a network."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar

from torch import nn

from surffeat.adapters import pointnet2_inputs
from surffeat.examples.networks.sparse import join_fields


@dataclass(frozen=True)
class Hyperparameters:
    """The settings of a run that a task and a network imply."""

    epochs: int = 100
    batch_size: int = 16
    width: int = 64
    depth: int = 4
    learning_rate: float = 1e-3
    step_share: float = 0.5  # the step schedule multiplies the rate by `step_factor` after each such share of the run
    step_factor: float = 0.5
    n_points: int = 1024
    n_eigen: int = 128
    embedding: int = 512
    dropout: bool = True
    rotate: bool = False


class Network(nn.Module):
    """Built as `Network(n_inputs, n_classes, segment=..., **options)`.

    `network(x, batch)` takes the shapes' features, concatenated, and returns logits per shape or per row of x.

    Attributes:
        adapter: the function of `surffeat.adapters` whose result it reads.
        recipes: by task. A task that is left out takes `Hyperparameters()`.
    """

    adapter: ClassVar[Callable[..., Any]] = pointnet2_inputs
    recipes: ClassVar[Mapping[str, Hyperparameters]] = {}

    @classmethod
    def options(cls) -> list[str]:
        """The hyperparameters that its constructor takes."""
        return [field.name for field in fields(Hyperparameters) if field.name in inspect.signature(cls).parameters]

    @staticmethod
    def geometry(inputs: Any, segment: bool) -> Any:
        """What it needs of one shape besides the features, from the adapter's result. It is computed once."""
        raise NotImplementedError

    @staticmethod
    def join(shapes: Sequence[Any]) -> Any:
        """Make a batch of geometries."""
        return join_fields(shapes)
