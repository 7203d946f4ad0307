"""Calling another library's reader."""

from collections.abc import Iterator
from contextlib import contextmanager

from surffeat.errors import SurfaceError


@contextmanager
def reading(format_name: str) -> Iterator[None]:
    """Turn whatever a library raises on a bad file, which can be nearly anything, into a SurfaceError."""
    try:
        yield
    except SurfaceError, PermissionError, MemoryError:
        raise
    except Exception as error:
        raise SurfaceError(f"the file is damaged or not {format_name} ({type(error).__name__}: {error})") from error
