"""Many calls over an executor: in order, a few at a time, and past any failure."""

import sys
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import closing
from itertools import chain, islice
from typing import Any, TypeVar

from surffeat._kernels.threads import usable_cores
from surffeat._options import positive_integer
from surffeat.batch.calls import Call, Outcome, attempt
from surffeat.batch.workers import Workers

Item = TypeVar("Item")


def count_workers(workers: int | None, executor: Any) -> int:
    """How many meshes to work on at once: as asked, else as many as the executor runs, else one per core."""
    if workers is not None and workers != -1:
        return positive_integer(workers, "workers")
    # The Executor interface has no size, so ask the two families that are known.
    if client := getattr(executor, "_client", None):
        return max(sum(client.nthreads().values()), usable_cores())
    return getattr(executor, "_max_workers", None) or usable_cores()


def stream(
    function: Callable[[Any, int], Any],
    jobs: Iterable[tuple[Item, Any]],
    executor: Executor | None,
    workers: int,
    ahead: int,
) -> Generator[tuple[Item, Outcome], None, None]:
    """For each `(item, argument)`, yield the item and the outcome of `function(argument, n_threads)`.

    An argument that is an `Outcome` is passed on as it is. At most `ahead` jobs per worker are held at once.
    """
    jobs = iter(jobs)
    first = list(islice(jobs, workers))
    n_threads = workers // len(first) if first and executor is None else 1
    jobs = chain(iter(first), jobs)
    del first
    with closing(_Window(executor, workers)) as window:
        for item, argument in jobs:
            window.add(item, argument if isinstance(argument, Outcome) else Call(function, argument, n_threads))
            if len(window.pending) >= ahead * workers:
                yield window.take()
        while window.pending:
            yield window.take()


class _Window:
    """The jobs that were submitted and not yet handed on."""

    def __init__(self, executor: Executor | None, workers: int) -> None:
        self.pending: deque[tuple[Any, Any, Future[Outcome] | None]] = deque()
        self._local = Workers(workers)
        self._executor = self._local if executor is None else executor

    def add(self, item: Any, job: Call | Outcome) -> None:
        self.pending.append((item, job, None if isinstance(job, Outcome) else self._submit(job)))

    def take(self) -> tuple[Any, Outcome]:
        item, job, future = self.pending.popleft()
        if future is None:
            return item, job
        if _failure(future):  # the worker's death may have had nothing to do with this mesh
            future = self._submit(job)
        return item, Outcome(None, error) if (error := _failure(future)) else future.result()

    def close(self) -> None:
        for _, _, future in self.pending:
            if future is not None:
                future.cancel()
        self._local.shutdown()

    def _submit(self, call: Call) -> Future[Outcome]:
        try:
            return self._executor.submit(attempt, call)
        except BrokenExecutor:
            warnings.warn("the executor broke down, so local worker processes take the remaining meshes", stacklevel=1)
            self._executor = self._local
            return self._local.submit(attempt, call)


def _failure(future: Future[Outcome]) -> BaseException | None:
    try:
        return future.exception()
    except CancelledError as error:
        return error


def with_progress(items: Iterable[Item], total: int | None, progress: bool | None) -> Iterable[Item]:
    """Show a bar on the standard error stream. None means: only in a terminal or a notebook."""
    if progress is None:
        is_notebook = type(sys.stderr).__module__.startswith("ipykernel")  # any program may merely import it
        progress = is_notebook or (sys.stderr is not None and sys.stderr.isatty())
    if not progress:
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, unit="mesh")
