"""The experiments' CSV files: paper.csv has a row per run, and the others per epoch, noise level or digitisation."""

import csv
import io
import subprocess
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from surffeat._files import PathLike, replacing

_TEXT_COLUMNS = ("task", "network", "features", "digitization", "preset", "device", "commit")
_KEY = ("task", "network", "features", "seed")


def read_rows(path: PathLike) -> list[dict[str, Any]]:
    """The rows of one of the files, with numbers as numbers and empty cells as None. Empty without the file."""
    if not Path(path).exists():
        return []
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return [{name: _parsed(name, text) for name, text in row.items()} for row in csv.DictReader(file)]


def key_of(row: dict[str, Any]) -> tuple[Any, ...]:
    """What tells one run from another."""
    return tuple(row[name] for name in _KEY)


def record(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    """Put one run's rows in the file, in place of any that it had."""
    if rows:
        kept = [row for row in read_rows(path) if key_of(row) != key_of(rows[0])]
        writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows({name: _rounded(v) for name, v in row.items()} for row in sorted([*kept, *rows], key=key_of))
        with replacing(path) as file:
            file.write(text.getvalue().encode())


def code_version() -> str:
    """The commit that surffeat runs from or, outside its repository, its version."""
    package = Path(__file__).parents[2]
    if not (package.parents[1] / ".git").exists():
        return version("surffeat")
    command = ["git", "-C", str(package), "describe", "--always", "--dirty", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def device_name(device: str) -> str:
    """A GPU's model, or else the device as torch names it."""
    return torch.cuda.get_device_name(device) if device.startswith("cuda") else device


def _parsed(name: str, text: str) -> Any:
    if name in _TEXT_COLUMNS or not text:
        return text or None
    return int(text) if text.isdigit() else float(text)


def _rounded(value: Any) -> Any:
    return round(value, 3) if isinstance(value, float) else value
