"""Files that are being written, and the removal of those whose writer was killed.

A writer locks its file, and the system releases the lock when the writer dies. Some network file systems keep locks
per machine, so the file's name also says which machine is writing it.
"""

import os
import platform
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

_PREFIX, _SUFFIX = ".surffeat-", ".part"
_OWN_PREFIX = f"{_PREFIX}{zlib.crc32(os.fsencode(platform.node())):08x}-"
_STALE_SECONDS = 3600  # far longer than any pause within a save
_NAMES_PER_SAVE = 100  # listing this many costs less than the smallest save

_saves_until_sweep: dict[Path, int] = {}


@contextmanager
def partial_file(folder: Path, mode: int) -> Iterator[Path]:
    """A new empty file that no sweep removes during the block. It is removed afterwards, unless it was renamed."""
    _sweep_now_and_then(folder)
    while True:
        path = folder / f"{_OWN_PREFIX}{os.urandom(8).hex()}{_SUFFIX}"
        try:
            with _created_and_locked(path, mode):
                if path.exists():  # a sweep may have come between creating and locking
                    yield path
                    return
        finally:
            path.unlink(missing_ok=True)


def sweep(folder: Path) -> int:
    """Remove the partial files of dead writers, and return how many names the folder had."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 (a Path for each name would take ten times as long)
    except OSError:
        return 0
    for name in names:
        if name.startswith(_PREFIX) and name.endswith(_SUFFIX):
            with suppress(OSError):  # it is locked, already gone, or another user's
                _remove_if_abandoned(folder / name)
    return len(names)


def _sweep_now_and_then(folder: Path) -> None:
    """Sweep a small folder at every save and a large one less often, so that filling a folder takes linear time."""
    remaining = _saves_until_sweep.pop(folder, 0)
    remaining = remaining - 1 if remaining else sweep(folder) // _NAMES_PER_SAVE
    if remaining:
        _saves_until_sweep[folder] = remaining


@contextmanager
def _created_and_locked(path: Path, mode: int) -> Iterator[None]:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        if sys.platform == "win32":
            file.close()  # Windows cannot rename an open file
        else:
            with suppress(OSError):  # on a file system without locks, a sweep cannot lock either, and removes nothing
                fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _remove_if_abandoned(path: Path) -> None:
    is_stale = time.time() - path.stat().st_mtime > _STALE_SECONDS
    if sys.platform == "win32":
        if is_stale:
            path.unlink()  # fails while a writer has it open
    elif path.is_file() and (is_stale or path.name.startswith(_OWN_PREFIX)):
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            path.unlink()
