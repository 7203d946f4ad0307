"""`surffeat demo`: the main job, on a generated shape."""

from pathlib import Path

import click
import numpy as np

from surffeat import plotting, shapes
from surffeat.cli.info import describe_features, show
from surffeat.cli.options import FILE, say
from surffeat.compute import compute_features
from surffeat.surface import Surface

_N_VERTICES, _SEED = 6000, 3


@click.command()
@click.option("--out", "-o", type=FILE, default="surffeat-demo.png", help="The picture's file.")
def demo(out: Path) -> None:
    """Show curvature, HKS and SHOT on a generated shape."""
    surface = Surface(*shapes.blob(_N_VERTICES, _SEED))
    say("Computing curvature, HKS and SHOT. The first run after installing also compiles the kernels.", err=True)
    features = compute_features(surface, ["curvature", "hks", "shot"])
    show(f"A generated shape with {surface.n_vertices} vertices", describe_features(features))
    curvature, hks, shot = features.values()
    pictured = {
        "Mean curvature": curvature.mean(axis=1),
        "Heat kernel signature, at a short time": hks[:, 2],
        "SHOT, distance to one vertex's descriptor": np.linalg.norm(shot - shot[curvature[:, 0].argmax()], axis=1),
    }
    try:
        plotting.plot(surface, pictured, valid=features.valid, path=out, size=360)
    except ImportError as error:
        say(f"No picture was saved. {error}")
    else:
        say(f"Saved {out}")
