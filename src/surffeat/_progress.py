"""A line that says how far a long call has come."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from surffeat._kernels.threads import reporting_to

PATIENCE = 2  # the seconds that a command works before it shows progress unasked
_SECONDS_BETWEEN_DRAWS = 0.25


class _Status:
    """The stage, and its parallel loops. How many of those a stage takes depends on the data, so there is no total."""

    def __init__(self) -> None:
        self.begin("working")

    def begin(self, stage: str) -> None:
        self.stage, self.n_loops, self.share, self.since = stage, 0, 0.0, 0.0

    def report(self, share: float) -> None:
        if share == 0:
            self.n_loops, self.since = self.n_loops + 1, time.monotonic()
        self.share = share

    def __str__(self) -> str:
        text = f"{self.stage}: step {self.n_loops}" if self.n_loops else self.stage
        is_long = 0 < self.share < 1 and time.monotonic() - self.since > _SECONDS_BETWEEN_DRAWS
        return f"{text}, {self.share:.0%}" if is_long else text


_status: ContextVar[_Status | None] = ContextVar("surffeat_progress", default=None)


@cache
def bar_class() -> Any:
    """tqdm without its process lock, which fixes multiprocessing's start method and leaks from a killed worker."""
    from tqdm.std import TqdmDefaultWriteLock, tqdm

    class Bar(tqdm):
        monitor_interval = 0  # or a thread would outlive the call

    Bar.set_lock(TqdmDefaultWriteLock.th_lock)
    return Bar


def announce(stage: str) -> None:
    """Name the work that follows, if progress is being shown."""
    if status := _status.get():
        status.begin(stage)


@contextmanager
def show_progress(*, delay: float = 0, line: int | None = None) -> Iterator[None]:
    """Show on the standard error stream how far this thread's calls to surffeat have come, until the block ends.

    Args:
        delay: show nothing for this many seconds.
        line: how many lines below the cursor to write. By default it goes below this process's tqdm bars.
    """
    if _status.get():
        yield
        return
    status = _Status()
    bar = bar_class()(
        desc=str(status), bar_format="[{elapsed}] {desc}", leave=False, delay=delay, position=line, miniters=0
    )

    def draw() -> None:
        bar.set_description_str(str(status), refresh=False)
        bar.update(0)

    token = _status.set(status)
    try:
        with bar, reporting_to(status.report), _repeating(draw):
            yield
    finally:
        _status.reset(token)


@contextmanager
def _repeating(draw: Callable[[], None]) -> Iterator[None]:
    """On a thread of its own, so that the clock runs while a kernel compiles or a serial step lasts."""
    is_over = threading.Event()

    def repeat() -> None:
        while not is_over.wait(_SECONDS_BETWEEN_DRAWS):
            draw()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
