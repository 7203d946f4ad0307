"""`compute_batch`: the features of many meshes, on every core or on a cluster."""

import os
import sys
import warnings
from collections.abc import Generator, Iterable, Sized
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from numpy.typing import DTypeLike

from surffeat._files import PathLike
from surffeat.batch.calls import Outcome, attempt, unimportable_modules
from surffeat.batch.small import peek_if_small, runs_own_code_only
from surffeat.batch.streaming import count_workers, shows_progress, stream, with_progress
from surffeat.batch.walk import passed_over, sort_out, surface_files
from surffeat.compute import Recipe
from surffeat.errors import InvalidRowsWarning
from surffeat.features import Features
from surffeat.io import MeshLike, as_surface
from surffeat.kinds import Kinds
from surffeat.surface import Surface

__all__ = ["BatchItem", "compute_batch", "surface_files"]

_RESULTS_PER_WORKER = 4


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
) -> Generator[BatchItem, None, None]:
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
    if executor is not None and not isinstance(executor, Executor):
        raise TypeError("executor must be a concurrent.futures.Executor; for Dask, pass client.get_executor()")
    if isinstance(meshes, str | os.PathLike):
        found, others = ([], []) if Path(meshes).is_file() else sort_out(meshes)
        meshes = found or [meshes]
        if others and shows_progress(progress):
            print(passed_over(others), file=sys.stderr)
    jobs = ((mesh, _snapshot(mesh)) for mesh in meshes)
    outcomes = _outcomes(recipe, jobs, isinstance(meshes, list | tuple), executor, count_workers(workers, executor))
    return _items(outcomes, len(meshes) if isinstance(meshes, Sized) else None, progress)


def _outcomes(
    recipe: Recipe, jobs: Iterable[tuple[Any, Any]], is_listed: bool, executor: Executor | None, workers: int
) -> Generator[tuple[Any, Outcome], None, None]:
    is_small = False
    if executor is None and all(map(runs_own_code_only, recipe.kinds.values())):
        is_small, jobs = peek_if_small(jobs, None if is_listed else _RESULTS_PER_WORKER * workers)
    if is_small:
        for source, mesh in jobs:
            yield source, mesh if isinstance(mesh, Outcome) else attempt(partial(recipe.apply, mesh, workers))
    else:
        by_value = unimportable_modules(map(type, recipe.kinds.values()))
        yield from stream(recipe.apply, jobs, executor, workers, _RESULTS_PER_WORKER, by_value)


def _snapshot(mesh: MeshLike) -> Path | Surface | Outcome:
    """An absolute path or a copy of the arrays, so that neither a worker's folder nor later edits change the mesh."""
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
