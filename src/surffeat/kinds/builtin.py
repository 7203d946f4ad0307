"""What the built-in kinds have in common."""

from typing import Any, ClassVar

from surffeat._types import Floats
from surffeat.surface import Query, Surface


class BuiltinKind:
    """Each is a frozen dataclass of its options. It works on the repaired copy, in that copy's unit of length."""

    name: ClassVar[str]
    version: ClassVar[int] = 1  # raise it when the numbers change, so that caches recompute
    failure: ClassVar[str] = "its value is not finite there"

    @property
    def columns(self) -> tuple[str, ...]:
        """A short label for each column."""
        raise NotImplementedError

    @property
    def power_of_length(self) -> int:
        """The values' unit: -1 for a curvature, 0 for none."""
        return 0

    def compute(self, surface: Surface, at: Any = None) -> Floats:
        """Return the rows `at`, or all, with NaN where they cannot be computed."""
        return self.answer(Query(surface, at))

    def answer(self, query: Query) -> Floats:
        """`evaluate`, in the caller's units."""
        values = self.evaluate(query)
        return query.to_user(values, self.power_of_length) if self.power_of_length else values

    def evaluate(self, query: Query) -> Floats:
        """Return a row for each of `query.vertices`, with NaN for each -1."""
        raise NotImplementedError

    def support_radii(self, query: Query) -> tuple[float, ...]:
        """The radii that `evaluate` uses, for `Features.lengths`. Empty if its support is not a length."""
        return ()

    def working_memory(self, surface: Surface) -> int:
        """Roughly how many bytes it needs besides its result."""
        return 100 * surface.n_vertices
