"""The scanner under the text formats: each line is an optional keyword, then numbers."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.lanes import peek
from surffeat._kernels.threads import in_chunks
from surffeat._types import Bools, Floats, Ints
from surffeat.errors import SurfaceError
from surffeat.io._numbers import read_number

_CHUNK_BYTES = 2**19
_UNCONTINUED_LINE_END = re.compile(rb"[^\\\s][ \t]*[\r\n]")
_LF, _CR, _HASH, _SLASH, _BACKSLASH, _MINUS, _ZERO, _NINE, _A, _Z = b"\n\r#/\\-09az"
_BLANKS = b" \t\f\x1a"  # the last marks the end of a DOS file
_IS_BLANK, _ENDS_LINE, _ENDS_WORD = (
    np.array([byte in members for byte in range(256)]) for members in (_BLANKS, b"\r\n", _BLANKS + b"\r\n#\\")
)
_LOWER_CASE = 32
_WINDOWS_NAN = re.compile(rb"nan\(s?(?:ind|nan)\)|1\.#(?:IND|[QS]NAN)0*")


def keyword(word: str) -> int:
    """The code that `Lines.keywords` has for `word`, made of its first four letters."""
    return int.from_bytes(word.encode()[:4])


_OBJ_FACE = keyword("f")


def text_start(data: bytes) -> int:
    """Where the text begins, after any byte-order mark."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SurfaceError("the text is in UTF-16: save it as UTF-8 or ASCII")
    return 3 if data.startswith(codecs.BOM_UTF8) else 0


def plain_nans(text: bytes) -> bytes:
    """Respell the NaNs of Windows programs, such as -nan(ind) and 1.#QNAN, and keep the text's length."""
    if (b"(" in text and b"nan(" in text) or (b"#" in text and b"1.#" in text):  # one byte is far quicker to rule out
        return _WINDOWS_NAN.sub(lambda match: b"nan".ljust(len(match[0])), text)
    return text


def not_a_number(word: str) -> str:
    """Say what is wrong with a word that stands where a number should."""
    if re.fullmatch(r"[-+]?[\d.]*,\d+([eE][-+]?\d+)?", word):
        return f"{word!r} has a decimal comma or a thousands separator: write numbers like 1234.5"
    return f"{word[:40]!r} is not a number"


class Lines:
    """The lines of `data[start:]` that are neither blank nor comments. A row is an index into these lines.

    Attributes:
        keywords: each line's `keyword`, in any letter case, or 0 if it does not start with a letter.
        counts: how many numbers follow, or -1 if something else does.
        starts: where each line's numbers begin in `values`.
        values: all the numbers.
    """

    def __init__(self, data: bytes, start: int) -> None:
        self._data, self._cuts = data, [start]
        while cut := _UNCONTINUED_LINE_END.search(data, self._cuts[-1] + _CHUNK_BYTES):
            self._cuts.append(cut.end())
        self._cuts.append(len(data))
        chunks: list[tuple[np.ndarray, np.ndarray]] = [(np.empty(0), np.empty(0))] * (len(self._cuts) - 1)
        in_chunks(self._scan_chunk, len(chunks), 1, chunks)
        self._first_rows = [0, *accumulate(lines.shape[1] for _, lines in chunks)]
        joined = chunks[0] if len(chunks) == 1 else map(np.hstack, zip(*chunks, strict=True))
        self.values, (self.keywords, self.counts, self._places) = joined
        sizes = np.maximum(self.counts, 0, dtype=np.int64)
        self.starts = sizes.cumsum() - sizes

    def _scan_chunk(self, index: int, _: int, chunks: list[tuple[np.ndarray, np.ndarray]]) -> None:
        chunk = plain_nans(self._data[self._cuts[index] : self._cuts[index + 1]])
        text = np.frombuffer(chunk + b"\n\n", np.uint8)
        values, lines = np.empty(len(text) // 2), np.empty((3, len(text) // 2), np.int32)
        n_values, n_lines = _scan(text, values, lines)
        chunks[index] = values[:n_values].copy(), lines[:, :n_lines].copy()

    def __len__(self) -> int:
        return len(self.counts)

    def _place(self, row: int) -> int:
        return self._cuts[bisect_right(self._first_rows, row) - 1] + int(self._places[row])

    def error(self, row: int, problem: str) -> SurfaceError:
        """An error that names the row's line in the file."""
        before = self._data[: self._place(row)]
        number = 1 + before.count(b"\n") + before.count(b"\r") - before.count(b"\r\n")
        return SurfaceError(f"line {number}: {problem}")

    def word_error(self, row: int) -> SurfaceError:
        """The error for a row that has a word among, or before, its numbers."""
        place = self._place(row)
        word = re.split(rb"[ \t\r\n]", self._data[place : place + 200])[0]
        return self.error(row, not_a_number(word.decode(errors="replace")))

    def refuse(self, flagged: Bools, rows: Ints, problem: str) -> None:
        """Raise an error for the first flagged one of `rows`."""
        if np.count_nonzero(flagged):
            row = rows[flagged.argmax()]
            raise self.word_error(row) if self.counts[row] < 0 else self.error(row, problem)

    def rewrap(self, tables: Sequence[tuple[int, Sequence[bool]]]) -> None:
        """Make each record a row, if the line breaks fall elsewhere and the numbers fit the records exactly.

        Each table is a number of records, and for each of a record's items whether it is a list led by its length.
        """
        n_rows = sum(n_records for n_records, _ in tables)
        if n_rows == len(self) or not 0 < n_rows <= len(self.values) or self.keywords.any() or self.counts.min() < 0:
            return
        starts, first = np.zeros(n_rows + 1, np.int64), 0
        for n_records, is_list in tables:
            if not _find_starts(self.values, np.array(is_list), starts[first : first + n_records + 1]):
                return
            first += n_records
        if starts[-1] == len(self.values):
            old_rows = np.searchsorted(self.starts, starts[:-1], "right") - 1
            self._first_rows = np.searchsorted(old_rows, self._first_rows).tolist()
            self.keywords, self._places = self.keywords[old_rows], self._places[old_rows]
            self.starts, self.counts = starts[:-1], np.diff(starts)

    def require_numbers(self, n_lines: int) -> None:
        """Refuse anything but the `n_lines` lines of numbers that a header promised."""
        whole = len(self) if len(self) >= n_lines else -1  # a short file may be cut inside its last number
        if (wordy := (self.counts[:whole] < 0) | (self.keywords[:whole] != 0)).any():
            raise self.word_error(int(wordy.argmax()))
        if len(self) < n_lines:
            raise SurfaceError(
                f"the file is truncated: its header promises {n_lines:,} lines of data, and it has {len(self):,}"
            )
        if len(self) > n_lines:
            raise self.error(n_lines, f"the data goes on after the {n_lines:,} lines that the header promises")

    def triples(self, rows: Ints, noun: str, skip: int = 0) -> Floats:
        """The first three numbers of each row, after `skip` others."""
        self.refuse(self.counts[rows] < skip + 3, rows, f"{noun} needs three coordinates")
        return windows(self.values[skip:], 3)[self.starts[rows]]


def windows(values: np.ndarray, width: int) -> np.ndarray:
    """A view whose row i is `values[i : i + width]`."""
    return np.ndarray((max(len(values) - width + 1, 0), width), values.dtype, values, strides=values.strides * 2)


def runs(values: np.ndarray, starts: Ints, counts: Ints, stride: int = 1) -> np.ndarray:
    """Join the runs of `counts[i]` values from `starts[i]` on."""
    if stride == 1 and len(counts) and (counts == counts[0]).all():
        return windows(values, counts[0])[starts].ravel()
    return values[np.repeat(starts - stride * (counts.cumsum() - counts), counts) + stride * np.arange(counts.sum())]


@kernel
def _find_starts(values: Floats, is_list: Bools, starts: Ints) -> bool:
    """Fill `starts` after its first entry. Return False if the records run past the end of `values`."""
    at = starts[0]
    for record in range(1, len(starts)):
        for item in range(len(is_list)):
            if at >= len(values) or (is_list[item] and not 0 <= values[at] < len(values) - at):
                return False
            at += 1 + (int(values[at]) if is_list[item] else 0)
        starts[record] = at
    return True


@kernel
def _scan(text: Ints, values: Floats, lines: Ints) -> tuple[int, int]:
    """Fill `values`, and `lines` with each line's keyword, count and offset for errors. Return the two lengths."""
    at = n_values = n_lines = len(text) * 0  # a literal 0 would compile the steps a second time
    while at < len(text) - 1:
        if _IS_BLANK[text[at]] or _ENDS_LINE[text[at]]:
            at += 1
            continue
        place, word, count = at, 0, 0
        while count >= 0 and not _ENDS_LINE[text[at]] and text[at] != _HASH:
            value, end = read_number(text, at)
            if word == _OBJ_FACE and end > at and text[end] == _SLASH:  # texture and normal indices
                while _ZERO <= text[end] <= _NINE or text[end] == _SLASH or text[end] == _MINUS:
                    end += 1
            if end > at and _ENDS_WORD[text[end]]:
                values[n_values + count] = value
                at, count = end, count + 1
            elif at == place and _A <= text[at] | _LOWER_CASE <= _Z:
                while _A <= text[at] | _LOWER_CASE <= _Z:
                    if at < place + 4:
                        word = word << 8 | text[at] | _LOWER_CASE
                    at += 1
            elif text[at] == _BACKSLASH:
                end = at + 1
                while _IS_BLANK[text[end]]:
                    end += 1
                if _ENDS_LINE[text[end]]:
                    at = end + 1 + (text[end] == _CR and text[end + 1] == _LF)
                else:
                    place, count = at, -1
            else:
                place, count = at, -1
            while _IS_BLANK[text[at]]:
                at += 1
        if word or count:
            lines[0, n_lines], lines[1, n_lines], lines[2, n_lines] = word, count, place
            n_lines += 1
            n_values += count if count > 0 else 0
        while not _ENDS_LINE[peek(text, at)]:
            at += 1
    return n_values, n_lines
