"""Area-weighted statistics, and histograms whose bins are chosen after every shape has been seen."""

from collections.abc import Mapping, Sequence

import numpy as np

from surffeat._types import Floats

_STATISTICS = ("mean", "std", "p05", "median", "p95")
_SHARES = (np.arange(1000) + 0.5) / 1000  # a sketch is the values at these shares of the area
_TAIL = 0.01


def summarise(values: Floats, areas: Floats) -> tuple[dict[str, float], Floats]:
    """The statistics of one column, and a sketch in which each entry stands for the same area."""
    if not areas.sum() > 0:
        return dict.fromkeys(_STATISTICS, np.nan), np.empty(0, values.dtype)
    order = np.argsort(values, stable=True)
    ascending, shares = values[order], areas[order] / areas.sum()
    mean = (shares * ascending).sum()
    std = np.sqrt((shares * (ascending - mean) ** 2).sum())
    quantiles = ascending[np.searchsorted(np.cumsum(shares), [0.05, 0.5, 0.95, *_SHARES])]
    return dict(zip(_STATISTICS, map(float, (mean, std, *quantiles[:3])), strict=True)), quantiles[3:]


def histograms(
    column: str, sketches: Sequence[Floats], bins: int, limits: Mapping[str, tuple[float, float]]
) -> list[dict[str, float]]:
    """For each sketch, the common limits and each bin's share of the area. The outer bins take what lies beyond."""
    pooled = np.concatenate(sketches)
    default = np.quantile(pooled, [_TAIL, 1 - _TAIL]) if len(pooled) else (np.nan, np.nan)
    low, high = map(float, limits.get(column, default))
    inner_edges, rows = np.linspace(low, high, bins + 1)[1:-1], []
    for sketch in sketches:
        shares = np.bincount(np.digitize(sketch, inner_edges), minlength=bins) / (len(sketch) or np.nan)
        rows.append({"low": low, "high": high} | {f"bin{i}": share for i, share in enumerate(shares.tolist())})
    return rows
