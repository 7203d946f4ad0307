"""The JSON and the arrays of a glTF 2.0 file, as text or GLB."""

import base64
import json
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np

from surffeat.errors import SurfaceError

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}
_JSON_START = 20  # after GLB's magic, version and size, and its first chunk's size and type


def _number(text: str) -> float:
    """glTF lets an index or a count be written as 1.0."""
    return int(value) if (value := float(text)).is_integer() and abs(value) < 2**53 else value


class GltfFile:
    """`header` is the JSON. Buffers in other files are read from `folder`, when they are first needed."""

    def __init__(self, data: bytes, folder: Path) -> None:
        self._folder, self._own_buffer = folder, memoryview(b"")
        self._buffers: dict[int, memoryview] = {}
        if data.startswith(b"glTF"):
            _, version, size, json_size = struct.unpack_from("<4sIII", data)
            if version != 2:
                raise SurfaceError(f"this is glTF {version}: export it as glTF 2.0")
            if size > len(data):
                raise SurfaceError(
                    f"the file is truncated: its header promises {size:,} bytes, and it has {len(data):,}"
                )
            self._own_buffer = memoryview(data)[_JSON_START + json_size + 8 :]
            data = data[_JSON_START : _JSON_START + json_size]
        self.header: dict[str, Any] = json.loads(data, parse_float=_number)
        if packed := [name for name in self.header.get("extensionsRequired", ()) if "compression" in name]:
            raise SurfaceError(f"the meshes are compressed with {packed[0]}: export them without compression")

    def item(self, table: str, index: int) -> Any:
        """An entry of one of the header's lists."""
        if not 0 <= index < len(self.header.get(table, ())):
            raise SurfaceError(f"the file is damaged: its {table} have no entry {index}")
        return self.header[table][index]

    def array(self, index: int, n_zeros: int = 0) -> np.ndarray:
        """An accessor's (count, width) values. It may start from zeros only if its count is `n_zeros`."""
        accessor = self.item("accessors", index)
        dtype, count, width = (
            np.dtype(_COMPONENTS[accessor["componentType"]]),
            accessor["count"],
            _WIDTHS[accessor["type"]],
        )
        if "bufferView" in accessor:
            values = self._view(accessor, dtype, count, width, index)
        elif count == n_zeros:
            values = np.zeros((count, width), dtype)
        else:
            raise SurfaceError(f"accessor {index} has no data")
        if sparse := accessor.get("sparse"):
            rows = self._view(
                sparse["indices"], _COMPONENTS[sparse["indices"]["componentType"]], sparse["count"], 1, index
            )
            values = values.copy()
            values[rows[:, 0]] = self._view(sparse["values"], dtype, sparse["count"], width, index)
        return np.maximum(values / np.iinfo(dtype).max, -1) if accessor.get("normalized") else values

    def _view(self, place: dict[str, Any], dtype: Any, count: int, width: int, index: int) -> np.ndarray:
        view, size = self.item("bufferViews", place["bufferView"]), np.dtype(dtype).itemsize
        if view["buffer"] not in self._buffers:
            self._buffers[view["buffer"]] = self._read_buffer(view["buffer"])
        data = self._buffers[view["buffer"]][view.get("byteOffset", 0) :][: view["byteLength"]]
        start, stride = place.get("byteOffset", 0), max(view.get("byteStride", 0), width * size)
        if start + (count - 1) * stride + width * size > len(data):
            raise SurfaceError(f"the file is truncated: accessor {index} promises {count:,} items")
        return np.ndarray((count, width), dtype, data, start, (stride, size))

    def _read_buffer(self, index: int) -> memoryview:
        uri = self.item("buffers", index).get("uri")
        if uri is None:
            return self._own_buffer
        if uri.startswith("data:"):
            return memoryview(base64.b64decode(uri.partition(",")[2]))
        name = Path(unquote(uri))
        if urlsplit(uri).scheme or name.anchor or ".." in name.parts:
            raise SurfaceError(f"buffer {index} is {uri[:200]!r}, and only files in this file's folder are read")
        if not (self._folder / name).is_file():
            raise SurfaceError(f"its data is in {self._folder / name}, which is missing")
        return memoryview((self._folder / name).read_bytes())
