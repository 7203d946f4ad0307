"""Train DiffusionNet once on the coarse humans, and test it on other digitisations of the test shapes."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from surffeat._files import PathLike
from surffeat.errors import InvalidRowsWarning
from surffeat.examples.checkpoint import load_model
from surffeat.examples.config import Config
from surffeat.examples.datasets import Shape, load_split
from surffeat.examples.model import Model
from surffeat.examples.paper.digitizers import DIGITIZATIONS, Digitized, Digitizer
from surffeat.examples.paper.grid import Cell, config_of, run_folder
from surffeat.examples.paper.inputs import DIGITIZATION_KINDS
from surffeat.examples.paper.pool import in_processes
from surffeat.examples.paper.records import code_version, device_name, key_of, read_rows, record
from surffeat.examples.preparation import Prepared, prepare
from surffeat.examples.runtime import flushing_subnormals, using_threads
from surffeat.examples.training import train


def digitization_config(features: str, seed: int, data: PathLike | None, **others: Any) -> Config:
    """The short recipe for DiffusionNet on the humans, with one of `DIGITIZATION_KINDS`."""
    return config_of(Cell("human", "diffusionnet", features, seed), "short", data, DIGITIZATION_KINDS, **others)


def run_digitization(
    inputs: Sequence[str],
    seeds: Sequence[int],
    data: PathLike,
    results: Path,
    runs: Path,
    *,
    jobs: int = 1,
    **machine: Any,
) -> Iterator[str]:
    """Train and score the models that `results`/digitization.csv lacks. Yields a line of progress at each step."""
    path, commit = results / "digitization.csv", code_version()
    done = set(map(key_of, read_rows(path)))
    wanted = (Cell("human", "diffusionnet", features, seed) for features in inputs for seed in seeds)
    folders = {cell: run_folder(runs, cell, "digitization") for cell in wanted if cell not in done}
    if not folders:
        return
    configs = {cell: digitization_config(cell.features, cell.seed, data, **machine) for cell in folders}
    shapes, devices = load_split(next(iter(configs.values()))).held_out, {}
    for cell, device in in_processes([partial(_train, cell, configs[cell], folders[cell]) for cell in folders], jobs):
        devices[cell] = device
        yield f"trained on {cell.features}, seed {cell.seed}"
    calls = [
        partial(_score, shape, place, name, folders, machine.get("threads"))
        for place, shape in enumerate(shapes)
        for name in DIGITIZATIONS
    ]
    scores = defaultdict(list)
    for shape_name, name, by_cell in in_processes(calls, jobs):
        for cell, accuracy in by_cell.items():
            scores[cell, name].append(accuracy)
        yield f"scored {shape_name}: {DIGITIZATIONS[name]}"
    for cell in folders:
        rows = [
            cell._asdict()
            | {"digitization": name, "accuracy": np.mean(scores[cell, name]), "worst": min(scores[cell, name])}
            | {"device": devices[cell], "commit": commit}
            for name in DIGITIZATIONS
        ]
        record(path, rows)


def accuracies(models: Iterable[Model], shape: Digitized) -> list[float]:
    """For each model, the percentage of the shape's area that it labels rightly."""
    prepared: dict[Any, Prepared] = {}
    scores = []
    for model in models:
        if (key := (model.view, *model.kinds.items())) not in prepared:
            with warnings.catch_warnings(action="ignore", category=InvalidRowsWarning):  # they take a neighbour's label
                prepared[key] = prepare(shape.surface, model.view, model.kinds, None)
        with flushing_subnormals():
            [labels] = model.label([prepared[key]])
        scores.append(100 * float(shape.weights @ (labels == shape.labels)))
    return scores


def _train(cell: Cell, config: Config, folder: Path) -> tuple[Cell, str]:
    return cell, device_name(train(config, folder).device)


def _score(
    shape: Shape, seed: int, name: str, folders: Mapping[Cell, Path], threads: int | None
) -> tuple[str, str, dict[Cell, float]]:
    with using_threads(threads):
        scores = accuracies(map(load_model, folders.values()), Digitizer(*shape.read(), seed)(name))
    return shape.name, name, dict(zip(folders, scores, strict=True))
