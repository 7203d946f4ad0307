"""`surffeat plot`: a picture of a file's features."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from surffeat import plotting
from surffeat.cli.options import (
    FILE,
    KINDS_EPILOG,
    Reader,
    Triple,
    column_key,
    kinds_option,
    normalize_option,
    say,
    triple,
    viewpoint_option,
)
from surffeat.compute import Recipe
from surffeat.features import load_features


def _axis_or_direction(text: str) -> str | Triple:
    return text if text in ("x", "y", "z") else triple(text)


@click.command(epilog=KINDS_EPILOG)
@click.argument("mesh", type=FILE)
@kinds_option("mean_curvature")
@normalize_option
@viewpoint_option
@click.option("--features", type=FILE, help="Draw this .npz file of features instead of computing kinds.")
@click.option("--column", "-c", multiple=True, help="A column's name or index; by default each kind's first.")
@click.option("--out", "-o", type=FILE, help="The picture's file; by default MESH's name and .png, in this folder.")
@click.option("--title")
@click.option("--cmap", help="A matplotlib colour map.")
@click.option("--limits", type=(float, float), metavar="LOW HIGH", help="The ends of the colour bar.")
@click.option("--view", type=(float, float), default=(25, 20), metavar="AZIMUTH ELEVATION", help="In degrees.")
@click.option(
    "--up",
    type=_axis_or_direction,
    metavar="x|y|z|X,Y,Z",
    help="The axis that points up in the picture, or a direction that the surface faces.",
)
@click.option("--size", default=500, help="Each panel's side in pixels.")
def plot(
    mesh: Path,
    kinds: Any,
    normalize: Any,
    viewpoint: Triple | None,
    up: Any,
    features: Path | None,
    column: tuple[str, ...],
    out: Path | None,
    **style: Any,
) -> None:
    """Draw features on a mesh or point cloud."""
    has_kinds = click.get_current_context().get_parameter_source("kinds") is not ParameterSource.DEFAULT
    direction, style["up"] = (up, None) if isinstance(up, tuple) else (None, up)
    if features and (has_kinds or normalize or viewpoint or direction):
        raise click.UsageError("--features draws what was saved: choose with --column, without options for computing")
    surface = Reader(viewpoint, direction).checked().load(mesh)
    if features:
        values, complaint = load_features(features), ""
    else:
        values, complaint = Recipe(kinds, normalize=normalize).apply(surface, None)
    if complaint:
        say(f"warning: {complaint}", err=True)
    columns = [column_key(text, values) for text in column]
    out = out or Path(f"{mesh.name}.png")
    if out.exists() and any(source and out.samefile(source) for source in (mesh, features)):
        raise click.UsageError(f"{out} is an input: choose another --out")
    plotting.plot(surface, values, column=columns or None, path=out, **style)
    say(f"Saved {out}")
