"""Colour scales that pictures and exports share. They need no matplotlib."""

import numpy as np

from surffeat._types import Bools, Floats

INVALID_COLOR = (1.0, 0.0, 1.0)
# Five even samples of each of the colour maps that pictures use, coolwarm and viridis.
_DIVERGING = np.array([[59, 76, 192], [141, 176, 254], [221, 220, 220], [244, 152, 122], [180, 4, 38]])
_SEQUENTIAL = np.array([[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]])


def robust_limits(values: Floats) -> tuple[float, float]:
    """The 2nd and 98th percentiles, made symmetric about zero if they have both signs."""
    if not values.any():
        return -1, 1
    low, high = np.percentile(values, [2, 98])
    rounding = max(1e-6 * abs(high), 1e-12 * np.ptp(values))
    if high - low <= rounding:  # all but a few are the same, as with the corners of a box
        low, high = values.min(), values.max()
    if high - low <= 1e-6 * abs(high):
        return low - 0.1 * abs(low), high + 0.1 * abs(high)
    return (-max(-low, high), max(-low, high)) if low < 0 < high else (low, high)


def vertex_colors(values: Floats, valid: Bools) -> np.ndarray:
    """(n, 3) bytes of red, green and blue, on the scale that a picture has by default."""
    valid = valid & np.isfinite(values)
    shown = values[valid].astype(float)
    low, high = robust_limits(shown)
    scale = _DIVERGING if low == -high else _SEQUENTIAL
    colors = np.full((len(values), 3), np.multiply(INVALID_COLOR, 255), np.uint8)
    colors[valid] = np.column_stack([np.interp(shown, np.linspace(low, high, len(scale)), part) for part in scale.T])
    return colors
