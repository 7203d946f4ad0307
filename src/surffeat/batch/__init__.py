"""`compute_batch`: the features of many meshes, on every core or on a cluster."""

import os
import warnings
from collections.abc import Generator, Iterable, Sized
from concurrent.futures import Executor
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from surffeat._files import PathLike
from surffeat.batch.calls import Outcome, attempt, send_by_value
from surffeat.batch.streaming import count_workers, stream, with_progress
from surffeat.batch.walk import surface_files
from surffeat.compute import Recipe
from surffeat.errors import InvalidRowsWarning
from surffeat.features import Features
from surffeat.io import as_surface
from surffeat.kinds import Kinds

__all__ = ["BatchItem", "compute_batch", "surface_files"]

_RESULTS_PER_WORKER = 4


class BatchItem(NamedTuple):
    """One mesh, as it was given, and either its features or the exception that stopped them."""

    source: Any
    features: Features | None
    error: BaseException | None


def compute_batch(
    meshes: Iterable[Any] | PathLike,
    kinds: Kinds = ("curvature",),
    *,
    normalize: Literal["radius", "area"] | None = None,
    dtype: DTypeLike = np.float32,
    cache: PathLike | None = None,
    executor: Executor | None = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> Generator[BatchItem, None, None]:
    """Yield each mesh's features or error, in input order. Only a few meshes per worker are held at once.

    Args:
        meshes: a folder, or any iterable of what `compute_features` takes. Workers read the paths themselves.
        kinds, normalize, dtype, cache: as for `compute_features`.
        executor: any `concurrent.futures` executor, which stays open. By default, new local processes.
        workers: how many meshes to work on at once. By default one per core, or the executor's size.
        progress: whether to show a progress bar. By default only in a terminal or a notebook.
    """
    recipe = Recipe(kinds, normalize=normalize, dtype=dtype, cache=cache)
    if executor is not None and not isinstance(executor, Executor):
        raise TypeError("executor must be a concurrent.futures.Executor; for Dask, pass client.get_executor()")
    if isinstance(meshes, str | os.PathLike):
        meshes = [meshes] if Path(meshes).is_file() else surface_files(meshes)
    for kind in recipe.kinds.values():
        send_by_value(type(kind))
    jobs = ((mesh, _snapshot(mesh)) for mesh in meshes)
    outcomes = stream(recipe.apply, jobs, executor, count_workers(workers, executor), _RESULTS_PER_WORKER)
    return _items(outcomes, len(meshes) if isinstance(meshes, Sized) else None, progress)


def _snapshot(mesh: Any) -> Any:
    """What a worker is sent: the same mesh wherever it runs, and whatever the caller does to its arrays next."""
    if isinstance(mesh, str | os.PathLike):
        return Path(mesh).absolute()
    outcome = attempt(lambda: as_surface(mesh))
    return outcome.value if outcome.error is None else outcome


def _items(
    outcomes: Generator[tuple[Any, Outcome], None, None], total: int | None, progress: bool | None
) -> Generator[BatchItem, None, None]:
    with closing(outcomes):
        for index, (source, (value, error)) in enumerate(with_progress(outcomes, total, progress)):
            features, complaint = value or (None, "")
            if complaint:
                name = source if isinstance(source, str | os.PathLike) else f"mesh {index}"
                warnings.warn(f"{name}: {complaint}", InvalidRowsWarning, stacklevel=2)
            yield BatchItem(source, features, error)
