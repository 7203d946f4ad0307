"""XYZ: a table with one point on each line."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from surffeat._types import Floats
from surffeat.errors import SurfaceError
from surffeat.io._text import not_a_number, plain_nans, text_start
from surffeat.surface.objects import Contents

_NUMBER = re.compile(r"[-+]?((\d++\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE | re.ASCII)
_ERROR_CELL = re.compile(r"#(?:N/[AD]|NV|[A-Z/0]+[!?])(?![^\s,;])")  # a spreadsheet's #N/A or #DIV/0!
_COMMENT = re.compile(rf"(?<!\d\.)(?!{_ERROR_CELL.pattern})#")  # a # that is in neither 1.#INF nor such a cell
_NORMAL_NAMES = (("nx", "ny", "nz"), ("normalx", "normaly", "normalz"))


def read(data: bytes, _folder: Path) -> Contents:
    """Read the columns that a header names, or else the first three, and unit normals if there are any."""
    lines = plain_nans(data[text_start(data) :]).decode(errors="replace").splitlines()
    first = next((index for index, line in enumerate(lines) if _is_point(line)), None)
    if first is None:
        raise SurfaceError("no line holds a point: each should have the numbers x, y and z")
    sample = _content(lines[first])
    separator = next((mark for mark in ";," if mark in sample), None)
    if separator == "," and re.search(r"\d,\d+\s+[-+\d]", sample):  # 1,5 2,5 3,5
        separator = None
    width = len(sample.split(separator))
    names = _column_names(lines[:first], separator, width)
    if not names:
        table = _table(lines, first, separator, width, list(range(width)))
        if width < 3:
            raise SurfaceError(f"line {first + 1}: a point needs three coordinates")
        contents = Contents(table[:, :3], normals=_unit_normals(table))
    else:
        normal_names = next((trio for trio in _NORMAL_NAMES if set(trio) <= set(names)), ())
        table = _table(lines, first, separator, width, [names.index(name) for name in (*"xyz", *normal_names)])
        contents = Contents(table[:, :3], normals=table[:, 3:] if normal_names else None)
    if first and re.fullmatch("[0-9]{1,18}", count := lines[first - 1].strip()) and int(count) != len(table):
        raise SurfaceError(f"line {first} promises {int(count):,} points, and the file has {len(table):,}")
    return contents


def _content(line: str) -> str:
    """The line without its comment, its quotes and the empty cells that spreadsheets leave at the end."""
    line = line.replace('"', "")
    if "#" in line:
        line = _COMMENT.split(line, maxsplit=1)[0]
    line = line.strip().rstrip(",; \t\x1a")
    return "" if line.startswith("//") else line


def _is_point(line: str) -> bool:
    """Whether a line is data, if perhaps damaged, and not a title or a header."""
    words = re.findall(r"[^\s,;]+", _content(line))
    n_numeric = sum(bool(_NUMBER.match(word.lstrip("'\N{MINUS SIGN}")) or _ERROR_CELL.match(word)) for word in words)
    return n_numeric >= 3 or n_numeric > max(len(words) / 2, 1)


def _column_names(header: list[str], separator: str | None, width: int) -> list[str]:
    for number, line in reversed(list(enumerate(header, 1))):
        line = re.sub(r"\([^()]*\)|\[[^\[\]]*\]", "", line.lower().strip().lstrip("#/"))  # units
        cells = _content(line).split(separator if separator and separator in line else None)
        names = [re.sub("[^a-z]", "", cell) for cell in cells]
        if {"x", "y", "z"} <= set(names):
            if len(names) == width or (names[:3] == ["x", "y", "z"] and len(names) > width >= 3):
                return names[:width]
            if not header[number - 1].lstrip().startswith("#") and (names[0] == "x" or separator):
                raise SurfaceError(
                    f"line {number} names {len(names)} columns, and the first point has {width}: "
                    "look for a decimal comma or a missing value"
                )
    return []


def _table(lines: list[str], first: int, separator: str | None, width: int, columns: list[int]) -> Floats:
    number, line = 0, ""

    def rows() -> Iterator[str]:
        nonlocal number, line
        gap = 0
        for number in range(first + 1, len(lines) + 1):
            if not (line := _content(lines[number - 1])):
                gap = number if re.fullmatch(r'[\s"]*[,;][\s",;]*', lines[number - 1]) else gap
            elif gap:  # a spacer, or a NaN point as pandas writes it: a wrong guess would shift every later row
                raise SurfaceError(f"line {gap} has only empty cells: delete it, or write nan to keep its row")
            else:
                if (n_values := len(line.split(separator))) != width:
                    raise SurfaceError(f"line {number} has {n_values} values, and line {first + 1} has {width}")
                yield line

    try:
        return np.loadtxt(rows(), delimiter=separator, comments=None, usecols=columns, ndmin=2)
    except SurfaceError:
        raise
    except ValueError:
        words = [line.split(separator)[column].strip() for column in columns]
        word = next((word for word in words if not _NUMBER.fullmatch(word)), line)
        raise SurfaceError(f"line {number}: {not_a_number(word)}") from None


def _unit_normals(table: Floats) -> Floats | None:
    """Unnamed columns may be colours, so only unit vectors after the position, or last, count as normals."""
    for candidate in (table[:, 3:6], table[:, -3:]) if table.shape[1] >= 6 else ():
        lengths = np.linalg.norm(candidate, axis=1)
        given = lengths[lengths > 0]
        if len(given) and (abs(given - 1) < 0.01).all():
            return candidate
    return None
