"""From values to colours. This module needs matplotlib."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, hsv_to_rgb

from surffeat._colors import robust_limits
from surffeat._types import Bools, Floats, Ints
from surffeat.fields.values import are_labels
from surffeat.plotting.selection import Limits, Panel

_MOST_TICKS = 16
_MOST_LISTED = 512  # labels that a colour bar has room for


class NumberScale(NamedTuple):
    """A colour map between two limits."""

    bar: ScalarMappable
    extend: str  # the ends that values go past

    def colors(self, values: Floats) -> Floats:
        return self.bar.to_rgba(values)[:, :3]


class LabelScale(NamedTuple):
    """A colour for each label that is present."""

    bar: ScalarMappable
    ticks: dict[int, str]
    present: Ints
    palette: Floats

    def places(self, labels: Ints) -> Ints:
        return np.searchsorted(self.present, labels.astype(np.int64)).clip(max=len(self.present) - 1)

    def colors(self, labels: Ints) -> Floats:
        return self.palette[self.places(labels)]


type Scale = NumberScale | LabelScale


def scales_of(panels: list[Panel], drawn: Bools, cmap: Any, limits: Limits) -> list[Scale]:
    """Each panel's scale. With "shared" limits, all numbers get one and the same, and all labels another."""
    is_shared = isinstance(limits, str) and limits == "shared"
    ends = None if is_shared or limits is None else _checked_ends(limits)
    groups: dict[tuple[bool, int], list[int]] = {}
    for i, panel in enumerate(panels):
        groups.setdefault((are_labels(panel.values) and ends is None, 0 if is_shared else i), []).append(i)
    scales: dict[int, Scale] = {}
    for (has_labels, _), members in groups.items():
        shown = np.concatenate([panels[i].values[drawn & panels[i].valid] for i in members])
        scale = _for_labels(shown.astype(np.int64), cmap) if has_labels else _for_numbers(shown, cmap, ends)
        scales |= dict.fromkeys(members, scale)
    return [scales[i] for i in range(len(panels))]


def _checked_ends(limits: Any) -> tuple[float, float]:
    if np.shape(limits) != (2,) or not -np.inf < limits[0] < limits[1] < np.inf:
        raise ValueError(f'limits must be "shared", or (low, high) with low < high, not {limits!r}')
    return float(limits[0]), float(limits[1])


def _for_numbers(shown: Floats, cmap: Any, ends: tuple[float, float] | None) -> NumberScale:
    low, high = ends or robust_limits(shown.astype(float))
    bar = ScalarMappable(Normalize(low, high), cmap or ("coolwarm" if low == -high else "viridis"))
    return NumberScale(bar, ("neither", "min", "max", "both")[int((shown < low).any()) + 2 * int((shown > high).any())])


def _for_labels(shown: Ints, cmap: Any) -> LabelScale:
    present = np.unique(shown) if len(shown) else np.zeros(1, int)
    palette, stride = _palette(present, cmap), -(-len(present) // _MOST_LISTED)
    listed = present[::stride]
    bar = ScalarMappable(Normalize(-0.5, len(listed) - 0.5), ListedColormap(palette[::stride]))
    ticks = {place: str(listed[place]) for place in range(0, len(listed), -(-len(listed) // _MOST_TICKS))}
    return LabelScale(bar, ticks, present, palette)


def _palette(labels: Ints, cmap: Any) -> Floats:
    """By default a label's colour depends on nothing else, so that a prediction and the truth can be compared."""
    if cmap is not None:
        colormap = colormaps.get_cmap(cmap)
        is_palette = colormap.N <= 20
        return colormap(labels % colormap.N if is_palette else Normalize(labels[0], labels[-1])(labels))[:, :3]
    # Hue, saturation and value each advance by an irrational step per label, so that no colour comes twice.
    steps = np.outer(labels % 2**20, [0.618034, 0.414214, 0.732051]) % 1
    colors = hsv_to_rgb(steps * [0.75, 0.55, 0.35] + [0, 0.4, 0.65])
    colors[labels == -1] = 0.25  # the usual mark for "no label"
    is_small = (labels >= 0) & (labels < 20)
    # tab20 alternates dark and light shades: labels 0 to 9 get the dark ones.
    colors[is_small] = colormaps["tab20"](labels[is_small] % 10 * 2 + labels[is_small] // 10)[:, :3]
    return colors
