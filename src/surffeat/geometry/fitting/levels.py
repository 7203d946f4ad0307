"""One level of detail of a surface: nodes with normals and weights, and the graph that joins them."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.linalg import major_axis_2d
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, minus, plus, scaled, set_row, tangents, triple
from surffeat._types import Floats
from surffeat.surface.adjacency import Neighbors

LEAST_SQUARE = 0.3  # of a semi-axis, in the shortest edge's: for edges in one line, or along a noisy normal
LEAST_RIM_SHARE = 0.21  # of the second moments along a rim, for the axes to follow it
_CHUNK = 8192


class Level(NamedTuple):
    """A node's ellipse has the second moments of its edges. On equilateral triangles it is the circle of one edge."""

    points: Floats
    normals: Floats  # zero where there is none
    weights: Floats
    graph: Neighbors  # symmetric
    most_neighbors: int
    long_axes: Floats  # (m, 3) the direction in which each node's ellipse is longest
    semi_axes: Floats  # (m, 2) the longer first

    @property
    def spacings(self) -> Floats:
        """The distance between nodes. On long triangles it is that of the short edges."""
        long, short = self.semi_axes.T
        return np.minimum(np.sqrt(long * short), 1.5 * short)


def make_level(
    points: Floats, normals: Floats, weights: Floats, graph: Neighbors, *, is_round: bool, rims: Floats | None = None
) -> Level:
    """Measure the nodes' ellipses. A cloud's are round, since its links point in random directions.

    `rims` holds the direction of the mesh's boundary at each node, or zeros. It is overwritten.
    """
    most_neighbors = int((graph.offsets[1:] - graph.offsets[:-1]).max())
    long_axes = np.zeros_like(points) if rims is None else rims
    level = Level(points, normals, weights, graph, most_neighbors, long_axes, np.empty((len(points), 2)))
    in_chunks(_measure_ellipses, len(points), _CHUNK, is_round, level)
    return level


@kernel
def _measure_ellipses(start: int, stop: int, is_round: bool, level: Level) -> None:
    offsets, indices = level.graph
    for node in range(np.uint32(start), np.uint32(stop)):
        along_u, along_v = tangents(triple(level.normals, node))
        uu, uv, vv, shortest = 0.0, 0.0, 0.0, np.inf
        for i in range(offsets[node], offsets[node + 1]):
            edge = minus(triple(level.points, indices[i]), triple(level.points, node))
            u, v = dot(edge, along_u), dot(edge, along_v)
            uu, uv, vv = uu + u * u, uv + u * v, vv + v * v
            shortest = min(shortest, dot(edge, edge))
        rim = triple(level.long_axes, node)
        cos, sin = _long_axis(uu, uv, vv, dot(rim, along_u), dot(rim, along_v))
        larger = (uu + vv) / 2 if is_round else _along(uu, uv, vv, cos, sin)
        share = 2 / max(offsets[node + 1] - offsets[node], 1)
        set_row(level.long_axes, node, plus(scaled(along_u, cos), scaled(along_v, sin)))
        least = LEAST_SQUARE * shortest if shortest < np.inf else 1e-200
        level.semi_axes[node, 0] = np.sqrt(max(share * larger, least))
        level.semi_axes[node, 1] = np.sqrt(max(share * (uu + vv - larger), least))


@step
def _along(uu: float, uv: float, vv: float, cos: float, sin: float) -> float:
    return uu * cos * cos + 2 * uv * cos * sin + vv * sin * sin


@step
def _long_axis(uu: float, uv: float, vv: float, rim_u: float, rim_v: float) -> tuple[float, float]:
    """The second moments' major axis. But on a narrow strip the axes follow the rim, which its diagonals would hide."""
    if rim_u * rim_u + rim_v * rim_v > 1e-200:
        length = np.sqrt(rim_u * rim_u + rim_v * rim_v)
        cos, sin = rim_u / length, rim_v / length
        share = _along(uu, uv, vv, cos, sin) / (uu + vv)
        if share > LEAST_RIM_SHARE:
            return (cos, sin) if share > 0.4999 else (-sin, cos)
    return major_axis_2d(uu, uv, vv)
