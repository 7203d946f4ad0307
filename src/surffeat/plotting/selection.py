"""What to draw: from the many things that `plot` takes to one number per vertex."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from surffeat._types import Bools
from surffeat.compute import Recipe
from surffeat.errors import SurfaceError
from surffeat.export import column_index
from surffeat.features import Features
from surffeat.kinds.protocol import Kind
from surffeat.surface import Surface

Columns: TypeAlias = int | str | Sequence[int | str] | None

_MOST_PANELS = 36


class Panel(NamedTuple):
    """One picture's numbers, or its labels if they are integers."""

    title: str
    values: np.ndarray  # (n,)
    valid: Bools


def panels_of(surface: Surface, values: Any, column: Columns, valid: Any) -> list[Panel]:
    """One panel per chosen column, or else per array."""
    if _are_kinds(values):
        values = Recipe(values).apply(surface, None)[0]
    usable = np.ones(surface.n_vertices, bool) if valid is None else _table(valid, "valid", surface)[:, 0] != 0
    if isinstance(values, Features):
        values.check_covers(surface)
        usable &= values.valid
        groups = [list(zip(values.columns_of(name), values[name].T, strict=True)) for name in values]
    else:
        named = values.items() if isinstance(values, Mapping) else [("", values)]
        groups = [_numbered(str(name), _table(array, "values", surface)) for name, array in named]
    chosen = [group[0] for group in groups] if column is None else _choose(groups, column)
    if not 0 < len(chosen) <= _MOST_PANELS:
        raise ValueError(f"a picture has 1 to {_MOST_PANELS} panels, not {len(chosen)}")
    return [Panel(title, numbers, usable & np.isfinite(numbers)) for title, numbers in chosen]


def _are_kinds(values: Any) -> bool:
    if isinstance(values, Mapping | list | tuple):
        values = next(iter(values.values() if isinstance(values, Mapping) else values), None)
    return isinstance(values, str) or (isinstance(values, Kind) and not hasattr(values, "__array__"))


def _table(values: Any, argument: str, surface: Surface) -> np.ndarray:
    array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    if array.ndim not in (1, 2) or len(array) != surface.n_vertices or not array.size or array.dtype.kind not in "fiub":
        raise SurfaceError(
            f"{argument} must be numbers with a row for each of the {surface.n_vertices} vertices, "
            f"not {array.dtype} values of shape {array.shape}"
        )
    return array.reshape(len(array), -1)


def _numbered(name: str, table: np.ndarray) -> list[tuple[str, np.ndarray]]:
    if table.shape[1] == 1:
        return [(name, table[:, 0])]
    return [(f"{name or 'column'}_{i}", numbers) for i, numbers in enumerate(table.T)]


def _choose(groups: list[list[tuple[str, np.ndarray]]], wanted: Any) -> list[tuple[str, np.ndarray]]:
    columns = [column for group in groups for column in group]
    names = [name for name, _ in columns]
    keys = [wanted] if isinstance(wanted, str) or not np.iterable(wanted) else wanted
    return [columns[column_index(names, key)] for key in keys]
