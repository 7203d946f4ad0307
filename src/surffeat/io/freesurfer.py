"""FreeSurfer's triangle files, such as lh.pial."""

import re
import struct
from pathlib import Path

import numpy as np

from surffeat.errors import SurfaceError
from surffeat.surface.objects import Contents
from surffeat.surface.validation import check_size

FREESURFER_MAGIC = b"\xff\xff\xfe"
_HEADER = re.compile(
    FREESURFER_MAGIC + rb"[^\n]*+\n[^\n]*+\n(.{8})", re.DOTALL
)  # who made it, a blank line, two counts


def read(data: bytes, _folder: Path) -> Contents:
    """Read the surface in FreeSurfer's own surface coordinates."""
    if not (header := _HEADER.match(data)):
        raise SurfaceError("the file is truncated, or does not start as a FreeSurfer triangle file does")
    n_vertices, n_faces = struct.unpack(">II", header[1])
    check_size(n_vertices, n_faces)
    if 12 * (n_vertices + n_faces) > len(data) - header.end():
        raise SurfaceError(f"the file is truncated: its header promises {n_vertices:,} vertices and {n_faces:,} faces")
    vertices = np.ndarray((n_vertices, 3), ">f4", data, header.end())
    return Contents(vertices, np.ndarray((n_faces, 3), ">i4", data, header.end() + vertices.nbytes))
