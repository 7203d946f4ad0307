"""GIFTI, through nibabel."""

import re
from io import BytesIO
from pathlib import Path

from surffeat._extras import require
from surffeat.errors import SurfaceError
from surffeat.io._library import reading
from surffeat.surface.objects import Contents, gifti_contents
from surffeat.surface.validation import check_size

_BEST_COMPRESSION = 1032  # of zlib


def read(data: bytes, folder: Path) -> Contents:
    """Read the point set and its triangles, in the coordinates that they are stored in."""
    gifti = require("nibabel.gifti", extra="nibabel", purpose="Reading GIFTI")
    _check_counts(data)
    # nibabel warns if this count is wrong, and a warning cannot be silenced for one thread alone.
    stream = BytesIO(re.sub(rb'\sNumberOfDataArrays="\d*"', b"", data, count=1))
    stream.name = str(folder / "surface.gii")  # nibabel looks for external data beside it
    with reading("GIFTI"):
        image = gifti.GiftiImage.from_file_map(gifti.GiftiImage.make_file_map({"image": stream}), mmap=False)
        return gifti_contents(image)


def _check_counts(data: bytes) -> None:
    count = max(map(int, re.findall(rb'\sDim\d="(\d{1,99})"', data)), default=0)
    if count > _BEST_COMPRESSION * len(data) and b"ExternalFileBinary" not in data:
        raise SurfaceError(f"the file is truncated: an array promises {count:,} rows")
    check_size(n_faces=count)
