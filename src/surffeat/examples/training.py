"""`train` and `compare`: a config in, a result out."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from surffeat._files import PathLike, replacing
from surffeat.adapters import IGNORED, Standardizer
from surffeat.cache import digest
from surffeat.examples.checkpoint import FILE_NAME, Checkpoint, Epoch, describe, save_checkpoint
from surffeat.examples.config import Config, hyperparameters_for
from surffeat.examples.datasets import Split, load_split
from surffeat.examples.descent import Descent, augmented
from surffeat.examples.evaluation import evaluate, without
from surffeat.examples.metrics import Metrics, Overlap
from surffeat.examples.model import Model
from surffeat.examples.preparation import Loaded, Prepared, View, Workspace
from surffeat.examples.resuming import folders_of, run_to_resume
from surffeat.examples.runtime import checked_device, progress_bar, stopwatch, using_threads
from surffeat.examples.scaling import Sizes, choose_scale, measure_sizes, sized_kinds
from surffeat.kinds import Kinds


@dataclass(frozen=True)
class Result:
    """What the last epoch's model scored on the held-out shapes."""

    config: Config
    held_out: str  # "validation" or "test"
    metrics: Metrics
    per_shape: dict[str, float] = field(repr=False)  # each held-out shape's accuracy, in percent
    per_class: dict[Any, Overlap] = field(repr=False)  # each class's IoU and Dice, in percent
    curve: list[Epoch] = field(repr=False)
    seconds: float  # of all the epochs, those before a resumption included
    preparation_seconds: float
    device: str
    model: Model = field(repr=False)


def train(
    config: Config, out: PathLike | None = None, *, workspace: Workspace | None = None, progress: bool = False
) -> Result:
    """Train a network, and score it.

    Args:
        out: a folder for checkpoint.npz, written after each epoch, and result.json. A run found there is resumed.
        workspace: pass one to several runs, and they share their meshes, eigenpairs and neighbourhoods.
        progress: show progress bars.
    """
    device, workspace, started = checked_device(config.device), workspace or Workspace(), time.perf_counter()
    path = None if out is None else Path(out).expanduser() / FILE_NAME
    earlier, config = (None, config) if path is None else run_to_resume(path, config)
    with using_threads(config.threads):
        split = load_split(config)
        reserved = [workspace.load(shape).fingerprint for shape in split.held_out]
        training = without(split.training, reserved, workspace, "training, as they are copies of held-out shapes")
        loaded = [workspace.load(shape) for shape in training]
        data = digest([(shape.fingerprint, shape.surface.faces, shape.labels) for shape in loaded])
        # The last bits of generated shapes change with numpy's version, but the options alone decide what they are.
        if earlier and earlier.data != data and config.data is not None:
            raise ValueError(f"{path} was trained on other shapes or labels: choose another folder for this run")
        view, sizes = (earlier.model.view, earlier.model.sizes) if earlier else _scaling(config, split, loaded)
        kinds = sized_kinds(config, sizes)
        shapes = [
            workspace.prepare(shape, view, kinds, config.cache)
            for shape in progress_bar(training + split.held_out, "preparing", progress)
        ][: len(training)]
        state = earlier or Checkpoint(_new_model(config, view, sizes, shapes, loaded), [], {}, data)
        state.model.config = config
        descent = Descent(state.model.to(device), shapes, [shape.labels for shape in loaded])
        preparation_seconds = time.perf_counter() - started
        _finish(state, descent, path, workspace, progress)
        scores = evaluate(state.model, workspace=workspace)
    held_out, seconds = "validation" if config.validation else "test", sum(epoch.seconds for epoch in state.curve)
    result = Result(config, held_out, *scores, state.curve, seconds, preparation_seconds, str(device), state.model)
    if path is not None:
        _write_result(path.with_name("result.json"), result)
    return result


def compare(
    config: Config, candidates: Iterable[Kinds], out: PathLike | None = None, *, progress: bool = False
) -> list[Result]:
    """Train once on each candidate input, and return the results, best first. The test shapes are never opened.

    They are scored on `config.validation` of the training shapes, or else a fifth. Each resumes in its part of `out`.
    """
    configs = [replace(config, features=kinds, validation=config.validation or 0.2) for kinds in candidates]
    workspace, results = Workspace(), []
    folders = [None] * len(configs) if out is None else folders_of(configs, Path(out))
    for each, folder in zip(configs, folders, strict=True):
        results.append(train(each, folder, workspace=workspace, progress=progress))
    return sorted(results, key=lambda result: -result.metrics.accuracy)


def _scaling(config: Config, split: Split, loaded: list[Loaded]) -> tuple[View, Sizes | None]:
    recipe, surfaces = hyperparameters_for(config, split.segment), [shape.surface for shape in loaded]
    normalize, length = choose_scale(config, surfaces)
    view = View(config.network, split.segment, recipe.n_points, recipe.n_eigen, normalize, length)
    return view, measure_sizes(config, surfaces, normalize, length)


def _new_model(config: Config, view: View, sizes: Sizes | None, shapes: list[Prepared], loaded: list[Loaded]) -> Model:
    classes = np.unique(np.concatenate([shape.labels for shape in loaded])).tolist()
    classes = [label for label in classes if label != IGNORED]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.seed)
        model = Model(config, view, classes, shapes[0].columns, [shape.fingerprint for shape in loaded], sizes)
    features = augmented(model, shapes, np.random.default_rng(config.seed))
    model.standardizer = Standardizer.fit(x[shape.valid] for x, shape in zip(features, shapes, strict=True))
    return model


def _finish(state: Checkpoint, descent: Descent, path: Path | None, workspace: Workspace, progress: bool) -> None:
    """Run the epochs that `state` lacks."""
    model, curve = state.model, state.curve
    epochs, every, steps = model.recipe.epochs, model.config.score_every, descent.n_batches
    descent.restore(state.moments)
    with progress_bar(None, "training", progress, total=epochs * steps, initial=len(curve) * steps) as bar:
        for epoch in range(len(curve) + 1, epochs + 1):
            elapsed = stopwatch(model.device)
            loss, accuracy = descent.run_epoch(epoch - 1, bar.update)
            seconds = elapsed()
            held_out = evaluate(model, workspace=workspace).metrics.accuracy if every and not epoch % every else None
            curve.append(Epoch(epoch, loss, accuracy, held_out, seconds))
            bar.set_postfix_str(f"epoch {epoch}/{epochs}, loss {loss:.3f}, accuracy {accuracy:.1f}%", refresh=False)
            if path is not None:
                save_checkpoint(path, state._replace(moments=descent.moments() if epoch < epochs else {}))


def _write_result(path: Path, result: Result) -> None:
    record: dict[str, Any] = {"version": 1} | {name: value for name, value in vars(result).items() if name != "model"}
    record["config"], record["metrics"] = describe(result.config), result.metrics._asdict()
    record["per_class"] = {label: overlap._asdict() for label, overlap in result.per_class.items()}
    record["curve"] = [epoch._asdict() for epoch in result.curve]
    with replacing(path) as file:
        file.write(json.dumps(record, indent=1).encode())
