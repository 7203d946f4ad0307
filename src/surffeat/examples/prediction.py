"""The files that `predict` writes for a mesh."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from surffeat._files import replacing
from surffeat.adapters.placing import placed
from surffeat.batch import surface_files
from surffeat.examples.model import Model
from surffeat.features import Features
from surffeat.plotting import plot
from surffeat.surface import Surface

_VTP = ".labels.vtp"


def meshes_under(source: Path) -> dict[Path, Path]:
    """A file, or a folder's meshes apart from earlier predictions, each with its place under the output folder."""
    if not source.is_dir():
        return {source: Path(source.name)}
    return {path: path.relative_to(source) for path in surface_files(source) if not path.name.endswith(_VTP)}


def write_predictions(
    model: Model, surface: Surface, probabilities: np.ndarray, stem: Path, picture: bool
) -> Iterator[Path]:
    """Write the files whose names start with `stem`, and yield each one's path."""
    table = np.atleast_2d(probabilities)
    labels, names = model.classes[table.argmax(axis=1)], [f"probability_{label}" for label in model.classes.tolist()]
    with replacing(path := Path(f"{stem}.labels.txt")) as file:
        file.write("".join(f"{label}\n" for label in labels.tolist()).encode())
    yield path
    _as_features({"probability": (table, names)}, len(table)).save(path := Path(f"{stem}.probabilities.csv"))
    yield path
    numbers = labels if model.view.segment else table.argmax(axis=1)  # VTK colours by numbers, not by names
    arrays = {"label": (numbers[:, None], ["label"]), "probability": (table, names)}
    _as_features(arrays, surface.n_vertices).save(path := Path(f"{stem}{_VTP}"), surface)
    yield path
    if picture:
        path = Path(f"{stem}.png")
        if model.view.segment:
            plot(surface, {"label": labels}, path=path, title=stem.name)
        else:
            plot(placed(surface, model.view.normalize), model.kinds, path=path, title=f"{stem.name}: {labels[0]}")
        yield path


def _as_features(named: dict[str, tuple[np.ndarray, list[str]]], n_rows: int) -> Features:
    arrays = {name: np.broadcast_to(values, (n_rows, len(columns))) for name, (values, columns) in named.items()}
    return Features(arrays, {name: columns for name, (_, columns) in named.items()}, np.ones(n_rows, bool))
