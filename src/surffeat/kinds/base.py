"""What a kind is, and what the built-in ones have in common."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from typing import Any, ClassVar, Protocol, TypeVar, runtime_checkable

import numpy as np

from surffeat._types import Floats, Ints
from surffeat.surface import Surface
from surffeat.surface.validation import checked_rows

Result = TypeVar("Result")

_call_results: ContextVar[dict[Any, Any] | None] = ContextVar("surffeat_call_results", default=None)


@runtime_checkable
class Kind(Protocol):
    """Any object with a `name` and a `compute` is a kind."""

    @property
    def name(self) -> str:
        """The key of its array in `Features`."""

    def compute(self, surface: Surface) -> Any:
        """Return (n,) or (n, columns) numbers, with NaN in the rows that cannot be computed."""


class BuiltinKind:
    """The part that surffeat's own kinds share. Each is a frozen dataclass of its options."""

    name: ClassVar[str]
    version: ClassVar[int] = 1  # raise it when the numbers change, so that caches recompute
    failure: ClassVar[str] = "its value is not finite there"

    @property
    def columns(self) -> tuple[str, ...]:
        """A short label for each column."""
        raise NotImplementedError

    def compute(self, surface: Surface, at: Any = None) -> Floats:
        """Return the rows `at`, or all, with NaN where they cannot be computed."""
        vertices = surface.clean.index_of_row
        return self.evaluate(surface, vertices if at is None else vertices[checked_rows(at, surface.n_vertices)])

    def evaluate(self, surface: Surface, vertices: Ints) -> Floats:
        """Return a new array with a row for each of the `vertices` of `surface.clean`, and NaN for each -1."""
        raise NotImplementedError

    def working_memory(self, surface: Surface) -> int:
        """Roughly how many bytes it needs besides its result."""
        return 100 * surface.n_vertices


def rows_of(values: Floats, vertices: Ints) -> Floats:
    """Pick rows, with NaN for each -1."""
    rows = values.take(vertices, axis=0)
    rows[vertices < 0] = np.nan
    return rows


@contextmanager
def sharing_results() -> Iterator[None]:
    """Inside the block, kinds share local results. It must cover one surface and one choice of rows."""
    token = _call_results.set({})
    try:
        yield
    finally:
        _call_results.reset(token)


def shared(key: Any, compute: Callable[[], Result]) -> Result:
    """Compute once per `sharing_results` block: for results too large, or too particular, to keep on the surface."""
    results = _call_results.get()
    if results is None:
        return compute()
    if key not in results:
        results[key] = compute()
    return results[key]


def positive_number(value: Any, option: str) -> float:
    """Check an option that is a length, a time or the like."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{option} must be a positive, finite number, not {value!r}")
    return float(value)


def positive_integer(value: Any, option: str) -> int:
    """Check an option that is a count."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{option} must be a positive integer, not {value!r}")
    return int(value)


def settle(kind: BuiltinKind, option: str, check: Callable[[Any, str], Any], *, several: bool = False) -> None:
    """Check an option of a frozen kind and store it in a plain, hashable form. None stays if it is the default."""
    value = getattr(kind, option)
    if value is None and getattr(type(kind), option) is None:
        return
    if several and np.ndim(value) == 1:
        if not len(value):
            raise ValueError(f"{option} is empty")
        value = tuple(check(item, option) for item in value)
    else:
        value = check(value, option)
    object.__setattr__(kind, option, value)
