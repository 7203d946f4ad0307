"""What the caller says about the side that a surface faces."""

from typing import NamedTuple

import numpy as np

from surffeat._types import Floats, Ints
from surffeat.surface.validation import finite_points


class Side(NamedTuple):
    """The arguments of `Surface` with these names."""

    normals: Floats | None = None
    viewpoint: Floats | None = None
    up: Floats | None = None
    sensor: Floats | None = None

    def facing(self, vertices: Floats) -> Floats | None:
        """(n, 3) vectors towards `viewpoint`, or along `up`. None if there is neither."""
        if self.viewpoint is not None:
            with np.errstate(invalid="ignore"):  # a cloud's infinite points
                return self.viewpoint - vertices
        return None if self.up is None else np.broadcast_to(self.up / np.abs(self.up).max(), vertices.shape)


def mean_directions(vectors: Floats, index_of_row: Ints, n_points: int) -> Floats:
    """(k, 3) the mean direction of the usable vectors in each point's rows, or NaN."""
    with np.errstate(all="ignore"):
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        usable = finite_points(units) & (index_of_row >= 0)
        sums = np.column_stack([np.bincount(index_of_row[usable], column, n_points) for column in units[usable].T])
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        return sums / np.where(lengths > 1e-6, lengths, np.nan)
