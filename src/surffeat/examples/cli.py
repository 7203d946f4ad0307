"""`python -m surffeat.examples`: train, evaluate, predict, compare, and the paper's grid and report."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np

from surffeat import examples
from surffeat._files import replacing
from surffeat.cli import Commands, parse_kinds
from surffeat.examples.config import NETWORKS, NORMALIZATIONS, SCHEDULES, TASKS, Config
from surffeat.examples.metrics import Metrics
from surffeat.examples.paper.cli import grid, report
from surffeat.examples.runtime import checked_device, keep_freed_memory, using_threads
from surffeat.io import load
from surffeat.kinds import resolve_kinds
from surffeat.plotting import plot

_FOLDER = click.Path(file_okay=False, path_type=Path)
_EXISTING = click.Path(exists=True, path_type=Path)
_MACHINE = [
    click.option("--device", default="cpu", show_default=True, help="A torch device, such as cuda."),
    click.option("--threads", type=click.IntRange(1), help="By default one per core."),
]
_RUN = [
    click.option("--task", type=click.Choice(TASKS), required=True),
    click.option("--network", type=click.Choice(NETWORKS), default="diffusionnet", show_default=True),
    click.option("--data", type=_FOLDER, help="The data set's folder. The generated tasks need none."),
    click.option("--epochs", type=int, help="The schedule stretches to fit."),
    click.option("--seed", default=0, show_default=True),
    click.option("--split", type=int, help="The seed of a random training and test split."),
    click.option("--validation", default=0.0, help="Score this share of the training shapes instead of the test set."),
    click.option("--batch-size", type=int),
    click.option("--learning-rate", type=float),
    click.option("--schedule", type=click.Choice(SCHEDULES), default="cosine", show_default=True),
    click.option("--n-points", type=int, help="The size of a point network's sample."),
    click.option("--n-eigen", type=int, help="The size of DiffusionNet's eigenbasis."),
    click.option("--width", type=int),
    click.option("--depth", type=int),
    click.option("--dropout/--no-dropout", default=None, help="Narrow networks and short runs do better without."),
    click.option("--rotate/--no-rotate", default=None, help="Turn xyz, normals and directions at random."),
    click.option("--normalize", type=click.Choice(NORMALIZATIONS), default="radius", show_default=True),
    click.option("--score-every", type=int, help="Add the held-out accuracy to the curve every so many epochs."),
    click.option("--cache", type=_FOLDER, help="A folder that keeps features and eigenpairs."),
    *_MACHINE,
]


def _with(options: list[Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


@click.group(cls=Commands)
def main() -> None:
    """Train surface networks on surffeat's features. Options left out follow the task's recipe."""
    keep_freed_memory()


@main.command()
@click.option("--features", default="curvature", show_default=True, help="Kinds, as for surffeat compute.")
@click.option("--out", type=_FOLDER, required=True, help="The run's folder.")
@_with(_RUN)
def train(features: str, out: Path, **options: Any) -> None:
    """Train a network and score it. The same command resumes a run that was stopped."""
    result = examples.train(Config(features=parse_kinds(features), **options), out, progress=True)
    _print_table("shapes", [(f"{len(result.per_shape)} {result.held_out}", result.metrics)])
    click.echo(f"{len(result.curve)} epochs in {result.seconds:.0f} s on {result.device}; saved in {out}")


@main.command()
@click.option("--features", multiple=True, help="One input: kinds, separated by commas. Repeat it for each.")
@click.option("--out", type=_FOLDER, help="A folder for the runs, so that they can be resumed.")
@_with(_RUN)
def compare(features: tuple[str, ...], out: Path | None, **options: Any) -> None:
    """Rank inputs on validation shapes cut from the training set. The test shapes are never opened."""
    candidates = map(parse_kinds, features or ("xyz", "curvature", "angle_defect", "hks", "shot16"))
    results = examples.compare(Config(**options), candidates, out, progress=True)
    _print_table("features", [(",".join(resolve_kinds(each.config.features)), each.metrics) for each in results])
    click.echo(f"Scored on {len(results[0].per_shape)} validation shapes.")


@main.command()
@click.argument("checkpoint", type=_EXISTING)
@click.option("--data", type=_FOLDER, help="The data set's folder, if it has moved.")
@click.option("--noise", type=float, multiple=True, default=[0.0], help="A share of the diagonal. May be repeated.")
@_with(_MACHINE)
def evaluate(checkpoint: Path, data: Path | None, noise: tuple[float, ...], device: str, threads: int | None) -> None:
    """Score CHECKPOINT, a file or a run's folder, on its held-out shapes."""
    model, workspace = examples.load_model(checkpoint).to(checked_device(device)), examples.Workspace()
    scores = [
        examples.evaluate(model, data, noise=s, threads=threads, workspace=workspace, progress=True) for s in noise
    ]
    _print_table("noise", [(f"{share:g}", each.metrics) for share, each in zip(noise, scores, strict=True)])


@main.command()
@click.argument("checkpoint", type=_EXISTING)
@click.argument("mesh", type=_EXISTING)
@click.option("--out", type=_FOLDER, required=True, help="The folder for MESH.labels.txt and MESH.png.")
@click.option("--picture/--no-picture", default=True, help="The picture needs the plot extra.")
@_with(_MACHINE)
def predict(checkpoint: Path, mesh: Path, out: Path, picture: bool, device: str, threads: int | None) -> None:
    """Write the class of MESH, or a label for each of its vertices, and a picture."""
    model, surface = examples.load_model(checkpoint).to(checked_device(device)), load(mesh)
    with using_threads(threads):
        labels = model.predict(surface)
    with replacing(path := out / f"{mesh.name}.labels.txt") as file:
        file.write("".join(f"{label}\n" for label in np.atleast_1d(labels).tolist()).encode())
    click.echo(f"Wrote {path}" if model.view.segment else f"{mesh.name}: {labels}\nWrote {path}")
    if picture:
        path = out / f"{mesh.name}.png"
        if model.view.segment:
            plot(surface, {"label": labels}, path=path, title=mesh.name)
        else:
            plot(surface, model.kinds, path=path, title=f"{mesh.name}: {labels}")
        click.echo(f"Wrote {path}")


main.add_command(grid)
main.add_command(report)


def _print_table(heading: str, rows: list[tuple[str, Metrics]]) -> None:
    width = max(len(heading), *(len(name) for name, _ in rows))
    click.echo("  ".join([heading.ljust(width), *(name.rjust(8) for name in Metrics._fields)]))
    for name, metrics in rows:
        cells = (f"{value:.2f}%".rjust(max(8, len(column))) for column, value in metrics._asdict().items())
        click.echo("  ".join([name.ljust(width), *cells]))
