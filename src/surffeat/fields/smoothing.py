"""`smooth`: a Gaussian blur along the surface."""

from typing import Any

import numpy as np

from surffeat._options import positive_number
from surffeat._sparse.panels import WIDTH
from surffeat._types import Floats, Ints
from surffeat.errors import SurfaceError
from surffeat.fields.values import are_labels, checked_values, on_clean
from surffeat.geometry.diffusion import blurred
from surffeat.io import MeshLike, as_surface
from surffeat.surface import Query
from surffeat.surface.clean import Clean

_MOST_LABELS = 2000  # twice the finest common atlas of the cortex. Each label is blurred on its own


def smooth(mesh: MeshLike, values: Any, length: float) -> np.ndarray:
    """Blur per-vertex values along a mesh or cloud. The result has their shape and type.

    Nothing passes between separate parts, or across a gap. A `Surface` keeps the work done for the last `length`.

    Args:
        mesh: anything that `compute_features` takes.
        values: an array with a row per vertex. NaNs and infinities stay, and do not spread; unused vertices get NaN.
            Integers and booleans are labels: each vertex takes the one that prevails around it.
        length: the Gaussian's standard deviation, in the surface's units.
    """
    surface, length = as_surface(mesh), positive_number(length, "length")
    values, query = checked_values(values, surface), Query(surface)
    table, deviation = on_clean(query, values), query.to_clean(length)
    result: np.ndarray
    if are_labels(values):
        result = np.column_stack([_prevailing(query.clean, labels, deviation) for labels in table.T])[query.vertices]
        stays = query.vertices[:, None] < 0
    else:
        for first in range(0, table.shape[1], WIDTH // 2):
            _average(query.clean, table[:, first : first + WIDTH // 2], deviation)
        result, stays = query.pick(table), ~np.isfinite(values).reshape(len(values), -1)
    return np.where(stays, values.reshape(len(values), -1), result).astype(values.dtype).reshape(values.shape)


def _average(clean: Clean, table: Floats, deviation: float) -> None:
    """In place, by normalised convolution: the blur of the known values, over that of their mask. Strays stay."""
    is_known = ~np.isnan(table)
    sums, weights = np.hsplit(blurred(clean, np.hstack([np.where(is_known, table, 0), is_known]), deviation), 2)
    np.divide(sums, weights, out=table, where=weights > 0)


def _prevailing(clean: Clean, labels: Ints, deviation: float) -> Ints:
    present = np.unique(labels)
    if len(present) > _MOST_LABELS:
        raise SurfaceError(
            f"values holds {len(present):,} different integers, and at most {_MOST_LABELS:,} labels can be smoothed. "
            "If they are quantities, pass values.astype(float)"
        )
    winners, most = labels.copy(), np.zeros(len(labels))
    for first in range(0, len(present), WIDTH):
        shares = blurred(clean, labels[:, None] == present[first : first + WIDTH], deviation)
        shares = shares.round(9)  # so that a tie goes to the lowest label, whatever the rounding
        leads = shares.max(axis=1) > most
        winners[leads], most[leads] = present[first + shares[leads].argmax(axis=1)], shares[leads].max(axis=1)
    return winners
