"""Binary glTF, through trimesh."""

import json
import struct
from io import BytesIO
from pathlib import Path
from typing import Any

import trimesh

from surffeat.errors import SurfaceError
from surffeat.io._library import reading
from surffeat.surface.objects import Contents, scene_contents
from surffeat.surface.validation import check_size

_TRIANGLE_FAN = 6


def read(path: Path) -> Contents:
    """Read every mesh that the scene places, with its node's transform applied."""
    data = path.read_bytes()
    with reading("GLB"):
        magic, _, size, json_size = struct.unpack_from("<4sIII", data)
        if magic != b"glTF":
            raise SurfaceError('a GLB file must start with "glTF"')
        if size > len(data):
            raise SurfaceError(f"the file is truncated: its header promises {size:,} bytes, and it has {len(data):,}")
        _check_contents(json.loads(data[20 : 20 + json_size]), len(data))
        return scene_contents(trimesh.load_scene(BytesIO(data), "glb", process=False, skip_materials=True))


def _check_contents(header: dict[str, Any], n_bytes: int) -> None:
    """Refuse what trimesh would skip, or fill with zeros."""
    if packed := [name for name in header.get("extensionsRequired", ()) if "compression" in name]:
        raise SurfaceError(f"the meshes are compressed with {packed[0]}: export them without compression")
    accessors = header.get("accessors", [])
    for index, accessor in enumerate(accessors):
        if accessor["count"] > n_bytes:
            raise SurfaceError(f"accessor {index} promises {accessor['count']:,} items, more than the file can hold")
    for index, mesh in enumerate(header.get("meshes", ())):
        for primitive in mesh["primitives"]:
            positions = accessors[primitive["attributes"]["POSITION"]]
            check_size(n_vertices=positions["count"])
            if "sparse" in positions or "bufferView" not in positions or positions.get("normalized"):
                raise SurfaceError(f"mesh {index} has sparse or quantised positions: export them as plain floats")
            if "indices" in primitive and "bufferView" not in accessors[primitive["indices"]]:
                raise SurfaceError(f"mesh {index} has faces without data")
            if primitive.get("mode") == _TRIANGLE_FAN:
                raise SurfaceError(f"mesh {index} is a triangle fan: export it as triangles")
