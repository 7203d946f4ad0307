"""VTK only prints its complaints, through two process-wide channels, and returns what it has read so far."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringOutputWindow

from surffeat.errors import SurfaceError

_lock = threading.Lock()
_hosts_channels: list[tuple[Any, Any]] = []  # the window and the verbosity, while a reader has replaced them


@contextmanager
def messages_as_errors() -> Iterator[None]:
    """Collect what VTK says in this block, one thread at a time, and raise it."""
    with _lock:
        _hosts_channels.append((vtkOutputWindow.GetInstance(), vtkLogger.GetCurrentVerbosityCutoff()))
        vtkOutputWindow.SetInstance(messages := vtkStringOutputWindow())
        vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
        try:
            yield
        finally:
            _restore_channels()
            if said := messages.GetOutput():
                text = said.decode(errors="replace") if isinstance(said, bytes) else said
                first = re.sub(r"^.*\n(\w+ \(\w+\): )?", "", text.strip()).partition("\n")[0]
                raise SurfaceError(f"the file is truncated or damaged. VTK says: {first}")


def _restore_channels() -> None:
    for window, verbosity in _hosts_channels:
        vtkOutputWindow.SetInstance(window)
        vtkLogger.SetStderrVerbosity(verbosity)
    _hosts_channels.clear()


def _after_fork() -> None:
    """A thread that was reading does not exist in the child, so it would never release the lock or the channels."""
    global _lock
    _lock = threading.Lock()
    _restore_channels()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_after_fork)
