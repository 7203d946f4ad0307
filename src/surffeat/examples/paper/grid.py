"""3 tasks x 3 networks x 8 inputs, resumable within a run and between runs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from surffeat._files import PathLike
from surffeat.examples.config import Config, hyperparameters_for
from surffeat.examples.evaluation import evaluate
from surffeat.examples.paper.inputs import GRID_KINDS, INPUTS
from surffeat.examples.paper.pool import in_processes
from surffeat.examples.paper.records import code_version, device_name, key_of, read_rows, record
from surffeat.examples.preparation import Workspace
from surffeat.examples.training import train

TASKS = ("rna", "human", "shrec11")  # the slowest first, so that parallel jobs end together
NETWORKS = ("diffusionnet", "pointnet2", "deltanet")
PRESETS = ("short", "paper")
NOISE_INPUTS = ("xyz", "hks", "curvature", "multiscale")
NOISE_LEVELS = (0.0, 0.001, 0.003, 0.005, 0.007, 0.01, 0.03, 0.05, 0.07, 0.1)
_POINTS_ON_A_CURVE = 10
_GRID_VERSION = 2  # 0.1.0 ran our variants of the paper's inputs, under the same labels

# Narrower networks, smaller batches and higher rates, to learn most in a few minutes of one core.
_NARROW = {"width": 32, "dropout": False}
_SHORT: dict[tuple[str, str], dict[str, Any]] = {
    ("shrec11", "diffusionnet"): {"epochs": 60},
    ("shrec11", "pointnet2"): {"epochs": 30, "width": 32, "learning_rate": 3e-3},
    ("shrec11", "deltanet"): {"epochs": 20, "learning_rate": 3e-3},
    ("human", "diffusionnet"): {"epochs": 12, "width": 64, "learning_rate": 3e-3, "dropout": False},
    ("human", "pointnet2"): {"epochs": 8, "width": 32, "batch_size": 4, "learning_rate": 5e-3},
    ("human", "deltanet"): {"epochs": 5, "width": 32, "depth": 4, "batch_size": 4, "learning_rate": 1e-2},
    ("rna", "diffusionnet"): _NARROW | {"epochs": 20, "n_eigen": 64, "learning_rate": 1e-2},
    ("rna", "pointnet2"): _NARROW | {"epochs": 40, "batch_size": 2, "learning_rate": 5e-3},
    ("rna", "deltanet"): _NARROW | {"epochs": 24, "depth": 4, "batch_size": 2, "learning_rate": 1e-2},
}


class Cell(NamedTuple):
    """One run."""

    task: str
    network: str
    features: str
    seed: int


def cells(preset: str) -> list[Cell]:
    """The preset's runs: 5 seeds for "paper", and 3 for "short"."""
    return [
        Cell(task, network, features, seed)
        for task in TASKS
        for network in NETWORKS
        for features in INPUTS
        for seed in range(5 if preset == "paper" else 3)
    ]


def config_of(
    cell: Cell, preset: str, data: PathLike | None, kinds: Mapping[str, Any] = GRID_KINDS, **others: Any
) -> Config:
    """The options of a run. `data` is the folder that holds shrec_16, human_seg and rna."""
    options: dict[str, Any] = _SHORT[cell.task, cell.network]
    if preset == "paper":
        options = {"schedule": "step", "split": cell.seed if cell.task == "rna" else None}
        if cell[:2] == ("shrec11", "diffusionnet"):
            options |= {"epochs": 100, "batch_size": 1, "learning_rate": 1e-3}
    return Config(cell.task, cell.network, kinds[cell.features], data, seed=cell.seed, **options | others)


def run_grid(
    chosen: Sequence[Cell], preset: str, data: PathLike, results: Path, runs: Path, *, jobs: int = 1, **machine: Any
) -> Iterator[dict[str, Any]]:
    """Run the cells that `results`/paper.csv lacks, `jobs` at a time, and yield each one's row once it is recorded."""
    recorded = read_rows(results / "paper.csv")
    if others := {row["preset"] for row in recorded} - {preset}:
        raise ValueError(f"{results} holds results of the preset {others.pop()!r}: choose another folder")
    if any(row.get("grid") != _GRID_VERSION for row in recorded):
        raise ValueError(f"{results} holds results on another release's inputs: choose another folder")
    done, commit = set(map(key_of, recorded)), code_version()
    calls = [
        partial(_run_all, group, preset, data, runs, machine)
        for group in _grouped([cell for cell in chosen if cell not in done], jobs)
    ]
    for finished in in_processes(calls, jobs):
        for row, curve, noise in finished:
            record(results / "curves.csv", curve)
            record(results / "noise.csv", noise)
            record(results / "paper.csv", [row | {"commit": commit, "grid": _GRID_VERSION}])
            yield row


def run_folder(runs: PathLike, cell: Cell, preset: str) -> Path:
    """Where a cell's checkpoint lies."""
    return Path(runs, preset, "-".join(map(str, cell)))


def _grouped(missing: Sequence[Cell], jobs: int) -> list[list[Cell]]:
    """Seeds of one input go to one worker, which computes the features once, unless that leaves workers idle."""
    groups = defaultdict(list)
    for cell in missing:
        groups[cell[:3]].append(cell)
    return list(groups.values()) if len(groups) >= jobs else [[cell] for cell in missing]


def _run_all(group: Sequence[Cell], *settings: Any) -> list[tuple[Any, Any, Any]]:
    return [_run(cell, *settings) for cell in group]


@lru_cache(maxsize=1)
def _workspace(task: str, network: str) -> Workspace:
    return Workspace()


def _run(cell: Cell, preset: str, data: PathLike, runs: Path, machine: dict[str, Any]) -> tuple[Any, Any, Any]:
    workspace, key = _workspace(cell.task, cell.network), cell._asdict()
    epochs = hyperparameters_for(config_of(cell, preset, data), cell.task != "shrec11").epochs
    every = max(epochs // _POINTS_ON_A_CURVE, 1) if cell.task == "shrec11" else None
    config = config_of(cell, preset, data, score_every=every, **machine)
    result = train(config, run_folder(runs, cell, preset), workspace=workspace)
    row = key | {"epochs": epochs} | result.metrics._asdict()
    row |= {"seconds": result.seconds, "device": device_name(result.device), "preset": preset}
    has_noise = cell[:2] == ("human", "diffusionnet") and cell.features in NOISE_INPUTS
    noise = [
        key | {"noise": level} | evaluate(result.model, noise=level, workspace=workspace).metrics._asdict()
        for level in NOISE_LEVELS * has_noise
    ]
    return row, [key | epoch._asdict() for epoch in result.curve if epoch.held_out_accuracy is not None], noise
