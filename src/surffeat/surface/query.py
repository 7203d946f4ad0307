"""`Query`: the one way from a caller's rows and units to the repaired copy, and back."""

from typing import Any

import numpy as np

from surffeat._types import Floats, Ints
from surffeat.surface.surface import Surface
from surffeat.surface.validation import checked_rows


class Query:
    """A question about the rows `at` of a surface, or about all of them.

    Attributes:
        clean: the repaired copy, which has its own vertex order, origin and unit.
        vertices: each wanted row's vertex in `clean`, or -1 if it is unused.
        memory: for `remembered` results that are too large, or too particular to these rows, to keep on the surface.
    """

    def __init__(self, surface: Surface, at: Any = None) -> None:
        self.surface = surface
        self.clean, self._placement = surface._placed_copy()
        every_vertex = self.clean.index_of_row
        self.vertices: Ints = every_vertex if at is None else every_vertex[checked_rows(at, surface.n_vertices)]
        self.memory: dict[Any, Any] = {}

    def pick(self, values: Floats) -> Floats:
        """The wanted rows of an array that has one for each vertex of `clean`, with NaN in the unused ones."""
        rows = values.take(self.vertices, axis=0)
        rows[self.vertices < 0] = np.nan
        return rows

    def first_rows(self) -> Ints:
        """For each vertex of `clean`, the first of the caller's rows that it stands for."""
        return self.clean.first_rows()

    def to_clean(self, value: Any, power: int = 1) -> Any:
        """Convert the caller's length, or a power of one, to the unit of `clean`."""
        return value / self._placement.unit**power

    def to_user(self, value: Any, power: int = 1) -> Any:
        """Convert a length in `clean`, or a power of one, to the caller's unit."""
        return value * self._placement.unit**power

    def to_user_position(self, points: Floats) -> Floats:
        """Convert positions in `clean` to the caller's coordinates."""
        return self._placement.origin + self.to_user(points)
