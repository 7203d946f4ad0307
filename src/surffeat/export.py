"""Named per-vertex columns, for other programs: CSV, PLY and VTP."""

import base64
import csv
import html
import io
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from surffeat._files import distinct
from surffeat._types import Bools, Floats, Ints
from surffeat.surface import Surface

_STAMP = "surffeat export, version 1"
_VALUES_PER_BLOCK = 2**20
# Readers take these properties for geometry, colour or texture.
_PLY_RESERVED = ("x", "y", "z", "nx", "ny", "nz", "red", "green", "blue", "alpha", "s", "t", "u", "v", "flags")
_PLY_TYPES = {"float32": "float", "float64": "double"}


class Table(NamedTuple):
    """(n, any) arrays side by side, with a name for each of their columns."""

    names: list[str]
    arrays: list[Floats]
    valid: Bools

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """The rows, a few at a time, so that nothing is copied whole."""
        step = _VALUES_PER_BLOCK // (len(self.names) + 1) + 1
        for start in range(0, len(self.valid), step):
            rows = slice(start, start + step)
            yield rows, np.hstack([array[rows] for array in self.arrays])


def write_csv(file: BinaryIO, table: Table, at: Ints | None) -> None:
    """One line per row, with enough digits to give the same numbers back. `at` becomes a last column, "vertex"."""
    integers = {"valid": table.valid} if at is None else {"valid": table.valid, "vertex": at}
    # A spreadsheet would run a cell that starts like a formula, and some split cells at semicolons and tabs.
    names = (re.sub(r"(^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@])", "'", name) for name in table.names)
    header = io.StringIO()
    csv.writer(header).writerow([*distinct(names, taken=integers), *integers])
    file.write(header.getvalue().encode(errors="replace"))
    number = "%.9g" if np.result_type(*table.arrays) == np.float32 else "%r"
    line = ",".join([number] * len(table.names) + ["%d"] * len(integers)) + "\r\n"
    for rows, block in table.blocks():
        cells = np.column_stack([block, *(column[rows] for column in integers.values())])
        file.write("".join(line % tuple(row) for row in cells.tolist()).encode())


def write_ply(file: BinaryIO, table: Table, surface: Surface) -> None:
    """Binary PLY, with one vertex property per column."""
    words = (re.sub(r"[^A-Za-z0-9_.-]", "_", name).replace("end_header", "end-header") for name in table.names)
    names = distinct(words, taken=[*_PLY_RESERVED, "valid"])
    dtype = np.result_type(np.float32, *table.arrays)
    geometry = surface.vertices if surface.normals is None else np.hstack([surface.vertices, surface.normals])
    header = ["ply", "format binary_little_endian 1.0", f"comment {_STAMP}", f"element vertex {surface.n_vertices}"]
    header += [f"property double {name}" for name in _PLY_RESERVED[: geometry.shape[1]]]
    header += [f"property {_PLY_TYPES[dtype.name]} {name}" for name in names] + ["property uchar valid"]
    if surface.faces is not None:
        header += [f"element face {len(surface.faces)}", "property list uchar int vertex_indices"]
    file.write("\n".join([*header, "end_header\n"]).encode())
    for rows, block in table.blocks():
        file.write(_records(geometry[rows], block.astype(dtype, copy=False), table.valid[rows, None]))
    if surface.faces is not None:
        file.write(_records(np.full((len(surface.faces), 1), 3, np.uint8), surface.faces.astype(np.int32)))


def write_vtp(file: BinaryIO, table: Table, surface: Surface) -> None:
    """VTK's XML PolyData, with one point array per column."""
    printable = ("".join(letter if letter.isprintable() else "_" for letter in name) for name in table.names)
    names = distinct(printable, taken=["valid"])
    tag, cells = (
        ("Verts", np.arange(surface.n_vertices)[:, None]) if surface.faces is None else ("Polys", surface.faces)
    )
    file.write(
        f'<?xml version="1.0"?>\n<!-- {_STAMP} -->\n'
        '<VTKFile type="PolyData" version="1.0" byte_order="LittleEndian" header_type="UInt64">\n<PolyData>\n'
        f'<Piece NumberOfPoints="{surface.n_vertices}" NumberOf{tag}="{len(cells)}">\n<PointData>\n'.encode()
    )
    for name, column in zip(names, (column for array in table.arrays for column in array.T), strict=True):
        file.write(_data_array(name, column))
    file.write(_data_array("valid", table.valid.astype(np.uint8)))
    file.write(b"</PointData>\n<Points>\n" + _data_array("Points", surface.vertices) + f"</Points>\n<{tag}>\n".encode())
    file.write(_data_array("connectivity", cells.ravel()))
    file.write(_data_array("offsets", np.arange(1, len(cells) + 1) * cells.shape[1]))
    file.write(f"</{tag}>\n</Piece>\n</PolyData>\n</VTKFile>\n".encode())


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
