"""`compute_batch`: the features of many meshes, on every core or on a cluster."""

import os
import warnings
from collections.abc import Generator, Iterable, Sized
from concurrent.futures import Executor
from contextlib import closing
from typing import Any, Literal, NamedTuple

from numpy.typing import DTypeLike

from surffeat._files import PathLike
from surffeat.batch.calls import Outcome
from surffeat.batch.jobs import listed, run_jobs, snapshot
from surffeat.batch.streaming import with_progress
from surffeat.batch.walk import surface_files
from surffeat.compute import Recipe
from surffeat.errors import InvalidRowsWarning
from surffeat.features import Features
from surffeat.io import MeshLike
from surffeat.kinds import Kinds

__all__ = ["BatchItem", "compute_batch", "surface_files"]


class BatchItem(NamedTuple):
    """One mesh, as it was given, and either its features or the exception that stopped them."""

    source: Any
    features: Features | None
    error: BaseException | None


def compute_batch(
    meshes: Iterable[MeshLike] | PathLike,
    kinds: Kinds = ("curvature",),
    *,
    normalize: Literal["radius", "area"] | None = None,
    dtype: DTypeLike | None = None,
    cache: PathLike | None = None,
    executor: Executor | None = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> Generator[BatchItem]:
    """Yield each mesh's features or error, in input order. Only a few meshes per worker are held at once.

    Args:
        meshes: a folder, or any iterable of what `compute_features` takes. Workers read the paths themselves.
        kinds, normalize, dtype, cache: as for `compute_features`.
        executor: any `concurrent.futures` executor, which stays open. By default, new local processes,
            or this one for a few small meshes.
        workers: how many meshes to work on at once. By default one per core, or the executor's size.
        progress: whether to show a progress bar. By default only in a terminal or a notebook.

    Raises:
        ConnectionError: while iterating, if the executor is Dask's and its scheduler has gone.
    """
    recipe = Recipe(kinds, normalize=normalize, dtype=dtype, cache=cache)
    meshes = listed(meshes, progress)
    jobs = ((mesh, snapshot(mesh)) for mesh in meshes)
    outcomes = run_jobs(recipe.apply, recipe.kinds, jobs, isinstance(meshes, list | tuple), executor, workers)
    return _items(outcomes, len(meshes) if isinstance(meshes, Sized) else None, progress)


def _items(outcomes: Generator[tuple[Any, Outcome]], total: int | None, progress: bool | None) -> Generator[BatchItem]:
    with closing(outcomes):
        for index, (source, (value, error)) in enumerate(with_progress(outcomes, total, progress)):
            features, complaint = value or (None, "")
            if complaint:
                name = source if isinstance(source, str | os.PathLike) else f"mesh {index}"
                warnings.warn(f"{name}: {complaint}", InvalidRowsWarning, stacklevel=2)
            yield BatchItem(source, features, error)
