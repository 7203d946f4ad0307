"""A cloud as seen from all round. Only one side of a solid's wall is ever seen, however thin the wall is."""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, row, tangents
from surffeat._types import Floats, Ints

_MOST_VIEWED_POINTS, _MOST_PIXELS = 2**16, 512
# Towards a cube's faces, edges and corners, askew so that no box is seen edge on.
_VIEWS = (np.indices((3, 3, 3)).reshape(3, -1).T[:13] - 1) @ [
    [0.96, 0.2, -0.19],
    [-0.17, 0.97, 0.17],
    [0.22, -0.13, 0.97],
]
_VIEWS /= np.linalg.norm(_VIEWS, axis=1, keepdims=True)


def sightings(points: Floats, normals: Floats, reach: float) -> Floats:
    """(n, 2) how often each point's front is seen less how often its back is, and the sum of the two.

    `reach` is the typical distance to the twelfth nearest point.
    """
    stride, result = len(points) // _MOST_VIEWED_POINTS + 1, np.zeros((len(points), 2), np.float32)
    viewed = points[::stride] - points[::stride].mean(axis=0)
    radius = np.sqrt(np.einsum("ij,ij->i", viewed, viewed).max()) + 1e-300
    side = int(min(2 * radius / (1.2 * reach * stride**0.5 + 1e-300), _MOST_PIXELS)) + 1  # five points to a pixel
    viewed, turned = viewed / radius, np.ascontiguousarray(normals[::stride])
    by_view = np.zeros((len(_VIEWS), len(viewed), 2), np.float32)

    def look(start: int, stop: int) -> None:
        for view, out in zip(_VIEWS[start:stop], by_view[start:stop], strict=True):
            for towards in (view, -view):
                _look(viewed, turned, tuple(towards), np.full((side, side), -2.0), np.full((side, side), -1), out)

    in_chunks(look, len(_VIEWS), _MOST_VIEWED_POINTS // len(viewed))
    seen = by_view.sum(axis=0)
    seen[:, 1] += seen[:, 1].mean() / 4  # so that what is seldom seen counts for little
    result[::stride] = seen
    return result


@kernel
def _look(points: Floats, normals: Floats, towards: tuple, depths: Floats, front: Ints, out: Floats) -> None:
    """Add a sighting to the foremost point of each pixel. The points lie in the unit ball."""
    (right, up), half = tangents(towards), 0.4999 * len(depths)
    for v in range(len(points)):
        point = row(points, v)
        x, y = int((dot(point, right) + 1) * half), int((dot(point, up) + 1) * half)
        if dot(point, towards) > depths[x, y]:
            depths[x, y], front[x, y] = dot(point, towards), v
    for x in range(len(front)):
        for y in range(len(front)):
            if front[x, y] >= 0:
                cosine = dot(row(normals, front[x, y]), towards)
                out[front[x, y], 0] += cosine
                out[front[x, y], 1] += abs(cosine)
