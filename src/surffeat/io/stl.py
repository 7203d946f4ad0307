"""STL, as text or binary."""

import re
from pathlib import Path

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.lanes import peek, prefetch
from surffeat._kernels.vectors import set_row, triple
from surffeat._types import Floats, Ints
from surffeat.errors import SurfaceError
from surffeat.io._text import Lines, keyword, text_start
from surffeat.surface.objects import Contents
from surffeat.surface.validation import check_size

_HEADER_BYTES, _FACE = 84, np.dtype("V12,V36,V2")  # a normal, three corners and two spare bytes
_BATCH = 64
_MIXER, _32 = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


def read(data: bytes, _folder: Path) -> Contents:
    """Give one vertex per distinct position, in order of first appearance."""
    corners = _corners(data)
    corners += 0.0  # turns -0.0 into 0.0, so that equal positions have equal bits
    numbers = np.empty(len(corners), np.uint32)
    for n_slots in (len(corners) // 2, 2 * len(corners)):  # a closed mesh fits the smaller table
        words, table = corners.view(f"u{corners.itemsize}"), np.zeros(1 << n_slots.bit_length(), np.int32)
        firsts = np.empty((len(table) * 2 // 3, 3), words.dtype)
        if (n_vertices := _number_rows(words, table, firsts, numbers)) >= 0:
            break
    return Contents(firsts[:n_vertices].view(corners.dtype), numbers.reshape(-1, 3))


def _corners(data: bytes) -> Floats:
    head, size = data[:1000], len(data)
    n_faces = int.from_bytes(head[80:_HEADER_BYTES], "little")
    spare = size - _HEADER_BYTES - n_faces * _FACE.itemsize
    if spare:  # a binary header may start with "solid" too, so the size decides first
        start = text_start(head)
        if re.match(rb"\s*(solid|facet)", head[start:], re.IGNORECASE) and b"\0" not in head[80:]:
            return _text_corners(Lines(data, start))
    if size < _HEADER_BYTES or b"\0" not in head:
        raise SurfaceError('the file is truncated or not STL: it has neither "solid" on line 1 nor a binary header')
    if not 0 <= spare < _FACE.itemsize:
        raise SurfaceError(
            f"the file is {'truncated' if spare < 0 else 'damaged'}: its header promises {n_faces:,} faces, "
            f"and it holds {(size - _HEADER_BYTES) // _FACE.itemsize:,}"
        )
    check_size(n_faces=n_faces)
    records = np.frombuffer(data, _FACE, n_faces, offset=_HEADER_BYTES)
    return records["f1"].copy().view("<f4").reshape(-1, 3)


def _text_corners(lines: Lines) -> Floats:
    if lines.keywords[-1] != keyword("endsolid"):
        raise lines.error(len(lines) - 1, 'the file is truncated: it does not end with "endsolid"')
    facet_rows, vertex_rows = ((lines.keywords == keyword(word)).nonzero()[0] for word in ("facet", "vertex"))
    firsts = vertex_rows.searchsorted(np.concatenate([facet_rows, [len(lines)]]))
    if np.count_nonzero((sizes := firsts[1:] - firsts[:-1]) != 3):
        facet = (sizes != 3).argmax()
        raise lines.error(facet_rows[facet], f"a facet needs three lines that start with vertex, not {sizes[facet]}")
    if len(vertex_rows) != 3 * len(facet_rows):
        raise lines.error(vertex_rows[0], "this vertex is in no facet")
    lines.refuse(lines.counts[vertex_rows] > 3, vertex_rows, "a vertex has more than three coordinates")
    check_size(n_faces=len(facet_rows))
    return lines.triples(vertex_rows, "a vertex")


@step
def _fetch_slots(rows: Ints, start: int, stop: int, table: Ints, firsts: Ints, out: Ints) -> None:
    """Write each row's hash slot to `out`, and prefetch the slots and their vertices, so that cache misses overlap."""
    for row in range(np.uint32(start), np.uint32(stop)):
        mixed = _MIXER
        for word in triple(rows, row):
            mixed = (mixed ^ word) * _MIXER
            mixed ^= mixed >> _32
        out[row] = np.int64(mixed) & len(table) - 1
        prefetch(table, out[row])
    for row in range(np.uint32(start), np.uint32(stop)):
        prefetch(firsts, peek(table, out[row]) - 1)


@kernel
def _number_rows(rows: Ints, table: Ints, firsts: Ints, out: Ints) -> int:
    """Number the distinct rows and copy them to `firsts`. Return their count, or -1 if they do not fit."""
    count = 0
    for row in range(len(rows)):
        if row % _BATCH == 0:
            _fetch_slots(rows, row, min(row + _BATCH, len(rows)), table, firsts, out)
        slot, words = np.int64(out[row]), triple(rows, row)
        while table[slot]:
            known = triple(firsts, table[slot] - 1)
            if not (known[0] ^ words[0]) | (known[1] ^ words[1]) | (known[2] ^ words[2]):
                break
            slot = (slot + 1) & len(table) - 1
        if not table[slot]:
            if count == len(firsts):
                return -1
            set_row(firsts, count, words)
            count += 1
            table[slot] = count
        out[row] = table[slot] - 1
    return count
