"""3 tasks x 3 networks x 8 inputs, resumable within a run and between runs."""

import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from surffeat._files import PathLike
from surffeat.batch.workers import exit_after
from surffeat.examples.config import Config, hyperparameters_for
from surffeat.examples.evaluation import evaluate
from surffeat.examples.paper.records import code_version, key_of, read_rows, record
from surffeat.examples.preparation import Workspace
from surffeat.examples.runtime import keep_freed_memory
from surffeat.examples.training import train
from surffeat.kinds.curvature import Curvature, GaussianCurvature

TASKS = ("rna", "human", "shrec11")  # the slowest first, so that parallel jobs end together
NETWORKS = ("diffusionnet", "pointnet2", "deltanet")
INPUTS = ("xyz", "shot16", "shot64", "hks", "curvature", "gaussian_curvature", "angle_defect", "multiscale")
PRESETS = ("short", "paper")
NOISE_INPUTS = ("xyz", "hks", "curvature", "multiscale")
NOISE_LEVELS = (0.0, 0.001, 0.003, 0.005, 0.007, 0.01, 0.03, 0.05, 0.07, 0.1)
_POINTS_ON_A_CURVE = 10
_PAPERS_KINDS: dict[str, Any] = {"curvature": Curvature(rings=5), "gaussian_curvature": GaussianCurvature(rings=5)}

# Narrower networks, smaller batches and higher rates, to learn most in a few minutes of one core.
_NARROW = {"width": 32, "dropout": False}
_SHORT: dict[tuple[str, str], dict[str, Any]] = {
    ("shrec11", "diffusionnet"): {"epochs": 60, "normalize": "area"},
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
    """The preset's runs: 5 seeds for "paper"; for "short" 1, and 3 for DiffusionNet on SHREC11."""
    return [
        Cell(task, network, features, seed)
        for task in TASKS
        for network in NETWORKS
        for seed in range(5 if preset == "paper" else 3 if (task, network) == ("shrec11", "diffusionnet") else 1)
        for features in INPUTS
    ]


def config_of(cell: Cell, preset: str, data: PathLike | None, **others: Any) -> Config:
    """The options of a run. `data` is the folder that holds shrec_16, human_seg and rna."""
    options: dict[str, Any] = _SHORT[cell.task, cell.network]
    if preset == "paper":
        options = {"schedule": "step", "split": cell.seed if cell.task == "rna" else None}
        if cell[:2] == ("shrec11", "diffusionnet"):
            options |= {"epochs": 100, "batch_size": 1, "learning_rate": 1e-3}
    features = _PAPERS_KINDS.get(cell.features, cell.features)
    return Config(cell.task, cell.network, features, data, seed=cell.seed, **options | others)


def run_grid(
    chosen: Sequence[Cell], preset: str, data: PathLike, results: Path, runs: Path, *, jobs: int = 1, **machine: Any
) -> Iterator[dict[str, Any]]:
    """Run the cells that `results`/paper.csv lacks, `jobs` at a time, and yield each one's row once it is recorded."""
    recorded = read_rows(results / "paper.csv")
    if others := {row["preset"] for row in recorded} - {preset}:
        raise ValueError(f"{results} holds results of the preset {others.pop()!r}: choose another folder")
    done, commit = set(map(key_of, recorded)), code_version()
    their_end, our_end = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker, (their_end,))
    try:
        missing = [cell for cell in chosen if cell not in done]
        for future in as_completed([pool.submit(_run, cell, preset, data, runs, machine) for cell in missing]):
            row, curve, noise = future.result()
            record(results / "curves.csv", curve)
            record(results / "noise.csv", noise)
            record(results / "paper.csv", [row | {"commit": commit}])
            yield row
        pool.shutdown()
    finally:
        our_end.close()
        pool.shutdown(cancel_futures=True)


def run_folder(runs: PathLike, cell: Cell, preset: str) -> Path:
    """Where a cell's checkpoint lies."""
    return Path(runs, preset, "-".join(map(str, cell)))


def _start_worker(lifeline: Any) -> None:
    """End when the grid does, however it ends: a worker that trained on would race with the resumed grid."""
    exit_after(lambda: lifeline.poll(None))
    keep_freed_memory()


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
    row |= {"seconds": result.seconds, "device": result.device, "preset": preset}
    has_noise = cell[:2] == ("human", "diffusionnet") and cell.features in NOISE_INPUTS
    noise = [
        key | {"noise": level} | evaluate(result.model, noise=level, workspace=workspace).metrics._asdict()
        for level in NOISE_LEVELS * has_noise
    ]
    return row, [key | epoch._asdict() for epoch in result.curve if epoch.held_out_accuracy is not None], noise
