"""The header of a PLY file."""

import re
from typing import NamedTuple

import numpy as np

from surffeat.errors import SurfaceError
from surffeat.io._text import text_start

_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"float": "f4", "double": "f8", "float32": "f4", "float64": "f8"}
_TYPES |= {f"{name}{8 * size}": f"{name[0]}{size}" for name in ("int", "uint") for size in (1, 2, 4, 8)}
_START = re.compile(rb"\s*ply\s", re.IGNORECASE)
_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(?:\r\n|\r|\n|\Z)", re.IGNORECASE)


class Property(NamedTuple):
    """One value of each record, or a list of values if it has a `count_type`."""

    name: str
    type: np.dtype
    count_type: np.dtype | None


class Element(NamedTuple):
    """A run of records with the same properties."""

    name: str
    n_records: int
    properties: list[Property]


def read_header(data: bytes) -> tuple[list[Element], bool, int]:
    """Return the elements that have any data, whether that is text, and where it starts."""
    start = text_start(data)
    if not _START.match(data, start):
        raise SurfaceError('line 1: a PLY file must start with "ply"')
    if not (end := _END.search(data)):
        raise SurfaceError('the file is truncated: its header has no "end_header" line')
    elements: list[Element] = []
    order, names = "", set()

    def dtype(name: str) -> np.dtype:
        return np.dtype(order + _TYPES[name])

    for number, raw in enumerate(data[start : end.start()].splitlines(), 1):
        line = raw.decode(errors="replace")
        match line.lower().split():
            case ["format", name, _] if name in _BYTE_ORDERS and not order:
                order = _BYTE_ORDERS[name]
            case ["element", name, count] if order and re.fullmatch("[0-9]{1,18}", count):
                if name in names:
                    raise SurfaceError(f"line {number}: the header has a second element named {name!r}")
                names.add(name)
                elements.append(Element(name, int(count), []))
            case ["property", "list", count, item, name] if elements and count in _TYPES and item in _TYPES:
                if dtype(count).kind == "f":
                    raise SurfaceError(f"line {number}: a list's length must have an integer type, not {count}")
                elements[-1].properties.append(Property(name, dtype(item), dtype(count)))
            case ["property", item, name] if elements and item in _TYPES:
                elements[-1].properties.append(Property(name, dtype(item), None))
            case ["format" | "element" | "property", *_]:
                raise SurfaceError(f"line {number}: {line[:80]!r} is not valid at this place in a PLY header")
    return [element for element in elements if element.n_records and element.properties], order == "=", end.end()
