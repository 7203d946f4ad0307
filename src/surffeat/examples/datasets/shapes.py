"""Labelled shapes, and splitting them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from surffeat.examples.datasets.label_files import vertex_labels
from surffeat.io import load
from surffeat.surface import Surface


@dataclass(frozen=True)
class Shape:
    """A mesh with a class, or with a file of labels. Shapes of one `group` are relatives, and are never split up."""

    name: str
    path: Path | None
    category: str | None = None
    label_file: Path | None = None
    group: str | None = None

    def read(self) -> tuple[Surface, np.ndarray]:
        """The surface, and its (n,) labels as the file numbers them, or its class name as a (1,) array."""
        assert self.path is not None
        surface = load(self.path)
        if self.label_file is None:
            return surface, np.array([self.category])
        return surface, vertex_labels(self.label_file, surface)


class Split(NamedTuple):
    training: list[Shape]
    held_out: list[Shape]

    @property
    def segment(self) -> bool:
        """Whether vertices are labelled, rather than whole shapes."""
        return self.training[0].category is None


def cut(shapes: Sequence[Shape], share: float, seed: int) -> Split:
    """Hold out about `share` of each class at random, in whole groups: at least one, and never all."""
    rng = np.random.default_rng(seed)
    classes: dict[str | None, dict[str, list[Shape]]] = defaultdict(lambda: defaultdict(list))
    for shape in shapes:
        classes[shape.category][shape.group or shape.name].append(shape)
    held_out: set[Shape] = set()
    for by_name in classes.values():
        groups = list(by_name.values())
        groups = [groups[place] for place in rng.permutation(len(groups))]
        wanted, taken = share * sum(map(len, groups)), list[Shape]()
        for group in groups[:-1]:
            if len(taken) + len(group) / 2 <= wanted:
                taken += group
        if not taken and len(groups) > 1:
            taken = min(groups[:-1], key=len)
        held_out.update(taken)
    return Split([s for s in shapes if s not in held_out], [s for s in shapes if s in held_out])
