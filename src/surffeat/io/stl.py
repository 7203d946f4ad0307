"""STL, as text or binary."""

import re
from pathlib import Path

import numpy as np

from surffeat._jit import kernel
from surffeat._types import Floats, Ints
from surffeat.errors import SurfaceError
from surffeat.io._text import Lines, keyword, text_start
from surffeat.surface.objects import Parts
from surffeat.surface.validation import check_size

_HEADER_BYTES, _FACE_BYTES = 84, 50
_MIXER, _32 = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


def read(path: Path) -> Parts:
    """Give one vertex per distinct position, in order of first appearance."""
    corners = _corners(path.read_bytes())
    corners += 0.0  # turns -0.0 into 0.0, so that equal positions have equal bits
    numbers = np.empty(len(corners), np.int32)
    for n_slots in (len(corners) // 2, 2 * len(corners)):  # the first is enough unless few faces touch
        words, table = corners.view(np.uint32), np.zeros(1 << n_slots.bit_length(), np.int32)
        firsts = np.empty((len(table) * 2 // 3, words.shape[1]), np.uint32)
        if (n_vertices := _number_rows(words, table, firsts, numbers)) >= 0:
            break
    return Parts(firsts[:n_vertices].view(corners.dtype), numbers.reshape(-1, 3))


def _corners(data: bytes) -> Floats:
    n_faces = int.from_bytes(data[80:_HEADER_BYTES], "little")
    spare = len(data) - _HEADER_BYTES - n_faces * _FACE_BYTES
    if spare:  # a binary header may start with "solid" too, so the size decides first
        start = text_start(data)
        if re.match(rb"\s*(solid|facet)", data[start:1000], re.IGNORECASE) and b"\0" not in data[80:1000]:
            return _text_corners(Lines(data, start))
    if len(data) < _HEADER_BYTES or b"\0" not in data[:1000]:
        raise SurfaceError('the file is truncated or not STL: it has neither "solid" on line 1 nor a binary header')
    if not 0 <= spare < _FACE_BYTES:
        raise SurfaceError(
            f"the file is {'truncated' if spare < 0 else 'damaged'}: its header promises {n_faces:,} faces, "
            f"and it holds {(len(data) - _HEADER_BYTES) // _FACE_BYTES:,}"
        )
    check_size(n_faces=n_faces)
    records = np.frombuffer(data, "V12,V36,V2", n_faces, _HEADER_BYTES)
    return records["f1"].copy().view("<f4").reshape(-1, 3)


def _text_corners(lines: Lines) -> Floats:
    if lines.keywords[-1] != keyword("endsolid"):
        raise lines.error(len(lines) - 1, 'the file is truncated: it does not end with "endsolid"')
    facet_rows, vertex_rows = (np.flatnonzero(lines.keywords == keyword(word)) for word in ("facet", "vertex"))
    firsts = np.searchsorted(vertex_rows, facet_rows)
    sizes = np.diff(firsts, append=len(vertex_rows))
    if (sizes != 3).any():
        facet = (sizes != 3).argmax()
        raise lines.error(facet_rows[facet], f"a facet needs three lines that start with vertex, not {sizes[facet]}")
    if len(vertex_rows) != 3 * len(facet_rows):
        raise lines.error(vertex_rows[0], "this vertex is in no facet")
    lines.refuse(lines.counts[vertex_rows] > 3, vertex_rows, "a vertex has more than three coordinates")
    check_size(n_faces=len(facet_rows))
    return lines.triples(vertex_rows, "a vertex")


@kernel
def _number_rows(rows: Ints, table: Ints, firsts: Ints, out: Ints) -> int:
    """Number the distinct rows and copy them to `firsts`. Return their count, or -1 if they do not fit."""
    count, width, mask = 0, rows.shape[1], len(table) - 1
    for row in range(len(rows)):
        mixed = _MIXER
        for word in range(width):
            mixed = (mixed ^ rows[row, word]) * _MIXER
            mixed ^= mixed >> _32
        slot = np.int64(mixed) & mask
        while table[slot]:
            n_equal = 0
            for word in range(width):
                n_equal += firsts[table[slot] - 1, word] == rows[row, word]
            if n_equal == width:
                break
            slot = (slot + 1) & mask
        if not table[slot]:
            if count == len(firsts):
                return -1
            for word in range(width):
                firsts[count, word] = rows[row, word]
            count += 1
            table[slot] = count
        out[row] = table[slot] - 1
    return count
