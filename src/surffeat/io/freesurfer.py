"""FreeSurfer's triangle files, such as lh.pial, through nibabel."""

import struct
from pathlib import Path

from surffeat._extras import require
from surffeat.errors import SurfaceError
from surffeat.io._library import reading
from surffeat.surface.objects import Contents
from surffeat.surface.validation import check_size

FREESURFER_MAGIC = b"\xff\xff\xfe"


def read(path: Path) -> Contents:
    """Read the surface in FreeSurfer's own surface coordinates."""
    freesurfer = require("nibabel.freesurfer", extra="nibabel", purpose="Reading FreeSurfer surfaces")
    with path.open("rb") as file, reading("a FreeSurfer surface"):
        if file.read(3) != FREESURFER_MAGIC:
            raise SurfaceError("the file does not start as a FreeSurfer triangle file does")
        file.readline()  # who made it, then a blank line
        file.readline()
        n_vertices, n_faces = struct.unpack(">II", file.read(8))
        check_size(n_vertices, n_faces)
        if 12 * (n_vertices + n_faces) > path.stat().st_size - file.tell():
            raise SurfaceError(
                f"the file is truncated: its header promises {n_vertices:,} vertices and {n_faces:,} faces"
            )
        return Contents(*freesurfer.read_geometry(path))
