"""3MF, through trimesh."""

from io import BytesIO
from pathlib import Path

import trimesh

from surffeat._extras import require
from surffeat.io._library import reading
from surffeat.surface.objects import Contents, scene_contents


def read(data: bytes, _folder: Path) -> Contents:
    """Read every object that the build places, with its transform applied, in the file's own unit."""
    for module in ("lxml", "networkx"):
        require(module, extra="3mf", purpose="Reading 3MF")
    with reading("3MF"):
        return scene_contents(trimesh.load_scene(BytesIO(data), "3mf", process=False))
