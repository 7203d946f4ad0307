"""`surffeat plot`: a picture of a file's features."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from surffeat import plotting
from surffeat.cli.options import FILE, KINDS_EPILOG, kinds_option, normalize_option, say
from surffeat.compute import Recipe
from surffeat.features import load_features
from surffeat.io import load


@click.command(epilog=KINDS_EPILOG)
@click.argument("mesh", type=FILE)
@kinds_option("mean_curvature")
@normalize_option
@click.option("--features", type=FILE, help="Draw this .npz file of features instead of computing kinds.")
@click.option("--column", "-c", multiple=True, help="A column's name or index; by default each kind's first.")
@click.option("--out", "-o", type=FILE, help="The picture's file; by default MESH's name and .png, in this folder.")
@click.option("--title")
@click.option("--cmap", help="A matplotlib colour map.")
@click.option("--limits", type=(float, float), metavar="LOW HIGH", help="The ends of the colour bar.")
@click.option("--view", type=(float, float), default=(25, 20), metavar="AZIMUTH ELEVATION", help="In degrees.")
@click.option("--up", type=click.Choice(["x", "y", "z"]), help="The axis that points up.")
@click.option("--size", default=500, help="Each panel's side in pixels.")
def plot(
    mesh: Path,
    kinds: Any,
    normalize: Any,
    features: Path | None,
    column: tuple[str, ...],
    out: Path | None,
    **style: Any,
) -> None:
    """Draw features on a mesh or point cloud."""
    has_kinds = click.get_current_context().get_parameter_source("kinds") is not ParameterSource.DEFAULT
    if features and (has_kinds or normalize):
        raise click.UsageError("--features draws what was saved: choose with --column, without --kinds or --normalize")
    surface = load(mesh)
    if features:
        values, complaint = load_features(features), ""
    else:
        values, complaint = Recipe(kinds, normalize=normalize).apply(surface, None)
    if complaint:
        say(f"warning: {complaint}", err=True)
    columns = [key if key in values.columns or not key.removeprefix("-").isdecimal() else int(key) for key in column]
    out = out or Path(f"{mesh.name}.png")
    if out.exists() and any(source and out.samefile(source) for source in (mesh, features)):
        raise click.UsageError(f"{out} is an input: choose another --out")
    plotting.plot(surface, values, column=columns or None, path=out, **style)
    say(f"Saved {out}")
