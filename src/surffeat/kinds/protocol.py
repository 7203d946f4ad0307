"""What any kind must have."""

from typing import Any, Protocol, runtime_checkable

from surffeat.surface import Surface


@runtime_checkable
class Kind(Protocol):
    """Any object with a `name` and a `compute` is a kind."""

    @property
    def name(self) -> str:
        """The key of its array in `Features`."""

    def compute(self, surface: Surface) -> Any:
        """Return (n,) or (n, columns) numbers, with NaN in the rows that cannot be computed."""
