"""Finding the surfaces in a folder."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from surffeat._files import PathLike
from surffeat.io import is_surface_file


def surface_files(folder: PathLike) -> list[Path]:
    """The meshes and clouds at any depth under `folder`, sorted, apart from hidden ones."""
    return sort_out(folder)[0]


def sort_out(folder: PathLike) -> tuple[list[Path], list[Path]]:
    """The `surface_files` under `folder`, and the other files that are not hidden."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise FileNotFoundError(f"there is no folder {folder}")
    surfaces: list[Path] = []
    others: list[Path] = []
    for path in _walk(folder, (folder.resolve(),)):
        (surfaces if is_surface_file(path) else others).append(path)
    if not surfaces:
        tally = f"; {passed_over(others)}" if others else ""
        raise FileNotFoundError(f"there are no meshes or point clouds under {folder}{tally}")
    return surfaces, others


def passed_over(paths: Iterable[Path]) -> str:
    """Count files by extension, as in "passed over 3 files: 2 .txt, 1 .shape.gii"."""
    counts = Counter(map(_extension, paths))
    listed = ", ".join(f"{count} {extension or 'without extension'}" for extension, count in counts.most_common())
    return f"passed over {counts.total()} file{'s' * (counts.total() != 1)}: {listed}"


def _extension(path: Path) -> str:
    """The last suffix, with the one before it where that says what the file holds: .tar.gz, .shape.gii."""
    suffix = path.suffix.lower()
    return _extension(Path(path.stem)) + suffix if suffix in (".gz", ".gii") else suffix


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            yield path
        elif (real := path.resolve()) not in above:  # linked folders count, unless they form a loop
            yield from _walk(path, (*above, real))
