"""Scoring a model on shapes that it has not seen, with or without noise."""

import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from surffeat._files import PathLike
from surffeat.adapters import IGNORED
from surffeat.examples.datasets import Shape, load_split
from surffeat.examples.metrics import Metrics, Overlap, metrics_of, overlaps_of
from surffeat.examples.model import Model
from surffeat.examples.preparation import Prepared, Workspace, prepare
from surffeat.examples.runtime import flushing_subnormals, progress_bar, using_threads
from surffeat.examples.scaling import unfamiliar_size
from surffeat.surface import Surface

_ROWS_PER_BATCH = 2048


class Scores(NamedTuple):
    metrics: Metrics
    per_shape: dict[str, float]  # each shape's accuracy, in percent
    per_class: dict[Any, Overlap]  # each class's IoU and Dice, in percent


def evaluate(
    model: Model,
    data: PathLike | None = None,
    *,
    noise: float = 0.0,
    noise_seed: int = 0,
    threads: int | None = None,
    workspace: Workspace | None = None,
    progress: bool = False,
) -> Scores:
    """Score the run's held-out shapes: the validation shapes if it has some, else the test shapes.

    Args:
        data: the data set's folder, if it has moved since training.
        noise: the standard deviation of Gaussian noise on each coordinate, as a share of the bounding box's diagonal.
        noise_seed: with the shape, it decides the noise: every model meets the same.
    """
    if not 0 <= noise < math.inf:
        raise ValueError(f"noise must be a finite number from 0 up, not {noise!r}")
    config, workspace = replace(model.config, data=data or model.config.data), workspace or Workspace()

    def read(shape: Shape) -> Prepared:
        if not noise:
            return workspace.prepare(shape, model.view, model.kinds, config.cache)
        surface, _, fingerprint = workspace.load(shape)
        rng = np.random.default_rng([noise_seed, int(fingerprint, 16)])
        return prepare(with_noise(surface, noise, rng), model.view, model.kinds, None)

    with using_threads(threads or config.threads):
        split = load_split(config)
        if split.segment != model.view.segment:
            raise ValueError(f"the model labels {'vertices' if model.view.segment else 'shapes'}; the data does not")
        shapes = without(split.held_out, model.trained_on, workspace, "the scores, as the model was trained on them")
        _warn_of_unfamiliar_sizes(model, shapes, workspace)
        predictions = []
        for batch in _batches(map(read, progress_bar(shapes, "scoring", progress))):
            with flushing_subnormals():
                predictions += model.label(batch)
    pairs = []
    for shape, predicted in zip(shapes, predictions, strict=True):
        truth = workspace.load(shape).labels
        known = truth != IGNORED if model.view.segment else slice(None)
        pairs.append((truth[known], predicted[known]))
    per_shape = {shape.name: 100 * float(np.mean(a == b)) for shape, (a, b) in zip(shapes, pairs, strict=True)}
    pooled = [np.concatenate(labels) for labels in zip(*pairs, strict=True)]
    return Scores(metrics_of(*pooled), per_shape, overlaps_of(*pooled))


def without(shapes: list[Shape], fingerprints: Iterable[str], workspace: Workspace, reason: str) -> list[Shape]:
    """Keep training and held-out shapes apart, even where one mesh has two names."""
    excluded = set(fingerprints)
    copies = {shape for shape in shapes if workspace.load(shape).fingerprint in excluded}
    if copies:
        first = min(shape.name for shape in copies)
        complaint = f"{len(copies)} of {len(shapes)} shapes, such as {first}, are left out of {reason}"
        if len(copies) == len(shapes):
            raise ValueError(complaint)
        warnings.warn(complaint, stacklevel=3)
    return [shape for shape in shapes if shape not in copies]


def with_noise(surface: Surface, share: float, rng: np.random.Generator) -> Surface:
    """Add Gaussian noise of `share` times the bounding box's diagonal. Welded copies move together."""
    diagonal = np.linalg.norm(np.ptp(surface.vertices[surface.used], axis=0))
    shifts = rng.normal(scale=share * diagonal, size=surface.repaired.vertices.shape)
    return Surface(surface.vertices + shifts[surface.repaired_index], surface.faces)


def _warn_of_unfamiliar_sizes(model: Model, shapes: list[Shape], workspace: Workspace) -> None:
    for shape in shapes:
        if complaint := unfamiliar_size(workspace.load(shape).surface, model.sizes, model.view.normalize):
            warnings.warn(f"{shape.name} may be scored too low: {complaint}", stacklevel=3)
            return


def _batches(shapes: Iterable[Prepared]) -> Iterator[list[Prepared]]:
    batch: list[Prepared] = []
    for shape in shapes:
        if batch and (len(batch) + 1) * max(len(member.x) for member in (*batch, shape)) > _ROWS_PER_BATCH:
            yield batch
            batch = []
        batch.append(shape)
    yield batch
