"""`python -m surffeat.examples`: train, evaluate, predict, compare, and the paper's experiments."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from surffeat import examples
from surffeat.cli import Commands, parse_kinds
from surffeat.cli.options import USER_ERRORS
from surffeat.examples.config import NETWORKS, NORMALIZATIONS, SCHEDULES, TASKS, Config
from surffeat.examples.paper.cli import digitize, grid, report
from surffeat.examples.prediction import meshes_under, write_predictions
from surffeat.examples.runtime import checked_device, keep_freed_memory, using_threads
from surffeat.io import load
from surffeat.kinds import resolve_kinds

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
    click.option("--normalize", type=click.Choice(NORMALIZATIONS), default="auto", show_default=True),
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
@click.option("--features", default="multiscale", show_default=True, help="Kinds, as for surffeat compute.")
@click.option("--out", type=_FOLDER, required=True, help="The run's folder.")
@_with(_RUN)
def train(features: str, out: Path, **options: Any) -> None:
    """Train a network and score it. The same command resumes a run that was stopped."""
    result = examples.train(Config(features=parse_kinds(features), **options), out, progress=True)
    _print_table("shapes", [(f"{len(result.per_shape)} {result.held_out}", result.metrics)])
    _print_table("class", [(str(label), overlap) for label, overlap in result.per_class.items()])
    scale = result.model.view.normalize
    how = f"each by its own {scale}" if isinstance(scale, str) else f"all by one length, {scale:.3g}"
    click.echo(f"The shapes were scaled {how}.")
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
    for share, each in zip(noise, scores, strict=True):
        heading = f"class, at noise {share:g}" if share else "class"
        _print_table(heading, [(str(label), overlap) for label, overlap in each.per_class.items()])


@main.command()
@click.argument("checkpoint", type=_EXISTING)
@click.argument("mesh", type=_EXISTING)
@click.option("--out", type=_FOLDER, required=True, help="The folder for the results, laid out as MESH is.")
@click.option("--picture/--no-picture", default=True, help="The picture needs the plot extra.")
@_with(_MACHINE)
def predict(checkpoint: Path, mesh: Path, out: Path, picture: bool, device: str, threads: int | None) -> None:
    """Write labels, probabilities, a VTP file and a picture for MESH, or for each mesh in that folder."""
    model, meshes, n_failed = examples.load_model(checkpoint).to(checked_device(device)), meshes_under(mesh), 0
    for path, name in meshes.items():
        try:
            with using_threads(threads), warnings.catch_warnings(record=True, action="always") as caught:
                surface = load(path)
                probabilities = model.probabilities(surface)
        except USER_ERRORS as error:
            if not mesh.is_dir():
                raise
            click.echo(f"Error: {path}: {str(error).removeprefix(f'{path}: ')}", err=True)
            n_failed += 1
            continue
        for warning in caught:
            click.echo(f"Warning: {path}: {warning.message}", err=True)
        if not model.view.segment:
            click.echo(f"{name}: {model.classes[probabilities.argmax()]}")
        for written in write_predictions(model, surface, probabilities, out / name, picture):
            click.echo(f"Wrote {written}")
    if n_failed:
        raise click.ClickException(f"{n_failed} of {len(meshes)} meshes got no prediction")


main.add_command(grid)
main.add_command(digitize)
main.add_command(report)


def _print_table(heading: str, rows: Sequence[tuple[str, Any]]) -> None:
    """Each row is a name and a named tuple of percentages."""
    width = max(len(heading), *(len(name) for name, _ in rows))
    click.echo("  ".join([heading.ljust(width), *(name.rjust(8) for name in rows[0][1]._fields)]))
    for name, metrics in rows:
        cells = (f"{value:.2f}%".rjust(max(8, len(column))) for column, value in metrics._asdict().items())
        click.echo("  ".join([name.ljust(width), *cells]))
