"""From the caller's meshes to the outcome of one call on each."""

import os
import sys
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any

from surffeat._files import PathLike
from surffeat.batch.calls import Outcome, attempt, unimportable_modules
from surffeat.batch.small import peek_if_small, runs_own_code_only
from surffeat.batch.streaming import count_workers, shows_progress, stream
from surffeat.batch.walk import passed_over, sort_out
from surffeat.io import MeshLike, as_surface
from surffeat.kinds.protocol import Kind
from surffeat.surface import Surface

_RESULTS_PER_WORKER = 4


def listed(meshes: Iterable[MeshLike] | PathLike, progress: bool | None) -> Iterable[MeshLike]:
    """A folder's surfaces, a file on its own, or else the meshes as they are."""
    if not isinstance(meshes, str | os.PathLike):
        return meshes
    found, others = ([], []) if Path(meshes).is_file() else sort_out(meshes)
    if others and shows_progress(progress):
        print(passed_over(others), file=sys.stderr)
    return found or [meshes]


def snapshot(mesh: MeshLike) -> Path | Surface | Outcome:
    """An absolute path or a copy of the arrays, so that neither a worker's folder nor later edits change the mesh."""
    if isinstance(mesh, str | os.PathLike):
        return Path(mesh).absolute()
    outcome = attempt(lambda: as_surface(mesh))
    return outcome.value if outcome.error is None else outcome


def run_jobs(
    function: Callable[[Any, int], Any],
    kinds: Mapping[str, Kind],
    jobs: Iterable[tuple[Any, Any]],
    is_listed: bool,
    executor: Executor | None,
    workers: int | None,
) -> Generator[tuple[Any, Outcome]]:
    """Like `stream`, for a function that computes these kinds, but in this process if the jobs are small."""
    if executor is not None and not isinstance(executor, Executor):
        raise TypeError("executor must be a concurrent.futures.Executor; for Dask, pass client.get_executor()")
    count = count_workers(workers, executor)

    def outcomes(jobs: Iterable[tuple[Any, Any]]) -> Generator[tuple[Any, Outcome]]:
        is_small = False
        if executor is None and all(map(runs_own_code_only, kinds.values())):
            is_small, jobs = peek_if_small(jobs, None if is_listed else _RESULTS_PER_WORKER * count)
        if is_small:
            for source, mesh in jobs:
                yield source, mesh if isinstance(mesh, Outcome) else attempt(partial(function, mesh, count))
        else:
            by_value = unimportable_modules(map(type, kinds.values()))
            yield from stream(function, jobs, executor, count, _RESULTS_PER_WORKER, by_value)

    return outcomes(jobs)
