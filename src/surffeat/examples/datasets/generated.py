"""Two small tasks that need no download: blobs with bumps and dents, in random poses."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from surffeat.examples.datasets.shapes import Shape, Split
from surffeat.neighborhoods.sampling import farthest_points
from surffeat.shapes import blob
from surffeat.surface import Surface

_PLAIN, _BUMP, _DENT = range(3)
_MARKS = {"bumps": [_BUMP] * 4, "dents": [_DENT] * 4, "plain": [], None: [_BUMP, _BUMP, _DENT, _DENT]}
_N_TRAINING, _N_TEST = 24, 18
_MARK_RADIUS = 0.5


@dataclass(frozen=True)
class _Blob(Shape):
    seed: int = 0

    def read(self) -> tuple[Surface, np.ndarray]:
        rng = np.random.default_rng(self.seed)
        vertices, faces = blob(int(rng.integers(220, 280)), self.seed)
        directions = vertices / np.linalg.norm(vertices, axis=1, keepdims=True)
        marks, labels = _MARKS[self.category], np.full(len(vertices), _PLAIN)
        for mark, centre in zip(rng.permutation(marks), farthest_points(directions, len(marks)), strict=True):
            distance = np.linalg.norm(directions - directions[centre], axis=1) / _MARK_RADIUS
            vertices *= 1 + (0.5 if mark == _BUMP else -0.5) * np.maximum(1 - distance**2, 0)[:, None] ** 2
            labels[distance < 1] = mark
        surface = Surface(Rotation.random(rng=rng).apply(vertices), faces)
        return surface, labels if self.category is None else np.array([self.category])


def generated(segment: bool) -> Split:
    """Tell blobs with bumps, with dents and with neither apart; or label vertices 0 (plain), 1 (bump) and 2 (dent)."""
    shapes: list[Shape] = [
        _Blob(f"blob{seed}", None, None if segment else ("bumps", "dents", "plain")[seed % 3], seed=seed)
        for seed in range(_N_TRAINING + _N_TEST)
    ]
    return Split(shapes[:_N_TRAINING], shapes[_N_TRAINING:])
