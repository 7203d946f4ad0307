"""PLY, as text or in either byte order, with polygons or triangle strips."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._types import Ints
from surffeat.errors import SurfaceError
from surffeat.io._ply_header import Element, read_header
from surffeat.io._text import Lines, runs
from surffeat.surface.objects import Cells, Contents
from surffeat.surface.validation import check_size

_Columns = dict[str, Any]  # an array for each single property, and Cells for each list


def read(data: bytes, _folder: Path) -> Contents:
    """Read the vertex, face and tristrips elements, and step over the others."""
    elements, is_text, start = read_header(data)
    sizes = {element.name: element.n_records for element in elements}
    check_size(sizes.get("vertex", 0), sizes.get("face", 0))
    if "vertex" not in sizes:
        raise SurfaceError("the surface is empty: its header declares no vertices")
    tables = dict(_text_tables(Lines(data, start), elements) if is_text else _binary_tables(data, start, elements))
    vertices = _stacked(tables["vertex"], "x", "y", "z")
    if vertices is None:
        raise SurfaceError("the header's vertex element must have the properties x, y and z")
    polygons, strips = _indices(tables, "face"), _indices(tables, "tristrips")
    if polygons or strips:
        return Contents(vertices, polygons=polygons, strips=strips)
    prefix = "n" if "nx" in tables["vertex"] else "normal_"
    return Contents(vertices, normals=_stacked(tables["vertex"], *(prefix + axis for axis in "xyz")))


def _stacked(columns: _Columns, *names: str) -> np.ndarray | None:
    if all(isinstance(columns.get(name), np.ndarray) for name in names):
        return np.column_stack([columns[name] for name in names])
    return None


def _indices(tables: dict[str, _Columns], element: str) -> Cells | None:
    if element not in tables:
        return None
    for name in ("vertex_indices", "vertex_index"):
        if isinstance(cells := tables[element].get(name), Cells):
            return cells
    raise SurfaceError(f"the header's {element} element has no list named vertex_indices")


def _text_tables(lines: Lines, elements: list[Element]) -> Iterator[tuple[str, _Columns]]:
    lines.rewrap([(n, [item.count_type is not None for item in properties]) for _, n, properties in elements])
    lines.require_numbers(sum(element.n_records for element in elements))
    first = 0
    for element in elements:
        rows = slice(first, first := first + element.n_records)
        yield element.name, _even_lines(lines, rows, element) or _uneven_lines(lines, rows, element)


def _even_lines(lines: Lines, rows: slice, element: Element) -> _Columns | None:
    """Read the lines as a table, if every one has lists as long as the first's."""
    start, width, at = int(lines.starts[rows.start]), int(lines.counts[rows.start]), 0
    if np.count_nonzero(lines.counts[rows] != width) or width < len(element.properties):
        return None
    table = lines.values[start : start + element.n_records * width].reshape(-1, width)
    columns: _Columns = {}
    for name, _, count_type in element.properties:
        if at == width:
            return None
        columns[name] = values = table[:, at]
        at += 1
        if count_type is not None:
            if not 0 <= values[0] <= width - at or np.count_nonzero(values != (length := int(values[0]))):
                return None
            columns[name] = Cells(np.full(len(table), length), table[:, at : at + length].ravel())
            at += length
    return columns if at == width else None


def _uneven_lines(lines: Lines, span: slice, element: Element) -> _Columns:
    mismatch = f"this {element.name} does not have the values that the header declares"
    rows = np.arange(span.start, span.stop)
    at = lines.starts[rows]
    ends = at + lines.counts[rows]
    columns: _Columns = {}
    for name, _, count_type in element.properties:
        lines.refuse(at >= ends, rows, mismatch)
        columns[name] = values = lines.values[at]
        at += 1
        if count_type is not None:
            lines.refuse((values < 0) | (values > ends - at) | (values != np.floor(values)), rows, mismatch)
            counts = values.astype(np.int64)
            columns[name] = Cells(counts, runs(lines.values, at, counts))
            at += counts
    if not (at < ends).all():  # values after those of every record are a property that the header left out
        lines.refuse(at != ends, rows, mismatch)
    return columns


def _binary_tables(data: bytes, at: int, elements: list[Element]) -> Iterator[tuple[str, _Columns]]:
    for element in elements:
        least = sum((item if count is None else count).itemsize for _, item, count in element.properties)
        if least * element.n_records > len(data) - at:
            raise SurfaceError(
                f"the file is truncated: its header promises {element.n_records:,} of element {element.name}, "
                f"and it has room for {(len(data) - at) // least:,}"
            )
        columns, at = _even_records(data, at, element) or _uneven_records(data, at, element)
        yield element.name, columns
    if data[at:].strip():
        raise SurfaceError(f"the file is damaged: {len(data) - at:,} bytes follow the data that its header declares")


def _even_records(data: bytes, start: int, element: Element) -> tuple[_Columns, int] | None:
    """Read the records as a table, if every one has lists as long as the first's."""
    places, size = [], 0
    for _, item, count_type in element.properties:
        length = 1
        if count_type is not None:
            if start + size + count_type.itemsize > len(data):
                return None
            length = int(np.frombuffer(data, count_type, 1, start + size)[0])
            size += count_type.itemsize
        places.append((start + size, length))
        size += length * item.itemsize
        if not 0 < length < 2**24 or start + size * element.n_records > len(data):
            return None

    def column(dtype: Any, offset: int) -> np.ndarray:
        return np.ndarray(element.n_records, dtype, data, offset, (size,))

    columns: _Columns = {}
    for (name, item, count_type), (offset, length) in zip(element.properties, places, strict=True):
        if count_type is None:
            columns[name] = column(item, offset)
            continue
        counts = column(count_type, offset - count_type.itemsize).copy()
        if (counts != length).any():
            return None
        corners = column(f"V{length * item.itemsize}", offset).copy().view(item)  # whole lists copy fastest
        columns[name] = Cells(counts, corners)
    return columns, start + size * element.n_records


def _uneven_records(data: bytes, start: int, element: Element) -> tuple[_Columns, int]:
    layout = [
        (item.itemsize, 0, False) if count is None else (item.itemsize, count.itemsize, count.str[0] == ">")
        for _, item, count in element.properties
    ]
    starts = np.full(element.n_records + 1, start, np.int64)
    n_whole = _find_records(np.frombuffer(data, np.uint8), np.array(layout, np.int64), starts)
    if n_whole < element.n_records:
        raise SurfaceError(f"the file is truncated or damaged: {element.name} {n_whole} runs past its end")

    def at_every_byte(dtype: np.dtype) -> np.ndarray:
        return np.ndarray(len(data) - dtype.itemsize + 1, dtype, data, strides=(1,))

    at = starts[:-1].copy()
    columns: _Columns = {}
    for name, item, count_type in element.properties:
        if count_type is None:
            columns[name] = at_every_byte(item)[at]
            at += item.itemsize
        else:
            counts = at_every_byte(np.dtype(count_type.str.replace("i", "u")))[at].astype(np.int64)
            at += count_type.itemsize
            columns[name] = Cells(counts, runs(at_every_byte(item), at, counts, item.itemsize))
            at += counts * item.itemsize
    return columns, int(starts[-1])


@kernel
def _find_records(data: Ints, layout: Ints, starts: Ints) -> int:
    """Fill `starts` after its first entry, and return how many records are whole.

    `layout` has a row per property: an item's size, the size of a list's length or 0, and whether that is big-endian.
    """
    at = starts[0]
    for record in range(len(starts) - 1):
        for row in range(len(layout)):
            width = layout[row, 1]
            if at + width > len(data):
                return record
            length = 0 if width else 1
            for byte in range(width):
                length = length << 8 | data[at + (byte if layout[row, 2] else width - 1 - byte)]
                if length > len(data):
                    return record
            at += width + length * layout[row, 0]
        if at > len(data):
            return record
        starts[record + 1] = at
    return len(starts) - 1
