"""Geomview's Object File Format, as text."""

import re
from pathlib import Path

import numpy as np

from surffeat.errors import SurfaceError
from surffeat.io._text import Lines, runs, text_start
from surffeat.surface.objects import Cells, Contents
from surffeat.surface.validation import check_size

_GAP = rb"(?:\s|#[^\r\n]*+)*+"
# The keyword is optional, and ModelNet's files have nothing between it and the counts.
_HEADER = re.compile(
    rb"%b(?:((?:ST)?C?N?C?)OFF%b)?(\d{1,18})[ \t]+(\d{1,18})(?:[ \t]+\d+)?[ \t]*(?=[#\r\n]|\Z)" % (_GAP, _GAP),
    re.IGNORECASE,
)


def read(data: bytes, _folder: Path) -> Contents:
    """Read the vertices and faces. Colours may follow either, if each has a line of its own."""
    header = _HEADER.match(data, text_start(data))
    if not header:
        raise SurfaceError(
            "the header must be OFF and then the vertex, face and edge counts (binary, 4OFF and nOFF files are not "
            f"supported), but the file starts with {data[:40].decode(errors='replace')!r}"
        )
    n_vertices, n_faces = int(header[2]), int(header[3])
    check_size(n_vertices, n_faces)
    lines = Lines(data, header.end())
    if not header[1]:
        lines.rewrap([(n_vertices, [False] * 3), (n_faces, [True])])
    lines.require_numbers(n_vertices + n_faces)
    vertex_rows, face_rows = np.arange(n_vertices), np.arange(n_vertices, len(lines))
    vertices = lines.triples(vertex_rows, "a vertex")
    if not n_faces:
        has_normals = b"N" in (header[1] or b"").upper()
        return Contents(vertices, normals=lines.triples(vertex_rows, "a normal", skip=3) if has_normals else None)

    starts = lines.starts[n_vertices:]
    sizes = lines.values[starts]
    fits = (sizes >= 0) & (sizes < lines.counts[n_vertices:]) & (sizes == np.floor(sizes))
    lines.refuse(~fits, face_rows, "a face must give its number of corners and then that many indices")
    counts = sizes.astype(np.int64)
    return Contents(vertices, polygons=Cells(counts, runs(lines.values, starts + 1, counts)))
