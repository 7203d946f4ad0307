"""SHREC11, the human parts and the RNA surfaces, in the layouts that they are published in."""

import re
from pathlib import Path

from surffeat.batch import surface_files
from surffeat.examples.datasets.folder import classified
from surffeat.examples.datasets.shapes import Shape, Split, cut


def shrec11(root: Path, seed: int) -> Split:
    """Half of each class at random, which is 10 shapes, whichever of train/ and test/ they lie in."""
    return cut(classified(root, surface_files(root)), 0.5, seed)


def human(root: Path) -> Split:
    """Adobe, FAUST, MIT and SCAPE to train on, and SHREC07 to test on: simplified, or at full resolution."""
    if (root / "seg").is_dir():
        return Split(*([_simplified(root, path) for path in surface_files(root / part)] for part in ("train", "test")))
    if not (root / "segs").is_dir():
        raise FileNotFoundError(f"{root} is not the human set: it needs train/, test/ and seg/, or meshes/ and segs/")
    meshes = root / "meshes"
    mit = sorted((meshes / "train/MIT_animation").glob("meshes_*/meshes"))
    folders = [meshes / "train/adobe", meshes / "train/faust", meshes / "train/scape", *mit]
    test = [path for path in surface_files(meshes / "test/shrec") if _is_labelled_shrec(path)]
    return Split(
        [_full_resolution(root, path) for folder in folders for path in surface_files(folder)],
        [_full_resolution(root, path) for path in test],
    )


def _is_labelled_shrec(path: Path) -> bool:
    is_superseded = path.with_stem(f"{path.stem}_fix_orientation").exists()
    return path.stem not in ("16", "18") and not is_superseded


def _simplified(root: Path, path: Path) -> Shape:
    return Shape(path.stem, path, label_file=root / "seg" / f"{path.stem}.eseg", group=_person(path.stem))


def _full_resolution(root: Path, path: Path) -> Shape:
    part, source, *below = path.relative_to(root / "meshes").with_suffix("").parts
    label_file = {
        "adobe": f"adobe/{path.stem}.txt",
        "MIT_animation": f"mit/mit_{below[0].removeprefix('meshes_')}_corrected.txt",
        "shrec": f"shrec/shrec_{path.stem.removesuffix('_fix_orientation')}_full.txt",
    }.get(source, f"{source}/{source}_corrected.txt")
    name = "__".join([source, *below])
    return Shape(name, path, label_file=root / "segs" / part / label_file, group=_person(name))


def _person(name: str) -> str:
    """What the poses of one body share: an MIT sequence, SCAPE, or a FAUST number but for its last digit."""
    match = re.match(r"MIT_animation__meshes_[a-z]+|scape|faust__tr_reg_\d\d", name)
    return match[0] if match else name


def rna(root: Path, seed: int | None) -> Split:
    """The split of train.txt and test.txt; or with a seed 80/20 at random, keeping each PDB entry on one side."""

    def listed(name: str) -> list[Shape]:
        files = [root / "off" / file for file in (root / name).read_text(encoding="utf-8-sig").split()]
        labels = root / "labels"
        return [Shape(f.stem, f, label_file=labels / f"{f.stem}.txt", group=f.stem.split("_")[0]) for f in files]

    training, test = listed("train.txt"), listed("test.txt")
    return Split(training, test) if seed is None else cut(training + test, 0.2, seed)
