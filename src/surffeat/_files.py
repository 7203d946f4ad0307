"""Writing a file whole or not at all, and NumPy's npz archives without pickle."""

import base64
import json
import os
import shutil
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from surffeat._partial import partial_file
from surffeat.errors import SurfaceError

type PathLike = str | os.PathLike[str]

_LONGEST_COMMENT = 2**16 - 1


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a new file that takes the place of `path` in one step, if the block succeeds.

    As with writing in place, a link is followed, and an existing file keeps its permissions.
    """
    target = Path(os.path.realpath(path))
    exists = os.path.lexists(target)
    if exists and not target.is_file():  # renaming would destroy a device or a pipe
        raise (IsADirectoryError if target.is_dir() else OSError)(f"cannot save {path}: it is not a regular file")
    target.parent.mkdir(parents=True, exist_ok=True)
    with partial_file(target.parent, 0o600 if exists else 0o666) as partial:
        with partial.open("r+b") as file:
            if exists:
                _copy_permissions(target, partial)
            yield file
        partial.replace(target)


def _copy_permissions(old: Path, new: Path) -> None:
    """Copy the mode, access lists, group and owner, as far as this user and this file system allow."""
    with suppress(OSError):
        shutil.copystat(old, new)
        os.utime(new)  # copystat also copied the times
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)  # only root may


def distinct(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Add underscores to each name that is `taken`, or that came before."""
    seen, result = set(taken), []
    for name in names:
        while name in seen:
            name += "_"
        seen.add(name)
        result.append(name)
    return result


def write_npz(file: BinaryIO, arrays: Mapping[str, np.ndarray], metadata: dict[str, Any]) -> None:
    """Like `np.savez`, which cannot take an array named "file". The same arrays always give the same bytes.

    The metadata is the archive's comment, so that `np.load` lists the arrays and nothing else.
    """
    comment = base64.b64encode(zlib.compress(json.dumps(metadata).encode()))
    if len(comment) > _LONGEST_COMMENT:
        raise ValueError("there are too many column names for one npz file: save fewer kinds in each")
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = comment
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_npz(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Return the arrays and the metadata that `write_npz` was given, having verified each one's checksum."""
    arrays = {}
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if not archive.comment:
                    raise ValueError("it has no format version")
                metadata = dict(json.loads(zlib.decompress(base64.b64decode(archive.comment))))
                for name in archive.namelist():
                    with archive.open(name) as member:
                        arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
                        if member.read(1):  # zipfile compares the checksum only at a member's end
                            raise ValueError(f"{name} is longer than its header says")
        except Exception as error:  # damage surfaces as a dozen types, from zipfile, zlib, tokenize and numpy
            raise SurfaceError(f"{path} is damaged, or is not an npz file that surffeat saved: {error}") from error
    return arrays, metadata


def check_format(path: PathLike, metadata: Mapping[str, Any], format: str, newest: int) -> None:
    """Raise SurfaceError unless an archive's metadata names this format, in a version from 1 to `newest`."""
    if metadata.get("format") != format:
        raise SurfaceError(f"{path} is not a {format} file: its format is {metadata.get('format')!r}")
    if (version := metadata.get("version")) not in range(1, newest + 1):
        raise SurfaceError(f"{path} has format version {version}, and this surffeat reads {newest}: upgrade surffeat")
