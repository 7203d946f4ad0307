"""The caller's values: checked, and carried to the repaired copy."""

from typing import Any

import numpy as np

from surffeat.errors import SurfaceError
from surffeat.surface import Query, Surface


def checked_values(values: Any, surface: Surface, argument: str = "values") -> np.ndarray:
    """An array of numbers with a row per vertex. A masked array's masked entries become NaN."""
    if np.ma.is_masked(values):
        values = values.astype(float).filled(np.nan)
    array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    if array.shape[:1] != (surface.n_vertices,) or not array.size or array.dtype.kind not in "fiub":
        raise SurfaceError(
            f"{argument} must be numbers with a row for each of the {surface.n_vertices} vertices, "
            f"not {array.dtype} values of shape {array.shape}"
        )
    return array


def are_labels(values: np.ndarray) -> bool:
    """Integers and booleans are chosen among, and never averaged."""
    return values.dtype.kind != "f"


def on_clean(query: Query, values: np.ndarray) -> np.ndarray:
    """(k, columns) a row for each vertex of the repaired copy. Numbers are float64, and NaN where none is finite.

    Of welded copies it takes the mean of the finite numbers, or the highest label.
    """
    table, first_rows = values.reshape(len(values), -1), query.first_rows()
    copies = np.flatnonzero((query.vertices >= 0) & (first_rows[query.vertices] != np.arange(len(table))))
    if are_labels(values):
        labels = table[first_rows]
        np.maximum.at(labels, query.vertices[copies], table[copies])
        return labels
    is_known = np.isfinite(table)
    table = np.where(is_known, table, 0)
    sums, counts = table[first_rows].astype(float), is_known[first_rows].astype(float)
    np.add.at(sums, query.vertices[copies], table[copies].astype(float))
    np.add.at(counts, query.vertices[copies], is_known[copies].astype(float))
    return sums / np.where(counts, counts, np.nan)
