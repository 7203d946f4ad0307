"""How coarsely coordinates were rounded, told from the numbers alone: arrays lose their history on the way to us."""

from collections.abc import Callable

import numpy as np

from surffeat._types import Floats

_MOST_DIGITS = 12
# As shares of the extent. A step below the first is always rounding. One above the second never is.
_FINE, _COARSE = 2e-6, 2e-3


def rounding_steps(sample: Floats, positions: Floats) -> Floats:
    """(len(positions),) the spacing of the numbers that the data could hold at each position, or 0 for float64.

    `sample` is (s, 3) from the same data. It may be float32, text with a fixed number of decimals or of significant
    digits, or one converted to the other.
    """
    extent, values = np.ptp(sample, axis=0).max(), np.abs(sample[np.abs(sample) > 1e-30])
    steps = np.zeros(len(positions))
    if not len(values) or values.max() > 1e30:
        return steps
    # Arithmetic leaves errors in proportion to the whole shape, also in a coordinate that ends up near zero.
    typical = np.median(np.abs(sample).max(axis=1)) or values.max()
    sizes = np.clip(np.abs(positions).max(axis=1), typical, 1e30)
    float32_errors = np.abs(values.astype(np.float32) - values)
    slack = values * (1e-15 if float32_errors.any() else 2.0**-24)

    decades = _decade(values)
    decimal, significant = _last_digit(values, slack), _last_digit(values / decades, slack / decades)
    text_errors = 0.5 * np.maximum(decimal, significant * decades) * (decimal < 1)
    grids: list[Callable[[Floats], Floats]] = []
    if decimal < 1:  # whole numbers are exact, as a voxel's corners are
        grids += [lambda x: np.full_like(x, decimal), lambda x: significant * _decade(x)]
    if (float32_errors <= slack + text_errors).all():
        grids.append(lambda x: np.spacing(x.astype(np.float32)).astype(np.float64))
    for step_at in grids:
        if _is_rounding(values, step_at(values), float(step_at(typical)), float(extent)):
            steps = np.maximum(steps, step_at(sizes))
    return steps


def _decade(values: Floats) -> Floats:
    return 10.0 ** np.floor(np.log10(values))


def _last_digit(values: Floats, slack: Floats) -> float:
    """The largest of 1, 0.1, 0.01 and so on of which all values are multiples, or 0."""
    scales = 10.0 ** np.arange(_MOST_DIGITS + 1)[:, None]
    fits = (np.abs(np.rint(values * scales) / scales - values) <= slack).all(axis=1)
    return 10.0 ** -int(fits.argmax()) if fits.any() else 0.0


def _is_rounding(values: Floats, steps: Floats, typical_step: float, extent: float) -> bool:
    """Rounding leaves all sorts of last digits. A drawing with round sizes and a gap of 0.001 does not."""
    if not 0 < typical_step <= _COARSE * extent:
        return False
    return typical_step <= _FINE * extent or len(np.unique(np.rint(values / steps) % 10)) > 6
