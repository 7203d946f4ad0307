"""`plot`: a picture of a feature on its surface."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from surffeat._extras import require
from surffeat._files import PathLike, replacing
from surffeat._options import positive_integer
from surffeat.io import MeshLike, as_surface
from surffeat.plotting.selection import Columns, panels_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LARGEST_SIZE = 2000


def plot(
    mesh: MeshLike,
    values: Any = "mean_curvature",
    *,
    column: Columns = None,
    valid: Any = None,
    path: PathLike | None = None,
    title: str | None = None,
    cmap: Any = None,
    limits: tuple[float, float] | None = None,
    view: tuple[float, float] = (25, 20),
    up: Literal["x", "y", "z"] | None = None,
    size: int = 500,
    ax: Any = None,
) -> "Figure":
    """Draw per-vertex values on a mesh or cloud. It needs no display, and a notebook shows the result inline.

    Args:
        mesh: anything that `compute_features` takes.
        values: `Features`; kinds to compute; an array with a row per vertex; or a mapping from titles to arrays.
            Integers are labels, each with its own colour.
        column: the name or index of a column, or a list of them. By default each kind's or array's first.
        valid: (n,) False where there is no value. Those vertices, NaNs and invalid rows are magenta.
        path: a file to save the picture to, in the format of its suffix.
        title: text above the picture.
        cmap: a matplotlib colour map. By default values of both signs get a diverging one, centred on zero.
        limits: the ends of the colour bar. By default the 2nd and 98th percentiles.
        view: the camera's azimuth and elevation, in degrees.
        up: the axis that points up. By default y, or z if the shape is clearly thinnest along y.
        size: each panel's side in pixels, at most 2,000.
        ax: matplotlib axes to draw a single panel into, instead of a new figure.
    """
    require("matplotlib", extra="plot", purpose="Drawing a picture")
    from surffeat.plotting.figure import DPI, draw, new_axes
    from surffeat.plotting.render import drawn_vertices, render

    if positive_integer(size, "size") > _LARGEST_SIZE:
        raise ValueError(f"size must be at most {_LARGEST_SIZE} pixels, not {size}")
    surface = as_surface(mesh)
    panels = panels_of(surface, values, column, valid)
    if ax is not None and len(panels) > 1:
        raise ValueError(f"ax takes one panel, not {len(panels)}: choose one with column=")
    drawn = drawn_vertices(surface)
    pixels = render(surface, drawn, view, up, 2 * size)  # at twice the size, for antialiasing
    axes = new_axes(len(panels), size) if ax is None else [ax]
    for panel_axes, panel in zip(axes, panels, strict=True):
        draw(panel_axes, pixels, panel, drawn, cmap, limits)
    figure = axes[0].figure
    if title is not None:
        (axes[0].set_title if len(axes) == 1 else figure.suptitle)(title, parse_math=False)
    if path is not None:
        with replacing(Path(path)) as file:
            figure.savefig(file, format=Path(path).suffix[1:].lower() or "png", dpi=DPI)
    return figure
