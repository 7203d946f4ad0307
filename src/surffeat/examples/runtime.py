"""Devices, threads and progress bars."""

import ctypes
import platform
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from tqdm.auto import tqdm

from surffeat._kernels.threads import limited_to

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def checked_device(name: str) -> torch.device:
    """The device, if torch can compute on it here."""
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"device {name!r} cannot be used: {str(error).splitlines()[0]}") from error


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Give torch and the features `threads` threads inside the block. None changes nothing."""
    before = torch.get_num_threads()
    with limited_to(threads):
        torch.set_num_threads(threads or before)
        try:
            yield
        finally:
            torch.set_num_threads(before)


@contextmanager
def flushing_subnormals() -> Iterator[None]:
    """Weight decay shrinks unused weights to subnormal numbers, on which a CPU is many times slower."""
    was_flushing = not torch.tensor(1e-30) * 1e-10
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


def stopwatch(device: torch.device) -> Callable[[], float]:
    """A function that gives the seconds since now. On a CPU, at most the processor time: pauses do not count."""
    clocks = (time.perf_counter, time.process_time) if device.type == "cpu" else (time.perf_counter,)
    starts = {clock: clock() for clock in clocks}
    return lambda: min(clock() - start for clock, start in starts.items())


def keep_freed_memory() -> None:
    """Make glibc reuse large blocks, for the rest of the process. Otherwise each step faults in all its pages anew."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def progress_bar(items: Iterable[Any] | None, label: str, shown: bool, **options: Any) -> Any:
    return tqdm(items, label, disable=not shown, leave=False, mininterval=0.5, **options)
