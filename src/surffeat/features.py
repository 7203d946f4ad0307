"""`Features`: the result of `compute_features`, and its own file format."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from surffeat import export
from surffeat._extras import require
from surffeat._files import PathLike, check_format, distinct, read_npz, replacing, write_npz
from surffeat._types import Bools, Floats, Ints
from surffeat.errors import SurfaceError
from surffeat.io import MeshLike, as_surface
from surffeat.surface import Surface

if TYPE_CHECKING:
    import pandas

OVERLAYS = ("gii", "curv")  # values alone, to be laid over a surface from another file
FORMATS = ("npz", "ply", "vtp", "csv", *OVERLAYS)
_FORMAT, _VERSION = "surffeat features", 1
_AT = "__at__"


class Features(Mapping[str, Floats]):
    """One (n, columns) array per kind, by name, in the order asked for.

    Attributes:
        valid: (n,) False where some kind could not be computed. That kind's row holds zeros.
        at: (n,) each row's vertex, if only some were asked for; else None.
        lengths: for each kind whose support is a length, its radius in the surface's units: the median where it
            varies, and a tuple where several were asked for.
    """

    def __init__(
        self,
        arrays: Mapping[str, Floats],
        columns: Mapping[str, Sequence[str]],
        valid: Bools,
        at: Ints | None = None,
        lengths: Mapping[str, Any] | None = None,
    ) -> None:
        self._arrays = dict(arrays)
        self._columns = {name: list(columns[name]) for name in arrays}
        self.valid = valid
        self.at = at
        radii = {name: np.asarray(given, float).ravel().tolist() for name, given in (lengths or {}).items()}
        self.lengths: dict[str, Any] = {name: r[0] if len(r) == 1 else tuple(r) for name, r in radii.items() if r}

    @property
    def columns(self) -> list[str]:
        """One name per column of `stack()`."""
        return [column for columns in self._columns.values() for column in columns]

    def columns_of(self, name: str) -> list[str]:
        """One name per column of `self[name]`."""
        return list(self._columns[name])

    def stack(self) -> Floats:
        """All kinds side by side, as one (n, all columns) array of the widest of their types."""
        return np.concatenate(list(self._arrays.values()), axis=1)

    def to_dataframe(self) -> pandas.DataFrame:
        """A row for each vertex, indexed by its number, with `columns` and "valid". Invalid rows hold NaN."""
        pandas = require("pandas", extra="pandas", purpose="Making a table")
        columns = (np.where(self.valid, column, np.nan) for column in self._table().columns)
        named = dict(zip(distinct(self.columns, taken=["valid"]), columns, strict=True))
        index = pandas.Index(np.arange(len(self.valid)) if self.at is None else self.at, name="vertex")
        return pandas.DataFrame(named | {"valid": self.valid}, index)

    def save(
        self, path: PathLike, mesh: MeshLike | None = None, *, column: str | int | None = None, negate: bool = False
    ) -> None:
        """Write the file whole or not at all, in the format of its suffix.

        Args:
            path: an .npz, .csv, .gii or FreeSurfer .curv file, or with `mesh` a .ply or .vtp.
            mesh: the surface that the features belong to.
            column: a column's name or index: the one that a viewer shows on opening a .ply or .vtp, by default the
                first, or the only one to write to a .gii or .curv.
            negate: change the signs in a .gii or .curv. FreeSurfer's own curvature is negative where ours is positive.
        """
        path = Path(path)
        suffix = path.suffix.lower()[1:]
        if suffix not in FORMATS:
            raise ValueError(f"cannot save {path}: its name must end in one of .{', .'.join(FORMATS)}")
        if isinstance(mesh, str | os.PathLike) and path.exists() and path.samefile(mesh):
            raise ValueError(f"{path} is the mesh's own file: save under another name")
        with replacing(path) as file:
            self.write(file, suffix, mesh, column=column, negate=negate)

    def write(
        self,
        file: BinaryIO,
        format: str,
        mesh: MeshLike | None = None,
        *,
        column: str | int | None = None,
        negate: bool = False,
    ) -> None:
        """Like `save`, to an open binary file. The format is a suffix without its dot."""
        table = self._table()
        if format in OVERLAYS:
            self._write_overlay(file, format, mesh, column, -1 if negate else 1)
        elif negate:
            raise ValueError(f"negate is for .gii and .curv files, not .{format}")
        elif format == "npz":
            self._write_npz(file)
        elif format == "csv":
            export.write_csv(file, table, self.at)
        elif format not in FORMATS:
            raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
        elif mesh is None:
            raise ValueError(f"a .{format} file holds the surface too: call save(path, mesh)")
        else:
            surface = as_surface(mesh)
            self.check_covers(surface)
            (export.write_ply if format == "ply" else export.write_vtp)(file, table, surface, self._shown(column))

    def _table(self) -> export.Table:
        return export.Table(self.columns, list(self._arrays.values()), self.valid)

    def _write_overlay(
        self, file: BinaryIO, format: str, mesh: MeshLike | None, column: str | int | None, sign: int
    ) -> None:
        surface = None if mesh is None else as_surface(mesh)
        self._check_rows(len(self.valid) if surface is None else surface.n_vertices)
        listed = list(zip(self.columns, self._table().columns, strict=True))
        chosen = listed if column is None else [listed[self._shown(column)]]
        columns = [(name, np.where(self.valid, sign * values, np.nan)) for name, values in chosen]
        if format == "gii":
            export.write_gifti(file, columns)
        elif len(columns) > 1:
            raise ValueError(f"a .curv file holds one column, and there are {len(columns)}: choose it with column")
        else:
            export.write_curv(
                file, columns[0][1], 0 if surface is None or surface.faces is None else len(surface.faces)
            )

    def _shown(self, column: str | int | None) -> int:
        if column is None:  # MeshLab shows the column of this name
            column = "quality" if "quality" in self.columns else 0
        return export.column_index(self.columns, column)

    @staticmethod
    def load(path: PathLike) -> Features:
        """Read an .npz file that `save` or `surffeat compute` wrote."""
        return load_features(path)

    def check_covers(self, surface: Surface) -> None:
        """Raise SurfaceError unless row i belongs to vertex i, for all the surface's vertices."""
        self._check_rows(surface.n_vertices)

    def _check_rows(self, n_vertices: int) -> None:
        if self.at is not None and not np.array_equal(self.at, np.arange(n_vertices)):
            raise SurfaceError("the features were computed with at=, and this needs a row for each vertex, in order")
        if len(self.valid) != n_vertices:
            raise SurfaceError(f"the features have {len(self.valid)} rows, and the mesh {n_vertices} vertices")

    def _write_npz(self, file: BinaryIO) -> None:
        # Members are file names to an unzip tool, and np.load takes "a.npy" to mean "a".
        safe_names = (re.sub(r"[^\w .=+-]|\.(?=npy$)", "_", name) for name in self)
        members = dict(zip(self, distinct(safe_names, taken=("valid", _AT)), strict=True))
        arrays = {member: self[name] for name, member in members.items()}
        extras = {"valid": self.valid} if self.at is None else {"valid": self.valid, _AT: self.at}
        kinds = [{"name": name, "array": member, "columns": self._columns[name]} for name, member in members.items()]
        metadata = {"format": _FORMAT, "version": _VERSION, "kinds": kinds, "has_at": self.at is not None}
        write_npz(file, {**arrays, **extras}, metadata | {"lengths": self.lengths})

    def __getitem__(self, name: str) -> Floats:
        if name not in self._arrays:
            raise KeyError(f"{name!r} was not computed; these were: {', '.join(self._arrays)}")
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("the kinds are separate arrays, so putting them side by side needs a copy")
        return np.asarray(self.stack(), dtype)

    def __eq__(self, other: object) -> bool:
        """Whether the names, values, `valid` and `at` are the same."""
        return (
            isinstance(other, Features)
            and list(self._columns.items()) == list(other._columns.items())
            and np.array_equal(self.valid, other.valid)
            and np.array_equal(np.asarray(self.at), np.asarray(other.at))
            and all(np.array_equal(self[name], other[name]) for name in self)
        )

    def __repr__(self) -> str:
        kinds = ", ".join(f"{name}: {array.shape[1]}" for name, array in self._arrays.items())
        return f"Features({len(self.valid)} rows, {np.count_nonzero(self.valid)} valid; {kinds})"


def load_features(path: PathLike) -> Features:
    """Read an .npz file that `Features.save` or `surffeat compute` wrote. Nothing in it is unpickled."""
    members, metadata = read_npz(Path(path))
    check_format(path, metadata, _FORMAT, _VERSION)
    try:
        arrays = {kind["name"]: members[kind["array"]] for kind in metadata["kinds"]}
        columns = {kind["name"]: kind["columns"] for kind in metadata["kinds"]}
        for name, array in arrays.items():
            if array.shape != (len(members["valid"]), len(columns[name])):
                raise SurfaceError(f"{path} is damaged: the shape of {name!r} does not fit its columns and `valid`")
        at = members[_AT] if metadata["has_at"] else None
        return Features(arrays, columns, members["valid"], at, metadata.get("lengths"))
    except (KeyError, TypeError) as error:
        raise SurfaceError(f"{path} is damaged: an entry is missing or malformed ({error})") from error
