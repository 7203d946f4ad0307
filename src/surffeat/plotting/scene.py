"""A plotly figure: the shape, a colour bar, and a menu that restyles the two. This module needs plotly."""

from base64 import b64encode
from typing import Any

import numpy as np
import plotly.graph_objects as go
from matplotlib.colors import to_hex

from surffeat._colors import INVALID_COLOR
from surffeat._types import Floats
from surffeat.plotting.scales import LabelScale, Scale
from surffeat.plotting.selection import Panel
from surffeat.plotting.shape import Shape

_MARKUP = {ord(sign): f"&#{ord(sign)};" for sign in "&<>$%"}  # plotly reads tags, entities, $TeX$ and %{fields}
_LIGHTING = {"ambient": 0.5, "diffuse": 0.5, "specular": 0.05, "fresnel": 0}
_LIGHT = {"x": -60, "y": 100, "z": 0}  # in clip coordinates, so it stays above and to the left of the camera


def scene(shape: Shape, panels: list[Panel], scales: list[Scale], title: str | None) -> go.Figure:
    """The shape's points are as the camera first sees them. Its geometry is stored once, however many the panels."""
    x, y, z = (shape.points / (np.linalg.norm(shape.points, axis=1).max() or 1)).T.astype(np.float32, order="C")
    common = {"x": x, "y": y, "z": z, "text": shape.rows.astype(str)}
    if shape.faces is None:
        trace = go.Scatter3d(**common, mode="markers", marker_size=np.clip(550 / len(x) ** 0.5, 1.5, 10))
    else:
        i, j, k = shape.faces.T.copy()
        lighting = _LIGHTING | {"vertexnormalsepsilon": 0, "facenormalsepsilon": 0}  # or small faces would be black
        trace = go.Mesh3d(**common, i=i, j=j, k=k, showscale=False, lighting=lighting, lightposition=_LIGHT)
    bar = go.Scatter3d(x=[None], y=[None], z=[None], mode="markers", marker_showscale=True)
    # A face between two labels, or beside an invalid vertex, must not run through the colours between them, so its
    # corners get colours and not numbers. Then all the columns do: plotly would tint them with the last colour map.
    by_color = any(isinstance(scale, LabelScale) for scale in scales) or not all(
        p.valid[shape.rows].all() for p in panels
    )
    styles = [(_shape_style(shape, *pair, by_color), _bar_style(pair[1])) for pair in zip(panels, scales, strict=True)]
    figure = go.Figure([trace, bar], _layout(panels[0].title if title is None and len(panels) == 1 else title or ""))
    for drawn, style in zip(figure.data, styles[0], strict=True):
        drawn.update(style)
    if len(panels) > 1:
        buttons = [
            {"label": panel.title.translate(_MARKUP), "method": "restyle", "args": [_for_both(*pair)]}
            for panel, pair in zip(panels, styles, strict=True)
        ]
        figure.update_layout(updatemenus=[{"buttons": buttons, "x": 0.01, "xanchor": "left", "y": 0.99}])
    return figure


def as_html(figure: go.Figure) -> str:
    """A whole page, with plotly's script in it."""
    config = {"displaylogo": False, "showSendToCloud": False}
    return figure.to_html(config, include_plotlyjs=True, div_id="surffeat")


def _layout(title: str) -> dict[str, Any]:
    camera = {"eye": {"x": 0, "y": 0, "z": 1.6}, "up": {"x": 0, "y": 1, "z": 0}}
    axes = {f"{name}axis": {"visible": False, "showspikes": False, "range": [-1.01, 1.01]} for name in "xyz"}
    return {
        "template": "none",
        "title": {"text": title.translate(_MARKUP), "x": 0.5},
        "margin": {"l": 0, "r": 0, "b": 0, "t": 40},
        "showlegend": False,
        "hoverlabel": {"bgcolor": "white"},
        "scene": axes | {"camera": camera, "aspectmode": "cube", "dragmode": "orbit"},
    }


def _shape_style(shape: Shape, panel: Panel, scale: Scale, by_color: bool) -> dict[str, Any]:
    values, valid = panel.values[shape.rows], panel.valid[shape.rows]
    digits = "d" if isinstance(scale, LabelScale) else ".6~g" if values.dtype == np.float32 else ".10~g"
    style = {
        "customdata": np.where(valid, values, np.nan).astype(float if values.dtype != np.float32 else np.float32),
        "hovertemplate": f"%{{customdata:{digits}}}<br>vertex %{{text}}<extra></extra>",
    }
    if shape.faces is not None and by_color:
        colors = np.where(valid[:, None], scale.colors(values), INVALID_COLOR)
        return style | {"vertexcolor": (255 * colors).round().astype(np.uint8)}
    if isinstance(scale, LabelScale):
        stops, places = scale.palette, scale.places(values)
    else:
        stops = _stops(scale)
        places = np.asarray(scale.bar.norm(np.where(valid, values, 0).astype(float))) * (len(stops) - 1)
    if shape.faces is not None:
        return style | _colored_by(places.clip(-1e6, 1e6), stops, "intensity", "")
    places = np.where(valid, places.clip(0, len(stops) - 1) + 1, 0)  # invalid points get a stop before the others
    return style | _colored_by(places, np.vstack([INVALID_COLOR, stops]), "marker.color", "marker.")


def _colored_by(places: np.ndarray, stops: Floats, key: str, prefix: str) -> dict[str, Any]:
    colorscale = [[i / (len(stops) - 1), to_hex(color)] for i, color in enumerate(stops)]
    limits = {f"{prefix}cmin": 0, f"{prefix}cmax": len(stops) - 1, f"{prefix}colorscale": colorscale}
    return {key: places.astype(np.float32)} | limits


def _stops(scale: Scale) -> Floats:
    """The colour bar's colours. plotly draws a mesh with at most 256."""
    return scale.bar.cmap(np.linspace(0, 1, scale.bar.cmap.N if isinstance(scale, LabelScale) else 64))[:, :3]


def _bar_style(scale: Scale) -> dict[str, Any]:
    stops, ticks = _stops(scale), scale.ticks if isinstance(scale, LabelScale) else {}
    if ticks:  # flat bands
        colorscale = [[(i + end) / len(stops), to_hex(color)] for i, color in enumerate(stops) for end in (0, 1)]
    else:
        colorscale = [[i / (len(stops) - 1), to_hex(color)] for i, color in enumerate(stops)]
    colorbar = {"len": 0.7, "thickness": 18, "exponentformat": "e"}
    return {
        "marker.color": [0],
        "marker.colorscale": colorscale,
        "marker.cmin": scale.bar.norm.vmin,
        "marker.cmax": scale.bar.norm.vmax,
        "marker.colorbar": colorbar | ({"tickvals": list(ticks), "ticktext": list(ticks.values())} if ticks else {}),
    }


def _for_both(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """plotly's `restyle` takes a value for each trace, and None resets one."""
    return {key: [_packed(first.get(key)), second.get(key)] for key in first | second}


def _packed(value: Any) -> Any:
    """An array in plotly's binary form. In a button's arguments it would be written as text, four times as long."""
    if not isinstance(value, np.ndarray):
        return value
    shape = ",".join(map(str, value.shape))
    return {"dtype": value.dtype.str[1:], "shape": shape, "bdata": b64encode(value.tobytes()).decode()}
