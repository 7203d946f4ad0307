"""What to draw: from the many things that `plot` takes to one number per vertex."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from surffeat._types import Bools
from surffeat.compute import Recipe
from surffeat.errors import SurfaceError
from surffeat.export import column_index
from surffeat.features import Features
from surffeat.fields.values import checked_values
from surffeat.kinds.protocol import Kind
from surffeat.surface import Surface

type Columns = int | str | Sequence[int | str] | None
type Limits = tuple[float, float] | Literal["shared"] | None

_MOST_PANELS, _MOST_IN_MENU = 36, 400
_WIDEST_IN_MENU = 32  # wider arrays are descriptors, whose columns mean little one by one


class Panel(NamedTuple):
    """One picture's numbers, or its labels if they are integers."""

    title: str
    values: np.ndarray  # (n,)
    valid: Bools


def panels_of(surface: Surface, values: Any, column: Columns, valid: Any, *, in_menu: bool = False) -> list[Panel]:
    """One panel per chosen column. By default each array gives its first, or for a menu all, unless it is wide."""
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
    most, widest = (_MOST_IN_MENU, _WIDEST_IN_MENU) if in_menu else (_MOST_PANELS, 1)
    by_default = [one for group in groups for one in (group if len(group) <= widest else group[:1])]
    chosen = by_default if column is None else _choose(groups, column)
    if not 0 < len(chosen) <= most:
        raise ValueError(f"a picture has 1 to {most} panels, not {len(chosen)}")
    return [Panel(title, numbers, usable & np.isfinite(numbers)) for title, numbers in chosen]


def _are_kinds(values: Any) -> bool:
    if isinstance(values, Mapping | list | tuple):
        values = next(iter(values.values() if isinstance(values, Mapping) else values), None)
    return isinstance(values, str) or (isinstance(values, Kind) and not hasattr(values, "__array__"))


def _table(values: Any, argument: str, surface: Surface) -> np.ndarray:
    array = checked_values(values, surface, argument)
    if array.ndim > 2:
        raise SurfaceError(f"{argument} must be a column or a table, not an array of shape {array.shape}")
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
