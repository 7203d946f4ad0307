"""Finding the surfaces in a folder."""

from collections.abc import Iterator
from pathlib import Path

from surffeat._files import PathLike
from surffeat.io import is_surface_file


def surface_files(folder: PathLike) -> list[Path]:
    """The meshes and clouds at any depth under `folder`, sorted, apart from hidden ones."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise FileNotFoundError(f"there is no folder {folder}")
    if not (paths := list(_walk(folder, (folder.resolve(),)))):
        raise FileNotFoundError(f"there are no meshes or point clouds under {folder}")
    return paths


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            if is_surface_file(path):
                yield path
        elif (real := path.resolve()) not in above:  # linked folders count, unless they form a loop
            yield from _walk(path, (*above, real))
