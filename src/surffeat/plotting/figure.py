"""Colours, colour bars and layout. This module needs matplotlib."""

import io
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, hsv_to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from surffeat._colors import INVALID_COLOR, robust_limits
from surffeat._types import Bools, Floats, Ints
from surffeat.plotting.render import Pixels
from surffeat.plotting.selection import Panel

DPI = 100
_MOST_TICKS = 16


class Picture(Figure):
    """A figure that a notebook shows inline, without pyplot or a backend having been loaded."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=DPI)
        return png.getvalue()


def new_axes(count: int, size: int) -> list[Any]:
    """A figure's worth of axes, in rows of up to three, or more for a square grid."""
    n_columns = count if count <= 3 else int(np.ceil(count**0.5))
    n_rows = -(-count // n_columns)
    # "constrained" would misjudge the room beside square axes, and cut off the colour bar's labels.
    figure = Picture((n_columns * (size + 110) / DPI, n_rows * (size + 50) / DPI), DPI, layout="compressed")
    return [figure.add_subplot(n_rows, n_columns, i + 1) for i in range(count)]


def draw(ax: Any, pixels: Pixels, panel: Panel, drawn: Bools, cmap: Any, limits: tuple[float, float] | None) -> None:
    """Draw one panel with its colour bar."""
    nearest = np.take_along_axis(pixels.vertices, pixels.weights.argmax(axis=1)[:, None], axis=1)[:, 0]
    shown = panel.values[drawn & panel.valid]
    bar = ax.inset_axes((1.02, 0.15, 0.035, 0.7))
    if panel.values.dtype.kind != "f" and limits is None:
        colors = _label_colors(bar, panel.values[nearest].astype(np.int64), shown.astype(np.int64), cmap)
    else:
        colors = _number_colors(bar, _blend(pixels, panel), shown.astype(float), cmap, limits)
    colors[~panel.valid[nearest]] = INVALID_COLOR
    image = np.zeros((*pixels.covered.shape, 4), np.uint8)
    image[pixels.covered] = np.column_stack([colors * pixels.brightness[:, None], np.ones(len(colors))]) * 255
    ax.imshow(image, origin="lower")
    ax.set_axis_off()
    ax.set_title(panel.title, parse_math=False)
    if n_invalid := np.count_nonzero(drawn & ~panel.valid):
        ax.legend(handles=[Patch(color=INVALID_COLOR, label=f"{n_invalid:,} invalid")], loc="lower left", frameon=False)


def _blend(pixels: Pixels, panel: Panel) -> Floats:
    """Interpolate between the valid vertices alone."""
    weights = pixels.weights * panel.valid[pixels.vertices]
    values = np.where(panel.valid, panel.values, 0)[pixels.vertices]
    return (weights * values).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-9)


def _number_colors(bar: Any, values: Floats, shown: Floats, cmap: Any, limits: tuple[float, float] | None) -> Floats:
    low, high = robust_limits(shown) if limits is None else limits
    if not -np.inf < low < high < np.inf:
        raise ValueError(f"limits must be (low, high) with low < high, not {limits!r}")
    scale = ScalarMappable(Normalize(low, high), cmap or ("coolwarm" if low == -high else "viridis"))
    extend = ("neither", "min", "max", "both")[int((shown < low).any()) + 2 * int((shown > high).any())]
    colors = scale.to_rgba(values)[:, :3]
    bar.figure.colorbar(scale, cax=bar, extend=extend)
    return colors


def _label_colors(bar: Any, labels: Ints, shown: Ints, cmap: Any) -> Floats:
    present = np.unique(shown) if len(shown) else np.zeros(1, int)
    # The bar has room for at most 512 of the labels, evenly spaced.
    listed = present[:: -(-len(present) // 512)]
    scale = ScalarMappable(Normalize(-0.5, len(listed) - 0.5), ListedColormap(_palette(listed, present, cmap)))
    ticks = np.arange(0, len(listed), -(-len(listed) // _MOST_TICKS))
    bar.figure.colorbar(scale, cax=bar).set_ticks(ticks, labels=listed[ticks])
    return _palette(present, present, cmap)[np.searchsorted(present, labels).clip(max=len(present) - 1)]


def _palette(labels: Ints, present: Ints, cmap: Any) -> Floats:
    """By default a label's colour depends on nothing else, so that a prediction and the truth can be compared."""
    if cmap is not None:
        colormap = colormaps.get_cmap(cmap)
        is_palette = colormap.N <= 20
        return colormap(labels % colormap.N if is_palette else Normalize(present[0], present[-1])(labels))[:, :3]
    # Hue, saturation and value each advance by an irrational step per label, so that no colour comes twice.
    steps = np.outer(labels % 2**20, [0.618034, 0.414214, 0.732051]) % 1
    colors = hsv_to_rgb(steps * [0.75, 0.55, 0.35] + [0, 0.4, 0.65])
    colors[labels == -1] = 0.25  # the usual mark for "no label"
    is_small = (labels >= 0) & (labels < 20)
    # tab20 alternates dark and light shades: labels 0 to 9 get the dark ones.
    colors[is_small] = colormaps["tab20"](labels[is_small] % 10 * 2 + labels[is_small] // 10)[:, :3]
    return colors
