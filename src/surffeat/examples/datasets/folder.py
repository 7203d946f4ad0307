"""A user's own folder: meshes with label files, or a subfolder for each class."""

from pathlib import Path

from surffeat.batch import surface_files
from surffeat.examples.datasets.label_files import SUFFIXES
from surffeat.examples.datasets.shapes import Shape, Split, cut

_TEST = {"test", "testing"}
_SPLIT_FOLDERS = _TEST | {"train", "training", "val", "valid", "validation"}


def folder(root: Path, seed: int) -> Split:
    """The shapes below a folder named test are the test set. Without one, a random fifth is."""
    paths = surface_files(root)
    found = {path: _label_file(root, path) for path in paths}
    if not any(found.values()):
        shapes = classified(root, paths)
    elif missing := [path for path in paths if not found[path]]:
        raise FileNotFoundError(f"{len(missing)} of {len(paths)} meshes have no label file, such as {missing[0]}")
    else:
        shapes = [Shape(path.relative_to(root).as_posix(), path, label_file=found[path]) for path in paths]
    test = {shape for shape in shapes if _TEST.intersection(shape.name.lower().split("/"))}
    if not test:
        return cut(shapes, 0.2, seed)
    return Split([shape for shape in shapes if shape not in test], [shape for shape in shapes if shape in test])


def classified(root: Path, paths: list[Path]) -> list[Shape]:
    """A shape's class is the first folder on its way from `root`, apart from those named for a split."""
    shapes = []
    for path in paths:
        relative = path.relative_to(root)
        folders = [name for name in relative.parent.parts if name.lower() not in _SPLIT_FOLDERS]
        if not folders:
            raise ValueError(f"{path} has no label: put it in a folder named for its class, or add {path.stem}.txt")
        shapes.append(Shape(relative.as_posix(), path, category=folders[0]))
    if len({shape.category for shape in shapes}) < 2:
        raise ValueError(f"{root} has one class, {shapes[0].category!r}: it needs a subfolder for each, or label files")
    return shapes


def _label_file(root: Path, mesh: Path) -> Path | None:
    """Look beside the mesh; then in labels/, at the mesh's place with or without its first folder."""
    relative = mesh.relative_to(root)
    for place in (mesh, root / "labels" / relative, root.joinpath("labels", *relative.parts[1:-1], mesh.name)):
        found = [file for suffix in SUFFIXES if (file := place.with_suffix(suffix)).is_file()]
        if len(found) > 1:
            raise ValueError(f"{mesh} has two label files: {found[0]} and {found[1]}")
        if found:
            return found[0]
    return None
