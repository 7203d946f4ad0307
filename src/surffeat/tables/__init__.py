"""`describe`: a table with a row for each shape, label or region."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sized
from concurrent.futures import Executor
from contextlib import closing
from itertools import repeat
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from surffeat._extras import require
from surffeat.batch.calls import Outcome
from surffeat.batch.jobs import listed, run_jobs, snapshot
from surffeat.batch.streaming import count_workers, with_progress
from surffeat.compute import Recipe
from surffeat.io import MeshLike
from surffeat.kinds import Kinds
from surffeat.surface.objects import is_volume
from surffeat.tables.inputs import is_one_mesh
from surffeat.tables.rows import Describer, Row
from surffeat.tables.statistics import histograms

if TYPE_CHECKING:
    import pandas

__all__ = ["DEFAULT_KINDS", "FailedShapesWarning", "describe"]

DEFAULT_KINDS = ("mean_curvature", "gaussian_curvature")


class FailedShapesWarning(UserWarning):
    """Some rows of a table hold an error instead of numbers."""


def describe(
    meshes: MeshLike | Iterable[MeshLike] | Mapping[Any, MeshLike],
    kinds: Kinds = DEFAULT_KINDS,
    regions: Any = None,
    *,
    n_eigen: int = 10,
    bins: int = 8,
    limits: Mapping[str, tuple[float, float]] | None = None,
    normalize: Literal["radius", "area"] | None = None,
    executor: Executor | None = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> pandas.DataFrame:
    """Measure shapes: a row for each, or for each label of a NIfTI image, or for each region of a surface.

    The columns are `source`, `region` if there are any, `area`, `volume`, `sphericity`, `genus`, `parts`, `willmore`,
    `total_gaussian_curvature`, `valid_share`, `shape_dna_1` and on, each feature's area-weighted statistics and
    histogram, and `error`. Of several shapes, one that fails gets a row with its error, and there is one warning.

    Args:
        meshes: one mesh, a folder, an iterable of meshes, or a mapping from names to meshes.
        kinds: the features to summarise, as for `compute_features`.
        regions: a label for each vertex, or an `.annot` or `.label.gii` file, in whose path `{folder}` and `{stem}`
            stand for those of the mesh's file. A list has one of these for each mesh.
        n_eigen: the length of the ShapeDNA; 0 for none.
        bins: the number of bins in each histogram; 0 for none.
        limits: `(low, high)` of the bins, by feature column. By default the 1st and 99th percentile of all rows.
        normalize: as for `compute_features`.
        executor, workers, progress: as for `compute_batch`.
    """
    pandas = require("pandas", extra="pandas", purpose="describe")
    limits = dict(limits or {})
    if not all(isinstance(count, Integral) and count >= 0 for count in (n_eigen, bins)):
        raise ValueError(f"n_eigen and bins must be whole numbers, 0 or more, not {n_eigen!r} and {bins!r}")
    if not all(np.shape(pair) == (2,) and -np.inf < pair[0] < pair[1] < np.inf for pair in limits.values()):
        raise ValueError(f"limits must give each column a (low, high) in that order, not {limits!r}")
    describer = Describer(Recipe(kinds, normalize=normalize).kinds, normalize, n_eigen)
    if is_one_mesh(meshes):
        found = describer.rows((meshes, _regions_of(meshes, regions)), count_workers(workers, None))
        rows = [Row({"source": _source(0, meshes)} | cells, columns) for cells, columns in found]
    else:
        rows = _batch_rows(describer, meshes, regions, executor, workers, progress)
    table = pandas.DataFrame(_records(rows, bins, limits))
    first = [name for name in ("source", "region") if name in table]
    table = table.reindex(columns=[*first, *table.columns.drop([*first, "error"], errors="ignore"), "error"])
    if "region" in table:
        table["region"] = table["region"].convert_dtypes()  # a failed row must not make the labels floats
    if errors := [row.cells["error"] for row in rows if "error" in row.cells]:
        message = f"{len(errors)} of the shapes failed (see the column 'error'). The first: {errors[0]}"
        warnings.warn(message, FailedShapesWarning, stacklevel=2)
    return table


def _batch_rows(
    describer: Describer,
    meshes: Any,
    regions: Any,
    executor: Executor | None,
    workers: int | None,
    progress: bool | None,
) -> list[Row]:
    meshes = listed(meshes, progress)
    total = len(meshes) if isinstance(meshes, Sized) else None
    named = meshes.items() if isinstance(meshes, Mapping) else ((_source(*pair), pair[1]) for pair in enumerate(meshes))
    is_per_mesh = isinstance(regions, list | tuple) and any(map(_holds_regions, regions))
    if is_per_mesh and total not in (None, len(regions)):
        raise ValueError(f"there are {total} meshes, and regions for {len(regions)}")
    pairs = zip(named, regions if is_per_mesh else repeat(regions), strict=is_per_mesh)
    jobs = ((source, _job(mesh, own)) for (source, mesh), own in pairs)
    rows = []
    with closing(run_jobs(describer.rows, describer.kinds, jobs, total is not None, executor, workers)) as outcomes:
        for source, (found, error) in with_progress(outcomes, total, progress):
            found = found or [Row({"error": _encodable(f"{type(error).__name__}: {error}")}, {})]
            rows += [Row({"source": source} | cells, columns) for cells, columns in found]
    return rows


def _holds_regions(value: Any) -> bool:
    """Tell one mesh's regions from one vertex's label."""
    if isinstance(value, str):
        return value.lower().endswith((".annot", ".gii", ".gii.gz"))
    return isinstance(value, os.PathLike) or np.ndim(value) > 0


def _job(mesh: Any, regions: Any) -> tuple[Any, Any]:
    taken = mesh if is_volume(mesh) else snapshot(mesh)
    return taken if isinstance(taken, Outcome) else (taken, _regions_of(mesh, regions))


def _regions_of(mesh: Any, regions: Any) -> Any:
    if not isinstance(regions, str | os.PathLike):
        return regions if regions is None else np.array(regions)
    text = os.fspath(regions)
    if isinstance(mesh, str | os.PathLike):
        text = text.replace("{folder}", str(Path(mesh).parent)).replace("{stem}", Path(mesh).stem)
    return Path(text).absolute()


def _source(index: int, mesh: Any) -> str | int:
    return _encodable(os.fspath(mesh)) if isinstance(mesh, str | os.PathLike) else index


def _encodable(text: str) -> str:
    """A file's name can hold bytes that are not text."""
    return text.encode(errors="backslashreplace").decode()


def _records(rows: list[Row], bins: int, limits: dict[str, tuple[float, float]]) -> list[dict[str, Any]]:
    columns = dict.fromkeys(column for row in rows for column in row.columns)
    if columns and (unknown := limits.keys() - columns):
        raise ValueError(f"limits names {sorted(unknown)}, and the feature columns are {list(columns)}")
    for column in columns:
        having = [row for row in rows if column in row.columns]
        sketches = [row.columns[column][1] for row in having]
        for row, histogram in zip(
            having, histograms(column, sketches, bins, limits) if bins else repeat({}), strict=False
        ):
            row.cells.update(
                {f"{column}_{name}": value for name, value in (row.columns[column][0] | histogram).items()}
            )
    return [row.cells for row in rows]
