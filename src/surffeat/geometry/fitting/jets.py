"""From a fitted `h - e h^2 = P(u, v)` to the height's first and second derivatives at the vertices that it serves."""

from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import step
from surffeat._kernels.lanes import load8, repeat8, sqrt, store, where
from surffeat._kernels.vectors import dot, minus, set_row, tangents
from surffeat._types import Floats
from surffeat.geometry.fitting.search import CENTRE, LONG_AXIS, NORMAL, SEMI_AXES, SHORT_AXIS, vector_at
from surffeat.geometry.fitting.supports import Supports


class Jets(NamedTuple):
    """Each vertex's height function over the plane `tangents(normal)`. NaN where there is none."""

    coefficients: Floats  # (k, 5) of u, v, u^2, uv and v^2
    normals: Floats
    radii: Floats  # of the supports


def empty_jets(n_vertices: int) -> Jets:
    return Jets(np.empty((n_vertices, 5)), np.empty((n_vertices, 3)), np.empty(n_vertices))


@step
def write_jets(supports: Supports, first: int, n_lanes: int, frames: Floats, fit: Any, rows: Floats, out: Jets) -> None:
    """`fit` is P's coefficients and e. `rows` is scratch: first for the vertices' positions, then for their jets."""
    offsets, vertices = supports.served
    most = 0
    for lane in range(n_lanes):
        owner = supports.owners[first + lane]
        most = max(most, offsets[owner + 1] - offsets[owner])
    for turn in range(most):
        for lane in range(np.uint32(0), np.uint32(n_lanes)):
            owner = supports.owners[np.uint32(first + lane)]
            vertex = vertices[min(np.uint32(offsets[owner] + turn), np.uint32(offsets[owner + 1] - 1))]
            for axis in range(3):
                rows[axis, lane] = supports.vertices[vertex, axis]
        offset = minus(vector_at(rows, 0), vector_at(frames, CENTRE))
        u, v = dot(offset, vector_at(frames, LONG_AXIS)), dot(offset, vector_at(frames, SHORT_AXIS))
        for term, value in enumerate(
            _jet(fit, u, v, 1.0 / load8(frames, SEMI_AXES), 1.0 / load8(frames, SEMI_AXES + 1))
        ):
            store(rows, term, value)
        for lane in range(np.uint32(0), np.uint32(n_lanes)):
            owner = supports.owners[np.uint32(first + lane)]
            vertex = vertices[min(np.uint32(offsets[owner] + turn), np.uint32(offsets[owner + 1] - 1))]
            _write_lane(rows, frames, lane, vertex, out)


@step
def _expansion(coefficients: Floats, u: Any, v: Any) -> tuple[Any, Any, Any, Any, Any, Any]:
    """P's coefficients of 1, u, v, u^2, uv and v^2 about this point."""
    value = along_u = along_v = uu = uv = vv = repeat8(0.0)
    for i in range(4, -1, -1):  # Horner's rule in u, over Horner's rule in v
        inner = inner_v = inner_vv = repeat8(0.0)
        for j in range(4, -1, -1):
            if i + j <= 4:
                coefficient = load8(coefficients, (i + j) * (i + j + 1) // 2 + j)
                inner, inner_v, inner_vv = inner * v + coefficient, inner_v * v + inner, inner_vv * v + inner_v
        uu, uv, vv = uu * u + along_u, uv * u + along_v, vv * u + inner_vv
        value, along_u, along_v = value * u + inner, along_u * u + value, along_v * u + inner_v
    return value, along_u, along_v, uu, uv, vv


@step
def _jet(fit: Any, u: Any, v: Any, per_u: Any, per_v: Any) -> tuple[Any, Any, Any, Any, Any]:
    """Differentiate h - e h^2 = P, in lengths. The left side's derivative is 1 - 2 e h = sqrt(1 - 4 e P)."""
    coefficients, bend = fit
    value, along_u, along_v, uu, uv, vv = _expansion(coefficients, u * per_u, v * per_v)
    steepness = 1.0 - 4.0 * bend * value
    gain = 1.0 / sqrt(where(steepness < 0.25, 0.25, steepness))
    slope_u, slope_v = gain * along_u * per_u, gain * along_v * per_v
    return (
        slope_u,
        slope_v,
        gain * (uu * per_u * per_u + bend * slope_u * slope_u),
        gain * (uv * per_u * per_v + 2.0 * bend * slope_u * slope_v),
        gain * (vv * per_v * per_v + bend * slope_v * slope_v),
    )


@step
def _write_lane(jets: Floats, frames: Floats, lane: Any, vertex: Any, out: Jets) -> None:
    """Turn one jet from the support's axes to `tangents(normal)`."""
    u, v, uu, uv, vv = jets[0, lane], jets[1, lane], jets[2, lane], jets[3, lane], jets[4, lane]
    normal = frames[NORMAL, lane], frames[NORMAL + 1, lane], frames[NORMAL + 2, lane]
    long = frames[LONG_AXIS, lane], frames[LONG_AXIS + 1, lane], frames[LONG_AXIS + 2, lane]
    along_x, along_y = tangents(normal)
    cos, sin = dot(long, along_x), dot(long, along_y)
    xx = uu * cos * cos - uv * cos * sin + vv * sin * sin
    xy = 2 * (uu - vv) * cos * sin + uv * (cos * cos - sin * sin)
    for term, value in enumerate((u * cos - v * sin, u * sin + v * cos, xx, xy, uu + vv - xx)):
        out.coefficients[vertex, term] = value
    set_row(out.normals, vertex, normal)
    out.radii[vertex] = np.sqrt(frames[SEMI_AXES, lane] * frames[SEMI_AXES + 1, lane])
