"""Named per-vertex columns, for other programs: CSV, PLY, VTP, GIFTI and FreeSurfer's curv."""

import base64
import csv
import html
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from surffeat._colors import vertex_colors
from surffeat._extras import require
from surffeat._files import distinct
from surffeat._types import Bools, Floats, Ints
from surffeat.surface import Surface

_STAMP = "surffeat export, version 1"
_VALUES_PER_BLOCK = 2**20
# Readers take these properties for geometry, colour or texture.
_PLY_RESERVED = ("x", "y", "z", "nx", "ny", "nz", "red", "green", "blue", "alpha", "s", "t", "u", "v", "flags")
_PLY_RESERVED_BY_MESHLAB = ("quality", "confidence", "intensity", "diffuse_red", "diffuse_green", "diffuse_blue")
_PLY_TYPES = {"float32": "float", "float64": "double", "uint8": "uchar"}


class Table(NamedTuple):
    """(n, any) arrays side by side, with a name for each of their columns."""

    names: list[str]
    arrays: list[Floats]
    valid: Bools

    @property
    def columns(self) -> list[Floats]:
        """One (n,) view per name."""
        return [column for array in self.arrays for column in array.T]

    def blocks(self) -> Iterator[slice]:
        """The rows, a few at a time, so that nothing is copied whole."""
        step = _VALUES_PER_BLOCK // (len(self.names) + 1) + 1
        return (slice(start, start + step) for start in range(0, len(self.valid), step))


def column_index(names: list[str], key: Any) -> int:
    """The index of the column with this name or index. Raises ValueError, with the names to choose from."""
    index = names.index(key) if key in names else key
    if not isinstance(index, int | np.integer) or not -len(names) <= index < len(names):
        listed = ", ".join(names if len(names) <= 24 else [*names[:20], "...", names[-1]])
        raise ValueError(f"there is no column {key!r}; the {len(names)} columns are {listed}")
    return int(index)


def spreadsheet_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, and some split cells at semicolons and tabs."""
    return re.sub(r"(^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@])", "'", text)


def write_csv(file: BinaryIO, table: Table, at: Ints | None) -> None:
    """One line per row, with enough digits to give the same numbers back. `at` becomes a last column, "vertex"."""
    integers = {"valid": table.valid} if at is None else {"valid": table.valid, "vertex": at}
    header = io.StringIO()
    csv.writer(header).writerow([*distinct(map(spreadsheet_text, table.names), taken=integers), *integers])
    file.write(header.getvalue().encode(errors="replace"))
    numbers = ["%.9g" if column.dtype == np.float32 else "%r" for column in table.columns]
    line = ",".join(numbers + ["%d"] * len(integers)) + "\r\n"
    for rows in table.blocks():
        cells = np.column_stack([array[rows] for array in [*table.arrays, *integers.values()]])
        file.write("".join(line % tuple(row) for row in cells.tolist()).encode())


def write_ply(file: BinaryIO, table: Table, surface: Surface, shown: int) -> None:
    """Binary PLY, with one vertex property per column. MeshLab reads only `quality` and colours: they hold `shown`."""
    words = (re.sub(r"[^A-Za-z0-9_.-]", "_", name).replace("end_header", "end-header") for name in table.names)
    names = distinct(words, taken=[*_PLY_RESERVED, *_PLY_RESERVED_BY_MESHLAB, "valid"])
    floats = [array.astype(np.result_type(np.float32, array), copy=False) for array in table.arrays]
    quality = table._replace(arrays=floats).columns[shown]
    geometry = surface.vertices if surface.normals is None else np.hstack([surface.vertices, surface.normals])
    names = [*_PLY_RESERVED[: geometry.shape[1]], *names, "valid", "quality", "red", "green", "blue"]
    extras = [table.valid[:, None].astype(np.uint8), quality[:, None], vertex_colors(quality, table.valid)]
    arrays = [geometry, *floats, *extras]
    types = [_PLY_TYPES[array.dtype.name] for array in arrays for _ in range(array.shape[1])]
    header = ["ply", "format binary_little_endian 1.0", f"comment {_STAMP}", f"element vertex {surface.n_vertices}"]
    header += [f"property {ply_type} {name}" for ply_type, name in zip(types, names, strict=True)]
    if surface.faces is not None:
        header += [f"element face {len(surface.faces)}", "property list uchar int vertex_indices"]
    file.write("\n".join([*header, "end_header\n"]).encode())
    for rows in table.blocks():
        file.write(_records(*(array[rows] for array in arrays)))
    if surface.faces is not None:
        file.write(_records(np.full((len(surface.faces), 1), 3, np.uint8), surface.faces.astype(np.int32)))


def write_vtp(file: BinaryIO, table: Table, surface: Surface, shown: int) -> None:
    """VTK's XML PolyData, with one point array per column and per vector. `shown` becomes the active scalars."""
    normals = {} if surface.normals is None else {"Normals": surface.normals}
    names = distinct(map(_printable, table.names), taken=["valid", *normals])
    vectors = dict(_vectors(table._replace(names=names)))
    arrays = dict(zip(names, table.columns, strict=True)) | {"valid": table.valid.astype(np.uint8)} | normals
    arrays |= zip(distinct(vectors, taken=[*arrays, "Normals"]), vectors.values(), strict=True)
    roles = f'Scalars="{html.escape(names[shown])}"' + (' Normals="Normals"' if normals else "")
    tag, cells = (
        ("Verts", np.arange(surface.n_vertices)[:, None]) if surface.faces is None else ("Polys", surface.faces)
    )
    file.write(
        f'<?xml version="1.0"?>\n<!-- {_STAMP} -->\n'
        '<VTKFile type="PolyData" version="1.0" byte_order="LittleEndian" header_type="UInt64">\n<PolyData>\n'
        f'<Piece NumberOfPoints="{surface.n_vertices}" NumberOf{tag}="{len(cells)}">\n<PointData {roles}>\n'.encode()
    )
    for name, values in arrays.items():
        file.write(_data_array(name, values))
    file.write(b"</PointData>\n<Points>\n" + _data_array("Points", surface.vertices) + f"</Points>\n<{tag}>\n".encode())
    file.write(_data_array("connectivity", cells.ravel()))
    file.write(_data_array("offsets", np.arange(1, len(cells) + 1) * cells.shape[1]))
    file.write(f"</{tag}>\n</Piece>\n</PolyData>\n</VTKFile>\n".encode())


def write_gifti(file: BinaryIO, columns: list[tuple[str, Floats]]) -> None:
    """A named float32 map for each column, as in a .shape.gii."""
    gifti = require("nibabel.gifti", extra="nibabel", purpose="Writing GIFTI")
    arrays = [
        gifti.GiftiDataArray(values.astype(np.float32), "shape", meta={"Name": _printable(name)})
        for name, values in columns
    ]
    file.write(gifti.GiftiImage(darrays=arrays).to_bytes())


def write_curv(file: BinaryIO, values: Floats, n_faces: int) -> None:
    """FreeSurfer's format for one value at each vertex, as in lh.curv and lh.thickness."""
    file.write(b"\xff\xff\xff" + np.array([len(values), n_faces, 1], ">i4").tobytes() + values.astype(">f4").tobytes())


def _printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else "_" for letter in name)


def _vectors(table: Table) -> Iterator[tuple[str, Floats]]:
    """Each three adjacent columns of a kind whose names differ only in an x, y and z, named without that letter."""
    names = iter(table.names)
    for array in table.arrays:
        own = list(islice(names, array.shape[1]))
        for first, name in enumerate(own):
            for letter in re.finditer("x", name):
                before, after = name[: letter.start()], name[letter.end() :]
                if own[first : first + 3] == [before + axis + after for axis in "xyz"]:
                    yield before.removesuffix("_") + after or "vector", array[:, first : first + 3]


def _records(*arrays: np.ndarray) -> bytes:
    """Pack 2-D arrays row by row, as little-endian bytes."""
    little = (np.ascontiguousarray(array, array.dtype.newbyteorder("<")) for array in arrays)
    return np.hstack([array.view(np.uint8) for array in little]).tobytes()


def _data_array(name: str, values: np.ndarray) -> bytes:
    vtk_type = {"f": "Float", "i": "Int", "u": "UInt"}[values.dtype.kind] + str(8 * values.itemsize)
    values = values.reshape(len(values), -1)
    attributes = f'type="{vtk_type}" Name="{html.escape(name)}" NumberOfComponents="{values.shape[1]}" format="binary"'
    encoded = base64.b64encode(values.nbytes.to_bytes(8, "little") + _records(values))
    return b"<DataArray %b>%b</DataArray>\n" % (attributes.encode(), encoded)
