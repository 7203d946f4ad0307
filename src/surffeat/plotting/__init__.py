"""`plot` and `view`: a feature on its surface, as a picture for print or one that rotates."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from surffeat._extras import require
from surffeat._files import PathLike, replacing
from surffeat._options import positive_integer, positive_number
from surffeat.io import MeshLike, as_surface
from surffeat.plotting.selection import Columns, Limits, panels_of
from surffeat.plotting.shape import drawn_vertices, in_views, shape_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PIXELS = 4000  # along a panel's side
_MOST_PIXELS_IN_ALL = 36 * 2000**2


def plot(
    mesh: MeshLike,
    values: Any = "mean_curvature",
    *,
    column: Columns = None,
    valid: Any = None,
    path: PathLike | None = None,
    title: str | None = None,
    cmap: Any = None,
    limits: Limits = None,
    view: tuple[float, float] | Sequence[tuple[float, float]] = (25, 20),
    up: Literal["x", "y", "z"] | None = None,
    size: int = 500,
    dpi: float = 100,
    ax: Any = None,
) -> Figure:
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
        limits: the ends of the colour bar. By default each panel's 2nd and 98th percentiles; "shared" takes
            those of all the panels together.
        view: the camera's azimuth and elevation, in degrees. With a list of them, each column gets a row of views.
        up: the axis that points up. By default y, or z if the shape is clearly thinnest along y.
        size: each panel's side, in pixels at 100 dpi. The text grows with it.
        dpi: the resolution. 300 gives the same picture with three times the pixels, at most 4,000 to a panel's side.
        ax: matplotlib axes to draw a single panel into, instead of a new figure.
    """
    require("matplotlib", extra="plot", purpose="Drawing a picture")
    from surffeat.plotting.figure import DPI, draw, draw_bar, draw_title, layout
    from surffeat.plotting.render import render
    from surffeat.plotting.scales import scales_of

    side = max(round(positive_integer(size, "size") * positive_number(dpi, "dpi") / DPI), 1)
    if side > _MOST_PIXELS:
        raise ValueError(f"a panel's side, size * dpi / {DPI}, must be at most {_MOST_PIXELS} pixels, not {side}")
    if path is not None and is_html(path):
        raise ValueError("plot draws images. For an HTML file, call view")
    surface = as_surface(mesh)
    panels, drawn = panels_of(surface, values, column, valid), drawn_vertices(surface)
    shape, scales = shape_of(surface, panels), scales_of(panels, drawn, cmap, limits)
    views = in_views(shape.points, view, up)
    count = len(panels) * len(views)
    if ax is not None and count > 1:
        raise ValueError(f"ax takes one panel, not {count}: choose one with column=, and give one view")
    if count * side**2 > _MOST_PIXELS_IN_ALL:
        raise ValueError(f"{count} panels of {side} pixels are too many: at most {_MOST_PIXELS_IN_ALL // side**2} fit")
    axes, n_columns, zoom = layout(len(panels), len(views), size, dpi) if ax is None else ([ax], 1, 1.0)
    for first, seen in enumerate(views):
        pixels = render(shape, seen, min(2 * side, _MOST_PIXELS))  # finer than it is shown, for antialiasing
        for panel_axes, panel, scale in zip(axes[first :: len(views)], panels, scales, strict=True):
            draw(panel_axes, pixels, panel, scale, drawn, zoom, is_labelled=first == 0)
    for i, panel_axes in enumerate(axes, 1):  # neighbours on one scale share the bar at their right
        scale = scales[(i - 1) // len(views)]
        if i == count or i % n_columns == 0 or scales[i // len(views)] is not scale:
            draw_bar(panel_axes, scale, zoom)
    if title is not None:
        draw_title(axes, title, zoom)
    figure = axes[0].figure
    if path is not None:
        with replacing(Path(path)) as file:
            figure.savefig(file, format=Path(path).suffix[1:].lower() or "png", dpi=dpi)
    return figure


def view(
    mesh: MeshLike,
    values: Any = "mean_curvature",
    path: PathLike | None = None,
    *,
    column: Columns = None,
    valid: Any = None,
    title: str | None = None,
    cmap: Any = None,
    limits: Limits = None,
    view: tuple[float, float] = (25, 20),
    up: Literal["x", "y", "z"] | None = None,
) -> Any:
    """Return a plotly figure that rotates, with a menu of columns and values on hover. A notebook shows it inline.

    The other arguments are those of `plot`.

    Args:
        path: an HTML file to save it to, which needs no other file and no network.
        column: the columns in the menu. By default all, but only the first of a kind or array that has over 32.
    """
    require("plotly", extra="view", purpose="A picture that rotates")
    require("matplotlib", extra="view", purpose="Colouring a picture")
    from surffeat.plotting.scales import scales_of
    from surffeat.plotting.scene import as_html, scene

    if path is not None and not is_html(path):
        raise ValueError(f"view saves .html files, not {Path(path).name}. For an image, call plot")
    surface = as_surface(mesh)
    panels = panels_of(surface, values, column, valid, in_menu=True)
    shape, scales = shape_of(surface, panels), scales_of(panels, drawn_vertices(surface), cmap, limits)
    seen, *others = in_views(shape.points, view, up)
    if others:
        raise ValueError("a picture that rotates starts from one view")
    figure = scene(shape._replace(points=seen), panels, scales, title)
    if path is not None:
        with replacing(Path(path)) as file:
            file.write(as_html(figure).encode())
    return figure


def is_html(path: PathLike) -> bool:
    """Whether the file is one for `view`, and not for `plot`."""
    return Path(path).suffix.lower() in (".html", ".htm")
