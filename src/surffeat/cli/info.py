"""`surffeat info`: what a file holds."""

from pathlib import Path

import click
import numpy as np

from surffeat.cli.options import USER_ERRORS, Reader, Triple, cause, say, up_option, viewpoint_option
from surffeat.features import Features, load_features
from surffeat.surface import Surface


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@viewpoint_option
@up_option
def info(files: tuple[Path, ...], viewpoint: Triple | None, up: Triple | None) -> None:
    """Say what files hold, and what would be repaired.

    Each is a mesh, a point cloud or an .npz file of features.
    """
    reader, has_failed = Reader(viewpoint, up).checked(), False
    for path in files:
        try:
            is_saved = path.suffix.lower() == ".npz"
            facts = describe_features(load_features(path)) if is_saved else _describe_surface(reader.load(path))
        except USER_ERRORS as error:
            say(f"failed: {path}: {cause(error, path)}", err=True)
            has_failed = True
        else:
            show(str(path), facts)
    if has_failed:
        raise SystemExit(1)


def show(title: str, facts: list[tuple[str, str]]) -> None:
    """Print labelled lines under a title."""
    say(title)
    width = max(len(label) for label, _ in facts)
    for label, fact in facts:
        say(f"  {label:{width}}  {fact}")


def describe_features(features: Features) -> list[tuple[str, str]]:
    """Each kind's shape, the range of its valid rows and its support, and how many rows are valid."""
    facts = []
    for name, array in features.items():
        values = array[features.valid]
        extent = f", from {values.min():.3g} to {values.max():.3g}" if values.size else ""
        radii = ", ".join(f"{radius:.4g}" for radius in np.atleast_1d(features.lengths.get(name, [])))
        support = f"; support radius {radii}" if radii else ""
        facts.append((name, f"{array.shape[0]} x {array.shape[1]} {array.dtype}{extent}{support}"))
    return [*facts, ("valid", f"{np.count_nonzero(features.valid)} of {len(features.valid)} rows")]


def _describe_surface(surface: Surface) -> list[tuple[str, str]]:
    if surface.faces is None:
        normals = "none; they will be estimated" if surface.normals is None else "given"
        facts = [("points", str(surface.n_vertices)), ("normals", normals)]
    else:
        n_boundary = np.count_nonzero(surface.boundary)
        facts = [
            ("vertices", str(surface.n_vertices)),
            ("triangles", str(len(surface.faces))),
            ("boundary", f"{n_boundary} vertices" if n_boundary else "none"),
        ]
    if len(used := surface.vertices[surface.used]):
        facts.append(("size", " x ".join(f"{side:.6g}" for side in np.ptp(used, axis=0))))
    return [*facts, ("repairs", str(surface.repairs))]
