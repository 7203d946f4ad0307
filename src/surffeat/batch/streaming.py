"""Many calls over an executor: in order, a few at a time, and past any failure."""

import sys
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import closing
from functools import partial
from itertools import chain, islice
from types import ModuleType
from typing import Any

from surffeat._kernels.threads import usable_cores
from surffeat._options import positive_integer
from surffeat._progress import bar_class
from surffeat.batch.calls import Call, Outcome, attempt
from surffeat.batch.cluster import SchedulerLostError, count_threads, dask_client
from surffeat.batch.workers import Workers

_SECONDS_BETWEEN_CHECKS = 2


def count_workers(workers: int | None, executor: Any) -> int:
    """How many meshes to work on at once: as asked, else as many as the executor runs, else one per core."""
    if workers is not None and workers != -1:
        return positive_integer(workers, "workers")
    if client := dask_client(executor):
        return max(count_threads(client), usable_cores())
    # Executor has no public size. The standard library's two pools have this attribute.
    return getattr(executor, "_max_workers", None) or usable_cores()


def stream[Item](
    function: Callable[[Any, int], Any],
    jobs: Iterable[tuple[Item, Any]],
    executor: Executor | None,
    workers: int,
    ahead: int,
    by_value: Iterable[ModuleType] = (),
) -> Generator[tuple[Item, Outcome]]:
    """For each `(item, argument)`, yield the item and the outcome of `function(argument, n_threads)`.

    An argument that is an `Outcome` is passed on as it is. At most `ahead` jobs per worker are held at once.
    Raises SchedulerLostError at the first job that a Dask cluster can no longer finish.
    """
    jobs = iter(jobs)
    first = list(islice(jobs, workers))
    n_threads = workers // len(first) if first and executor is None else 1
    jobs = chain(iter(first), jobs)
    del first  # or the first meshes would stay in memory to the end
    make_call = partial(Call, function, by_value=by_value)
    with closing(_Window(executor, workers)) as window:
        for item, argument in jobs:
            window.add(item, argument if isinstance(argument, Outcome) else partial(make_call, argument, n_threads))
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
        self._client = dask_client(executor)
        self._is_lost = False

    def add(self, item: Any, job: Callable[[], Call] | Outcome) -> None:
        self.pending.append((item, job, None if isinstance(job, Outcome) else self._submit(job())))

    def take(self) -> tuple[Any, Outcome]:
        item, job, future = self.pending[0]
        if future is not None and self._failure(future):  # the worker's death may not be this mesh's fault: try again
            future = self._submit(job())
            self.pending[0] = item, job, future
        if future is not None:
            job = Outcome(None, error) if (error := self._failure(future)) else future.result()
        self.pending.popleft()
        return item, job

    def close(self) -> None:
        for _, _, future in self.pending:
            if future is not None and not self._is_lost:  # a closed client would log an error for each
                future.cancel()
        self._local.shutdown()

    def _submit(self, call: Call) -> Future[Outcome]:
        try:
            return self._executor.submit(attempt, call)
        except BrokenExecutor:
            warnings.warn("the executor broke down, so local worker processes take the remaining meshes", stacklevel=1)
            self._executor = self._local
            return self._local.submit(attempt, call)
        except Exception:
            if self._client is None or self._client.status == "running":
                raise
            return Future()  # the finished jobs are handed on first, and waiting for this one reports the loss

    def _failure(self, future: Future[Outcome]) -> BaseException | None:
        """Wait until the job ends, and return the executor's own error, if any."""
        while not wait([future], _SECONDS_BETWEEN_CHECKS).done and not future.cancelled():
            self._check_scheduler()  # without one, Dask's futures never end
        error = CancelledError() if future.cancelled() else future.exception()
        if error:
            self._check_scheduler()
        return error

    def _check_scheduler(self) -> None:
        try:
            if self._client is not None:
                count_threads(self._client)
        except SchedulerLostError:
            self._is_lost = True
            raise


def shows_progress(progress: bool | None) -> bool:
    """None means: only in a terminal or a notebook."""
    if progress is not None:
        return progress
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")  # ipykernel being imported would prove nothing
    return is_notebook or (sys.stderr is not None and sys.stderr.isatty())


def with_progress[Item](items: Iterable[Item], total: int | None, progress: bool | None) -> Iterable[Item]:
    """Show a bar on the standard error stream."""
    if not shows_progress(progress):
        return items
    return bar_class()(items, total=total, unit="mesh")
