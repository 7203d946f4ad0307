"""A folder of feature files, with a record of what each was made from."""

import gzip
import hashlib
import json
import os
import zlib
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import unquote

from surffeat._files import replacing
from surffeat._partial import sweep
from surffeat.cache import digest, kind_identity
from surffeat.cli.options import Reader, column_key
from surffeat.compute import Recipe
from surffeat.errors import SurfaceError

RECORDS = ".surffeat"
_VERSION = 1


class Job(NamedTuple):
    """An input's absolute path, and its output's name inside the folder."""

    source: Path
    name: Path


class Record(NamedTuple):
    """What an output was made from, and how to recognise it."""

    version: int
    source: str
    content: str
    settings: str
    size: int
    modified: int
    checksum: int


class Report(NamedTuple):
    """Whether the output had to be computed, and what to say about its invalid rows."""

    was_computed: bool
    complaint: str = ""


@dataclass(frozen=True)
class Outputs:
    """Writes one file per input, with built-in kinds. Any process that sees the folder can do so."""

    folder: Path  # absolute
    recipe: Recipe
    format: str
    force: bool = False
    reader: Reader = field(default_factory=Reader)
    column: str | None = None  # the one that a viewer shows
    negate: bool = False

    @property
    def suffix(self) -> str:
        """A plain .gii would be taken for a surface."""
        return "shape.gii" if self.format == "gii" else self.format

    def is_current(self, job: Job) -> bool:
        """Whether the output is whole, and was made from this content, with these options and this code."""
        record = None if self.force else self.record_of(job.name)
        return record is not None and record.settings == self._settings() and record.content == _content(job.source)

    def update(self, job: Job, n_threads: int) -> Report:
        """Compute and write the output, unless it is current."""
        if self.is_current(job):
            return Report(False)
        content = _content(job.source)  # before loading: if the file changes meanwhile, the next run sees that
        self._check_owner(job, content)
        surface = self.reader.load(job.source)
        features, complaint = self.recipe.apply(surface, n_threads)
        with replacing(self.folder / job.name) as file:
            features.write(file, self.format, surface, column=column_key(self.column, features), negate=self.negate)
            file.flush()
            status = os.fstat(file.fileno())
            origin = (str(job.source), content, self._settings())
            record = Record(_VERSION, *origin, status.st_size, status.st_mtime_ns, _checksum(file))
            with replacing(self._record_path(job.name)) as note:  # before the output, so that it never lacks a record
                note.write(json.dumps(record._asdict()).encode())
        return Report(True, complaint)

    def record_of(self, name: Path) -> Record | None:
        """The output's record, or None if either is missing or damaged, or if the file is someone else's."""
        try:
            record = Record(**json.loads(self._record_path(name).read_bytes()))
            if tuple(map(type, record)) != tuple(Record.__annotations__.values()):
                return None
            status = (self.folder / name).stat()
            if record.version != _VERSION or status.st_size != record.size:
                return None
            if status.st_mtime_ns == record.modified:
                return record
            with (self.folder / name).open("rb") as file:
                return record if _checksum(file) == record.checksum else None
        except OSError, ValueError, TypeError, RecursionError:
            return None

    def tidy(self, jobs: list[Job]) -> None:
        """Delete what killed runs and workers left half written."""
        for folder in {self.folder / RECORDS} | {self.folder / job.name.parent for job in jobs}:
            sweep(folder)

    def _check_owner(self, job: Job, content: str) -> None:
        record = self.record_of(job.name)
        if self.force or record is None or record.content == content:
            return
        owner = record.source
        if os.path.exists(owner) and not job.source.samefile(owner):  # noqa: PTH110 (Path.exists raises on a bad name)
            raise FileExistsError(
                f"{self.folder / job.name} holds the features of {owner}: choose another --out, or pass --force"
            )

    def _settings(self) -> str:
        kinds: Any = tuple(self.recipe.kinds.items())  # built-in kinds are hashable
        writing = self.format, self.column, self.negate
        return _settings(kinds, self.recipe.normalize, str(self.recipe.dtype), *writing, *self.reader)

    def _record_path(self, name: Path) -> Path:
        return self.folder / RECORDS / f"{hashlib.sha256(os.fsencode(name.as_posix())).hexdigest()[:32]}.json"


@cache
def _settings(kinds: Any, *options: Hashable) -> str:
    identities = {name: kind_identity(kind) for name, kind in kinds}
    if None in identities.values():
        raise TypeError("only kinds that can be cached can be written to a folder of outputs")
    return digest(identities, options)


def _content(source: Path) -> str:
    if source.exists() and not source.is_file():  # opening a pipe would wait for ever
        raise SurfaceError(f"{source}: this is not a regular file")
    own, *others = map(_sha256, [source, *_buffer_files(source)])
    return digest(own, others) if others else own


def _buffer_files(source: Path) -> list[Path]:
    """The files beside a .gltf that hold its arrays. They can change while it stays the same."""
    name = source.name.lower()
    if not name.endswith((".gltf", ".gltf.gz")):
        return []
    try:
        with gzip.open(source) if name.endswith(".gz") else source.open("rb") as file:
            uris = [buffer.get("uri", "data:") for buffer in json.load(file)["buffers"]]
        paths = [source.parent / unquote(uri) for uri in uris if not uri.startswith("data:")]
        return [path for path in paths if path.is_file()]
    except Exception:  # loading the file will name the fault
        return []


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksum(file: BinaryIO) -> int:
    file.seek(0)
    checksum = 0
    while block := file.read(2**16):
        checksum = zlib.crc32(block, checksum)
    return checksum
