"""`python -m surffeat.examples grid`, `digitize` and `report`."""

from pathlib import Path
from typing import Any

import click

from surffeat._files import replacing
from surffeat._kernels.threads import usable_cores
from surffeat.examples.paper.digitization import run_digitization
from surffeat.examples.paper.figures import digitization_bars, learning_curves, noise_curves
from surffeat.examples.paper.grid import NETWORKS, PRESETS, TASKS, cells, run_grid
from surffeat.examples.paper.inputs import DIGITIZATION_KINDS, INPUTS
from surffeat.examples.paper.records import read_rows
from surffeat.examples.paper.tables import accuracy_table, claims_table, digitization_table

_FOLDER = click.Path(file_okay=False, path_type=Path)
_EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_RUNS = click.option("--runs", type=_FOLDER, help="The folder for checkpoints. By default runs/ under --results.")
_JOBS = click.option("--jobs", type=click.IntRange(1), help="Runs at once. By default one per core, or one on a GPU.")
_DEVICE = click.option("--device", default="cpu", show_default=True)
_FIGURES = {"curves": learning_curves, "noise": noise_curves, "digitization": digitization_bars}


@click.command()
@click.option("--data", type=_EXISTING_FOLDER, required=True, help="The folder with shrec_16, human_seg and rna.")
@click.option("--results", type=_FOLDER, required=True, help="The folder for paper.csv, curves.csv and noise.csv.")
@_RUNS
@click.option("--preset", type=click.Choice(PRESETS), default="short", show_default=True)
@click.option("--task", type=click.Choice(TASKS), multiple=True, help="Only these. The next three are alike.")
@click.option("--network", type=click.Choice(NETWORKS), multiple=True)
@click.option("--features", type=click.Choice(INPUTS), multiple=True)
@click.option("--seed", type=click.IntRange(0), multiple=True, help="Instead of the preset's seeds.")
@_JOBS
@_DEVICE
def grid(data: Path, results: Path, runs: Path | None, preset: str, jobs: int | None, device: str, **only: Any) -> None:
    """Run the paper's grid and its noise experiment. The same command goes on where it stopped."""
    chosen = cells(preset)
    if seeds := only.pop("seed"):
        chosen = list(dict.fromkeys(cell._replace(seed=seed) for cell in chosen for seed in seeds))
    chosen = [cell for cell in chosen if all(getattr(cell, name) in only[name] for name in only if only[name])]
    for row in run_grid(chosen, preset, data, results, runs or results / "runs", **_machine(jobs, device)):
        click.echo("{task} {network} {features} seed {seed}: {accuracy:.2f}% in {seconds:.0f} s".format(**row))
    click.echo(f"All {len(chosen)} runs are in {results / 'paper.csv'}")


@click.command()
@click.option("--data", type=_EXISTING_FOLDER, required=True, help="The folder with human_seg.")
@click.option("--results", type=_FOLDER, required=True, help="The folder for digitization.csv and its figure.")
@_RUNS
@click.option(
    "--features", type=click.Choice(list(DIGITIZATION_KINDS)), multiple=True, default=list(DIGITIZATION_KINDS)
)
@click.option("--seed", type=click.IntRange(0), multiple=True, default=[0, 1, 2], show_default=True)
@_JOBS
@_DEVICE
def digitize(
    data: Path, results: Path, runs: Path | None, features: list[str], seed: list[int], jobs: int | None, device: str
) -> None:
    """Train on the coarse humans, and test on fine meshes, masks and clouds. The same command resumes."""
    for line in run_digitization(features, seed, data, results, runs or results / "runs", **_machine(jobs, device)):
        click.echo(line, err=True)
    click.echo(digitization_table(read_rows(results / "digitization.csv")))
    _draw(results, "digitization")


@click.command()
@click.argument("results", type=_EXISTING_FOLDER)
def report(results: Path) -> None:
    """Print the experiments' tables as Markdown, and draw their figures into RESULTS."""
    rows, digitized = read_rows(results / "paper.csv"), read_rows(results / "digitization.csv")
    if not rows and not digitized:
        raise ValueError(f"{results} has no paper.csv with results: run the grid first")
    for task in sorted({row["task"] for row in rows}):
        click.echo(f"### {task}\n\n{accuracy_table(rows, task)}\n")
    if rows:
        click.echo(f"### lines in which the seeds tell two inputs apart\n\n{claims_table(rows)}\n")
    if digitized:
        click.echo(f"### digitisations\n\n{digitization_table(digitized)}\n")
    for name in _FIGURES:
        _draw(results, name)


def _machine(jobs: int | None, device: str) -> dict[str, Any]:
    """Workers take one thread each, except for a single one that feeds a GPU."""
    jobs = jobs or (usable_cores() if device == "cpu" else 1)
    return {"jobs": jobs, "device": device, "threads": None if device != "cpu" and jobs == 1 else 1}


def _draw(results: Path, name: str) -> None:
    if rows := read_rows(results / f"{name}.csv"):
        with replacing(results / f"{name}.png") as file:
            _FIGURES[name](rows).savefig(file, format="png", dpi=100)
        click.echo(f"Wrote {results / name}.png", err=True)
