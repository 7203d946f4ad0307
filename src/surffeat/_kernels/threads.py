"""Chunks of work over threads.

Threads live for one call, so nothing is left to hang after a fork. The chunks never depend on the number of threads,
so neither do the results.
"""

import _thread
import itertools
import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from typing import Any

from surffeat._cgroups import core_limit

_core_limit = cache(core_limit)  # every parallel loop asks
_worker_limit: ContextVar[int | None] = ContextVar("surffeat_workers", default=None)
_report: ContextVar[Callable[[float], None] | None] = ContextVar("surffeat_report", default=None)


def usable_cores() -> int:
    """The number of cores that this process may run on, within its container's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(allowed, _core_limit()))


@contextmanager
def limited_to(workers: int | None) -> Iterator[None]:
    """Use `workers` threads inside the block. None keeps the current limit, and -1 means every core."""
    if workers is not None and (not isinstance(workers, Integral) or (workers < 1 and workers != -1)):
        raise ValueError(f"workers must be a positive integer, or None or -1 for every core, not {workers!r}")
    token = _worker_limit.set(usable_cores() if workers == -1 else workers or _worker_limit.get())
    try:
        yield
    finally:
        _worker_limit.reset(token)


@contextmanager
def reporting_to(report: Callable[[float], None] | None) -> Iterator[None]:
    """Inside the block, each loop calls `report` with 0 as it starts, and with the share done after each chunk."""
    token = _report.set(report)
    try:
        yield
    finally:
        _report.reset(token)


def in_chunks(task: Callable[..., object], count: int, size: int, *arguments: Any) -> None:
    """Call `task(start, stop, *arguments)` over `range(count)`, in chunks of `size`.

    Ctrl-C takes effect between chunks, so a chunk should last well under a second.
    """
    if report := _report.get():
        report(0)
        with reporting_to(None):  # a loop inside a chunk is part of this one
            return in_chunks(_reporting(task, report, -(-count // size)), count, size, *arguments)
    starts = iter(range(0, count, size))
    failures: list[BaseException] = []

    def work(when_done: Callable[[], object]) -> None:
        try:
            while not failures and (start := next(starts, None)) is not None:
                task(start, min(start + size, count), *arguments)
        except BaseException as failure:
            failures.append(failure)
        finally:
            when_done()

    n_helpers = 0 if count <= size else min(_worker_limit.get() or usable_cores(), -(-count // size)) - 1
    running = [threading.Lock() for _ in range(n_helpers)]
    try:
        for lock in running:
            lock.acquire()
            # Thread.start() would wait for each thread, and an idle core can take milliseconds to wake.
            _thread.start_new_thread(work, (lock.release,))
        work(lambda: None)
        for lock in running:
            lock.acquire()
    except BaseException as interruption:
        failures.append(interruption)
    if failures:
        raise failures[0]


def _reporting(task: Callable[..., object], report: Callable[[float], None], n_chunks: int) -> Callable[..., None]:
    finished = itertools.count(1)

    def run(*arguments: Any) -> None:
        task(*arguments)
        report(next(finished) / n_chunks)

    return run


def per_thread[Scratch](make: Callable[[], Scratch]) -> Callable[[], Scratch]:
    """A function that gives each thread its own `make()`, so that chunks reuse scratch space."""
    own = threading.local()

    def get() -> Scratch:
        if not hasattr(own, "scratch"):
            own.scratch = make()
        return own.scratch

    return get
