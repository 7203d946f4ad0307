"""Worker processes for the experiments."""

import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import Any

from surffeat.batch.workers import exit_after
from surffeat.examples.runtime import keep_freed_memory


def in_processes(calls: Iterable[Callable[[], Any]], jobs: int) -> Iterator[Any]:
    """Make the calls, `jobs` at a time, and yield each result as it comes."""
    their_end, our_end = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker, (their_end,))
    try:
        for future in as_completed([pool.submit(call) for call in calls]):
            yield future.result()
        pool.shutdown()
    finally:
        our_end.close()
        pool.shutdown(cancel_futures=True)


def _start_worker(lifeline: Any) -> None:
    """End when the command does, however it ends: a worker that trained on would race with the resumed command."""
    exit_after(lambda: lifeline.poll(None))
    keep_freed_memory()
