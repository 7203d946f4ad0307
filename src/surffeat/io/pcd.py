"""PCL's point cloud files. Open3D's reader takes a bad number for zero, and crashes on mixed float sizes."""

import re
import struct
from pathlib import Path
from typing import Any

import numpy as np

from surffeat._types import Floats, Ints
from surffeat.errors import SurfaceError
from surffeat.io._library import reading
from surffeat.io._lzf import BEST_RATIO, decompress
from surffeat.io._text import Lines, text_start
from surffeat.surface.objects import Contents
from surffeat.surface.validation import check_size, checked_vector

_DATA_LINE = re.compile(rb"[\r\n][ \t]*DATA[ \t]+(ascii|binary|binary_compressed)[ \t]*(?:\r\n|\r|\n)", re.IGNORECASE)
_POSITION, _NORMAL = ("x", "y", "z"), ("normal_x", "normal_y", "normal_z")
_TYPES = {"f": "<f", "i": "<i", "u": "<u"}


def read(data: bytes, _folder: Path) -> Contents:
    """Read positions, normals and the viewpoint. The NaN points of an organised cloud keep their rows."""
    start = text_start(data)
    if not (last := _DATA_LINE.search(data)):
        raise SurfaceError("the file is truncated or not PCD: no line says DATA ascii, binary or binary_compressed")
    rows = (line.split() for line in data[start : last.start()].decode(errors="replace").lower().splitlines())
    header = {words[0]: words[1:] for words in rows if words}
    with reading("PCD, by its header"):
        names = header["fields"]
        counts = [int(count) for count in header.get("count", ["1"] * len(names))]
        kinds = zip(header["type"], map(int, header["size"]), counts, strict=True)
        record: Any = np.dtype([("", _TYPES[kind] + str(size), (n,)) for kind, size, n in kinds])
        n_points = (
            int(header["points"][0]) if "points" in header else int(header["width"][0]) * int(header["height"][0])
        )
    if len(names) != len(counts) or min(counts, default=0) < 1 or not set(_POSITION) <= set(names):
        raise SurfaceError("the header's FIELDS must include x, y and z, each with a SIZE, a TYPE and a COUNT")
    if n_points < 1:
        raise SurfaceError("the surface is empty: its header declares no points")
    check_size(n_vertices=n_points)
    fields = [names.index(name) for name in _POSITION + (_NORMAL if set(_NORMAL) <= set(names) else ())]

    if last[1].lower() == b"ascii":
        lines = Lines(data, last.end())
        lines.require_numbers(n_points)
        lines.refuse(lines.counts != sum(counts), np.arange(n_points), f"a point needs {sum(counts)} values")
        table = lines.values.reshape(n_points, -1)[:, [sum(counts[:field]) for field in fields]]
    elif last[1].lower() == b"binary":
        if n_points * record.itemsize > len(data) - last.end():
            raise SurfaceError(f"the file is truncated: its header promises {n_points:,} points")
        if data[last.end() + n_points * record.itemsize :].strip(b"\0\r\n"):  # PCL pads with zeros
            raise SurfaceError(f"the data goes on after the {n_points:,} points that the header promises")
        records = np.frombuffer(data, record, n_points, last.end())
        table = np.column_stack([records[f"f{field}"][:, 0] for field in fields])
    else:
        unpacked = _decompressed(data[last.end() :], n_points, record.itemsize)
        by_field = (record.fields[f"f{field}"] for field in fields)  # each field's values lie together
        table = np.column_stack([np.frombuffer(unpacked, kind, n_points, n_points * at)[:, 0] for kind, at in by_field])
    normals = table[:, 3:] if len(fields) > 3 else None
    return Contents(table[:, :3], normals=normals, sensor=_position(header.get("viewpoint", [])))


def _position(viewpoint: list[str]) -> Floats | None:
    """The first three of VIEWPOINT's numbers. They are only a hint, so damage to them is no reason to refuse."""
    try:
        return checked_vector([float(word) for word in viewpoint[:3]], "VIEWPOINT")
    except ValueError:
        return None


def _decompressed(body: bytes, n_points: int, point_size: int) -> Ints:
    packed, size = struct.unpack_from("<II", body) if len(body) >= 8 else (0, 0)
    if packed > len(body) - 8 or size != n_points * point_size or size > BEST_RATIO * packed:
        raise SurfaceError(f"the file is truncated or damaged: its header promises {n_points:,} points")
    unpacked = np.empty(size, np.uint8)
    if not decompress(np.frombuffer(body, np.uint8, packed, 8), unpacked):
        raise SurfaceError("the file is damaged: its points do not decompress")
    return unpacked
