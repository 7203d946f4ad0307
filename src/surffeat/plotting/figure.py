"""A matplotlib figure's layout, panels and colour bars. `zoom` scales their text and lines."""

import io
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch

from surffeat._colors import INVALID_COLOR
from surffeat._types import Bools, Floats
from surffeat.plotting.render import Pixels
from surffeat.plotting.scales import LabelScale, Scale
from surffeat.plotting.selection import Panel

DPI = 100  # at which `size` is in pixels
_USUAL_SIZE, _LEAST_ZOOM = 500, 0.7  # 7 points is the smallest text that journals take


class Picture(Figure):
    """A figure that a notebook shows inline, without pyplot or a backend having been loaded."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=self.dpi)
        return png.getvalue()


def layout(n_panels: int, n_views: int, size: int, dpi: float) -> tuple[list[Any], int, float]:
    """A new figure's axes, how many are in a row, and its zoom. A row holds one panel's views, or else three or so."""
    count, zoom = n_panels * n_views, max(size / _USUAL_SIZE, _LEAST_ZOOM)
    n_columns = n_views if n_views > 1 else count if count <= 3 else int(np.ceil(count**0.5))
    n_rows, n_bars = -(-count // n_columns), 1 if n_views > 1 else n_columns
    width, height = n_columns * size + n_bars * round(110 * zoom), n_rows * (size + round(50 * zoom))
    # "constrained" would misjudge the room beside square axes, and cut off the colour bar's labels.
    figure = Picture((width / DPI, height / DPI), dpi, layout="compressed")
    return [figure.add_subplot(n_rows, n_columns, i + 1) for i in range(count)], n_columns, zoom


def draw(ax: Any, pixels: Pixels, panel: Panel, scale: Scale, drawn: Bools, zoom: float, *, is_labelled: bool) -> None:
    """Draw one view of a panel, with or without its title and its count of invalid vertices."""
    nearest = np.take_along_axis(pixels.vertices, pixels.weights.argmax(axis=1)[:, None], axis=1)[:, 0]
    shown: np.ndarray = panel.values[nearest] if isinstance(scale, LabelScale) else _blend(pixels, panel)
    colors = scale.colors(shown)
    colors[~panel.valid[nearest]] = INVALID_COLOR
    image = np.zeros((*pixels.covered.shape, 4), np.uint8)
    image[pixels.covered] = np.column_stack([colors * pixels.brightness[:, None], np.ones(len(colors))]) * 255
    ax.imshow(image, origin="lower")
    ax.set_axis_off()
    if not is_labelled:
        return
    ax.set_title(panel.title, parse_math=False, fontsize=_points("axes.titlesize", zoom))
    if n_invalid := np.count_nonzero(drawn & ~panel.valid):
        patch = Patch(color=INVALID_COLOR, label=f"{n_invalid:,} invalid")
        ax.legend(handles=[patch], loc="lower left", frameon=False, fontsize=_points("legend.fontsize", zoom))


def draw_bar(ax: Any, scale: Scale, zoom: float) -> None:
    """Put a colour bar to the right of the axes."""
    place = ax.inset_axes((1.02, 0.15, 0.035, 0.7))
    if isinstance(scale, LabelScale):
        ax.figure.colorbar(scale.bar, cax=place).set_ticks(list(scale.ticks), labels=scale.ticks.values())
    else:
        ax.figure.colorbar(scale.bar, cax=place, extend=scale.extend)
    lines = {name: zoom * _setting(f"ytick.major.{name}") for name in ("size", "width", "pad")}
    place.tick_params(labelsize=_points("ytick.labelsize", zoom), **lines)
    place.yaxis.get_offset_text().set_fontsize(_points("ytick.labelsize", zoom))
    place.spines["outline"].set_linewidth(zoom * rcParams["axes.linewidth"])


def draw_title(axes: list[Any], title: str, zoom: float) -> None:
    write = axes[0].set_title if len(axes) == 1 else axes[0].figure.suptitle
    write(title, parse_math=False, fontsize=_points("axes.titlesize" if len(axes) == 1 else "figure.titlesize", zoom))


def _setting(name: Any) -> Any:
    return rcParams[name]


def _points(setting: str, zoom: float) -> float:
    """One of the user's font sizes, which may be a word such as "large"."""
    return zoom * FontProperties(size=_setting(setting)).get_size_in_points()


def _blend(pixels: Pixels, panel: Panel) -> Floats:
    """Interpolate between the valid vertices alone."""
    weights = pixels.weights * panel.valid[pixels.vertices]
    values = np.where(panel.valid, panel.values, 0).astype(float)[pixels.vertices]
    return (weights * values).sum(axis=1) / np.maximum(weights.sum(axis=1, dtype=float), 1e-9)
