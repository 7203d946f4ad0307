"""The least-squares gradient at each vertex, in its tangent frame."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, minus, row, set_row, tangents
from surffeat._remembered import remembered
from surffeat._types import Floats
from surffeat.geometry.normals import geometric_normals
from surffeat.geometry.planes import local_planes
from surffeat.geometry.sheet import sheet_of
from surffeat.neighborhoods.nearest import nearest
from surffeat.surface.adjacency import Neighbors
from surffeat.surface.clean import Clean

_CLOUD_NEIGHBORS = 30


class Gradient(NamedTuple):
    """At v it is the sum over the neighbours w of `weights * (f[w] - f[v])`. It is zero where v has no normal."""

    neighbors: Neighbors
    weights: Floats  # (len(neighbors.indices), 2)
    frames: Floats  # (k, 3, 3) the rows are x, y and the normal


@remembered
def gradient(clean: Clean) -> Gradient:
    n = len(clean.points)
    neighbors = _cloud_neighbors(clean) if clean.mesh is None else clean.mesh.ring
    result = Gradient(neighbors, np.zeros((len(neighbors.indices), 2)), np.zeros((n, 3, 3)))
    in_chunks(_fit_gradients, n, 16384, clean.points, geometric_normals(clean), result)
    return result


def _cloud_neighbors(clean: Clean) -> Neighbors:
    """Strays have none, and are nobody's."""
    sheet = sheet_of(clean)
    if not len(sheet.vertices):
        return Neighbors(np.zeros(sheet.n_whole + 1, np.uint32), np.zeros(0, np.uint32))
    count = _CLOUD_NEIGHBORS * local_planes(clean).crowding
    offsets, indices = nearest(sheet.cloud, np.arange(len(sheet.vertices)), count)[0]
    sizes = np.append(0, sheet.spread(np.diff(offsets), 0))
    return Neighbors(np.cumsum(sizes, dtype=np.uint32), sheet.vertices.astype(np.uint32)[indices])


@kernel
def _fit_gradients(start: int, stop: int, points: Floats, normals: Floats, out: Gradient) -> None:
    (offsets, indices), weights, frames = out
    for v in range(start, stop):
        if np.isnan(normals[v, 0]):
            continue
        x_axis, y_axis = tangents(row(normals, v))
        set_row(frames[v], 0, x_axis)
        set_row(frames[v], 1, y_axis)
        set_row(frames[v], 2, row(normals, v))
        xx = xy = yy = 0.0
        for i in range(offsets[v], offsets[v + 1]):
            edge = minus(row(points, indices[i]), row(points, v))
            x, y = dot(edge, x_axis), dot(edge, y_axis)
            weights[i, 0], weights[i, 1] = x, y
            xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
        ridge = 1e-9 * (xx + yy) + 1e-150  # for neighbours on one line
        xx, yy = xx + ridge, yy + ridge
        for i in range(offsets[v], offsets[v + 1]):
            x, y = weights[i, 0] / (xx * yy - xy * xy), weights[i, 1] / (xx * yy - xy * xy)
            weights[i, 0], weights[i, 1] = yy * x - xy * y, xx * y - xy * x
