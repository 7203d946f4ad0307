"""`python -m surffeat.examples grid` and `report`."""

from pathlib import Path
from typing import Any

import click

from surffeat._files import replacing
from surffeat._kernels.threads import usable_cores
from surffeat.examples.paper.figures import learning_curves, noise_curves
from surffeat.examples.paper.grid import INPUTS, NETWORKS, PRESETS, TASKS, cells, run_grid
from surffeat.examples.paper.records import read_rows
from surffeat.examples.paper.tables import accuracy_table

_FOLDER = click.Path(file_okay=False, path_type=Path)
_EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.option("--data", type=_EXISTING_FOLDER, required=True, help="The folder with shrec_16, human_seg and rna.")
@click.option("--results", type=_FOLDER, required=True, help="The folder for paper.csv, curves.csv and noise.csv.")
@click.option("--runs", type=_FOLDER, help="The folder for checkpoints. By default runs/ under --results.")
@click.option("--preset", type=click.Choice(PRESETS), default="short", show_default=True)
@click.option("--task", type=click.Choice(TASKS), multiple=True, help="Only these. The next three are alike.")
@click.option("--network", type=click.Choice(NETWORKS), multiple=True)
@click.option("--features", type=click.Choice(INPUTS), multiple=True)
@click.option("--seed", type=click.IntRange(0), multiple=True, help="Instead of the preset's seeds.")
@click.option("--jobs", type=click.IntRange(1), help="Runs at once, one thread each. By default one per core on a CPU.")
@click.option("--device", default="cpu", show_default=True)
def grid(data: Path, results: Path, runs: Path | None, preset: str, jobs: int | None, device: str, **only: Any) -> None:
    """Run the paper's grid and its noise experiment. The same command goes on where it stopped."""
    chosen = cells(preset)
    if seeds := only.pop("seed"):
        chosen = list(dict.fromkeys(cell._replace(seed=seed) for cell in chosen for seed in seeds))
    chosen = [cell for cell in chosen if all(getattr(cell, name) in only[name] for name in only if only[name])]
    jobs, threads = (jobs or usable_cores(), 1) if device == "cpu" else (jobs or 1, None)
    finished = run_grid(
        chosen, preset, data, results, runs or results / "runs", jobs=jobs, device=device, threads=threads
    )
    for row in finished:
        click.echo("{task} {network} {features} seed {seed}: {accuracy:.2f}% in {seconds:.0f} s".format(**row))
    click.echo(f"All {len(chosen)} runs are in {results / 'paper.csv'}")


@click.command()
@click.argument("results", type=_EXISTING_FOLDER)
def report(results: Path) -> None:
    """Print the grid's tables as Markdown, and draw its figures into RESULTS."""
    if not (rows := read_rows(results / "paper.csv")):
        raise ValueError(f"{results} has no paper.csv with results: run the grid first")
    for task in sorted(TASKS):
        click.echo(f"### {task}\n\n{accuracy_table(rows, task)}\n")
    for name, draw in (("curves", learning_curves), ("noise", noise_curves)):
        if points := read_rows(results / f"{name}.csv"):
            with replacing(results / f"{name}.png") as file:
                draw(points).savefig(file, format="png", dpi=100)
            click.echo(f"Wrote {results / name}.png", err=True)
