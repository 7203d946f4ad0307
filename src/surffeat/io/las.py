"""LAS and LAZ, through laspy."""

from io import BytesIO
from pathlib import Path

import numpy as np

from surffeat._extras import require
from surffeat.errors import SurfaceError
from surffeat.io._library import reading
from surffeat.surface.objects import Contents
from surffeat.surface.validation import check_size

_POINTS_AT_ONCE = 2**20  # so that memory follows the data, and not what a LAZ header claims


def read(data: bytes, _folder: Path) -> Contents:
    """Read the scaled positions. Surveys look down on the ground, so it faces up."""
    laspy = require("laspy", extra="las", purpose="Reading LAS and LAZ")
    # The parallel backend's thread pool would hang in a forked process.
    with reading("LAS"), laspy.open(BytesIO(data), laz_backend=laspy.LazBackend.Lazrs, read_evlrs=False) as file:
        header = file.header
        check_size(n_vertices=header.point_count)
        if header.are_points_compressed:
            require("lazrs", extra="las", purpose="Reading LAZ")
        elif header.offset_to_point_data + header.point_count * header.point_format.size > len(data):
            raise SurfaceError(f"the file is truncated: its header promises {header.point_count:,} points")
        chunks = [np.column_stack([chunk.x, chunk.y, chunk.z]) for chunk in file.chunk_iterator(_POINTS_AT_ONCE)]
    return Contents(np.concatenate(chunks) if chunks else [], up=(0, 0, 1))
