"""`surffeat plot`: a picture of a file's features."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from surffeat import plotting
from surffeat._progress import PATIENCE, announce, show_progress
from surffeat.batch.streaming import shows_progress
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


def _was_given(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) is not ParameterSource.DEFAULT


@click.command(epilog=KINDS_EPILOG)
@click.argument("mesh", type=FILE)
@kinds_option("mean_curvature")
@normalize_option
@viewpoint_option
@click.option("--features", type=FILE, help="Draw this .npz file of features instead of computing kinds.")
@click.option("--column", "-c", multiple=True, help="A column's name or index; by default each kind's first.")
@click.option(
    "--out",
    "-o",
    type=FILE,
    help="The picture's file, or .html for one that rotates; by default MESH's name and .png, in this folder.",
)
@click.option("--title")
@click.option("--cmap", help="A matplotlib colour map.")
@click.option("--limits", type=(float, float), metavar="LOW HIGH", help="The ends of the colour bar.")
@click.option("--shared-limits", is_flag=True, help="One colour scale for all the panels.")
@click.option(
    "--view",
    type=(float, float),
    multiple=True,
    default=[(25, 20)],
    metavar="AZIMUTH ELEVATION",
    help="In degrees. Repeat it for several views.",
)
@click.option(
    "--up",
    type=_axis_or_direction,
    metavar="x|y|z|X,Y,Z",
    help="The axis that points up in the picture, or a direction that the surface faces.",
)
@click.option("--size", default=500, help="Each panel's side, in pixels at 100 dpi.")
@click.option("--dpi", default=100.0, help="The resolution: 300 gives three times the pixels, for print.")
def plot(
    mesh: Path,
    kinds: Any,
    normalize: Any,
    viewpoint: Triple | None,
    up: Any,
    features: Path | None,
    column: tuple[str, ...],
    out: Path | None,
    shared_limits: bool,
    **style: Any,
) -> None:
    """Draw features on a mesh or point cloud."""
    out = out or Path(f"{mesh.name}.png")
    rotates = plotting.is_html(out)
    if rotates:
        if _was_given("size") or _was_given("dpi") or len(style["view"]) > 1:
            raise click.UsageError(
                "an .html picture fills the window and rotates: it takes no --size or --dpi, and one --view"
            )
        del style["size"], style["dpi"]
    if shared_limits and not style["limits"]:
        style["limits"] = "shared"
    direction, style["up"] = (up, None) if isinstance(up, tuple) else (None, up)
    if features and (_was_given("kinds") or normalize or viewpoint or direction):
        raise click.UsageError("--features draws what was saved: choose with --column, without options for computing")
    if out.exists() and any(source and source.exists() and out.samefile(source) for source in (mesh, features)):
        raise click.UsageError(f"{out} is an input: choose another --out")
    with show_progress(delay=PATIENCE) if shows_progress(None) else nullcontext():
        announce("reading")
        surface = Reader(viewpoint, direction).checked().load(mesh)
        if features:
            values, complaint = load_features(features), ""
        else:
            values, complaint = Recipe(kinds, normalize=normalize).apply(surface, None)
        columns = [column_key(text, values) for text in column]
        announce("drawing")
        (plotting.view if rotates else plotting.plot)(surface, values, column=columns or None, path=out, **style)
    if complaint:
        say(f"warning: {complaint}", err=True)
    say(f"Saved {out}")
