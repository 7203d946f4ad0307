"""PCL's point cloud files. Open3D reads the compressed ones; in the others it would take a bad number for zero."""

import re
import struct
from pathlib import Path

import numpy as np

from surffeat._extras import require
from surffeat.errors import SurfaceError
from surffeat.io._library import reading
from surffeat.io._text import Lines, text_start
from surffeat.surface.objects import Contents, contents_of
from surffeat.surface.validation import check_size

_DATA_LINE = re.compile(rb"[\r\n][ \t]*DATA[ \t]+(ascii|binary|binary_compressed)[ \t]*(?:\r\n|\r|\n)", re.IGNORECASE)
_POSITION, _NORMAL = ("x", "y", "z"), ("normal_x", "normal_y", "normal_z")
_TYPES = {"f": "<f", "i": "<i", "u": "<u"}
_LZF_BEST_RATIO = 88  # three bytes stand for at most 264


def read(path: Path) -> Contents:
    """Read positions and normals. The NaN points of an organised cloud keep their rows."""
    data = path.read_bytes()
    start = text_start(data)
    if not (last := _DATA_LINE.search(data)):
        raise SurfaceError("the file is truncated or not PCD: no line says DATA ascii, binary or binary_compressed")
    rows = (line.split() for line in data[start : last.start()].decode(errors="replace").lower().splitlines())
    header = {words[0]: words[1:] for words in rows if words}
    with reading("PCD, by its header"):
        names = header["fields"]
        counts = [int(count) for count in header.get("count", ["1"] * len(names))]
        kinds = zip(header["type"], map(int, header["size"]), counts, strict=True)
        record = np.dtype([("", _TYPES[kind] + str(size), (n,)) for kind, size, n in kinds])
        n_points = (
            int(header["points"][0]) if "points" in header else int(header["width"][0]) * int(header["height"][0])
        )
        sensor = [float(word) for word in header["viewpoint"][:3]] if "viewpoint" in header else None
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
        return _read_compressed(path, data[last.end() :], n_points, record.itemsize)._replace(sensor=sensor)
    return Contents(table[:, :3], normals=table[:, 3:] if len(fields) > 3 else None, sensor=sensor)


def _read_compressed(path: Path, body: bytes, n_points: int, point_size: int) -> Contents:
    packed, unpacked = struct.unpack_from("<II", body) if len(body) >= 8 else (0, 0)
    if packed > len(body) - 8 or unpacked != n_points * point_size or unpacked > _LZF_BEST_RATIO * packed:
        raise SurfaceError(f"the file is truncated or damaged: its header promises {n_points:,} points")
    open3d = require("open3d", extra="open3d", purpose="Reading compressed PCD")
    with reading("PCD"), open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
        contents = contents_of(open3d.t.io.read_point_cloud(str(path), format="pcd"))
    if contents is None or len(contents.vertices) != n_points:
        raise SurfaceError("the file is damaged: its points do not decompress")
    return contents
