"""Wavefront OBJ."""

from pathlib import Path

import numpy as np

from surffeat.io._text import Lines, keyword, runs, text_start
from surffeat.surface.objects import Cells, Contents


def read(data: bytes, _folder: Path) -> Contents:
    """Read the `v` and `f` statements, and a point cloud's `vn`."""
    lines = Lines(data, text_start(data))
    if not lines.keywords.all():
        raise lines.error(int(lines.keywords.argmin()), "an OBJ statement must start with a keyword, such as v or f")
    if (is_spline := lines.keywords == keyword("surf")).any():
        raise lines.error(int(is_spline.argmax()), "this is a free-form surface: export it as polygons")
    vertex_rows, face_rows = (np.flatnonzero(lines.keywords == keyword(word)) for word in "vf")
    vertices = lines.triples(vertex_rows, "a vertex")
    if not len(face_rows):
        normal_rows = np.flatnonzero(lines.keywords == keyword("vn"))
        has_normals = len(normal_rows) == len(vertex_rows)
        return Contents(vertices, normals=lines.triples(normal_rows, "a normal") if has_normals else None)

    counts = lines.counts[face_rows]
    lines.refuse(counts < 3, face_rows, "a face needs at least three corners")
    written = runs(lines.values, lines.starts[face_rows], counts)
    corners = written - 1
    if (is_relative := written < 0).any():  # these count back from the last vertex so far
        corners += is_relative * np.repeat(np.searchsorted(vertex_rows, face_rows) + 1, counts)
    valid = (corners >= 0) & (corners < len(vertices)) & (corners == np.floor(corners))
    if not valid.all():
        first = valid.argmin()
        raise lines.error(
            np.repeat(face_rows, counts)[first],
            f"a face has the index {written[first]:.12g}, and the vertices are numbered from 1 to {len(vertices)}",
        )
    return Contents(vertices, polygons=Cells(counts, corners.astype(np.int64)))
