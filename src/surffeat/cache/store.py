"""A folder of results, one file per surface and kind."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from surffeat._files import PathLike, read_npz, replacing, write_npz
from surffeat._types import Bools, Floats
from surffeat.errors import SurfaceError

_FORMAT = {"format": "surffeat cache entry", "version": 1}


class Entry(NamedTuple):
    """One kind's result, with all that is needed to explain its invalid rows."""

    values: Floats
    valid: Bools
    used: Bools
    radii: Floats = np.empty(0)  # of the supports, for `Features.lengths`


class Cache:
    """Entries by key. Any number of threads, processes and machines may share the folder."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).expanduser().absolute()
        if self.folder.is_file():
            raise NotADirectoryError(f"cache must be a folder, and {folder} is a file")

    def read(self, key: str) -> Entry | None:
        """Return the entry, or None if it is missing or damaged."""
        try:
            arrays, metadata = read_npz(self._path(key))
        except OSError, SurfaceError:
            return None
        is_whole = metadata == {**_FORMAT, "key": key} and tuple(arrays) in (Entry._fields, Entry._fields[:3])
        return Entry(**arrays) if is_whole else None

    def write(self, key: str, entry: Entry) -> None:
        """Keep the entry. A full or read-only disk costs the caller a warning, not the result."""
        try:
            with replacing(self._path(key)) as file:
                write_npz(file, entry._asdict(), {**_FORMAT, "key": key})
        except OSError as error:
            warnings.warn(f"cannot write to the cache in {self.folder}: {error.strerror}", stacklevel=1)

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.npz"
