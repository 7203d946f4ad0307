"""Farthest-point sampling."""

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._types import Floats, Ints


def farthest_points(points: Floats, count: int) -> Ints:
    """Return `count` distinct rows of the (n, 3) finite `points`, or all n, each the farthest from those before it.

    The first is the farthest from the points' mean, so only exact ties depend on pose or order.
    A longer sample starts with the shorter one.
    """
    samples = np.empty(min(count, len(points)), np.int64)
    if not len(samples):
        return samples
    centred = np.array(points.T, np.float64, order="C")
    centred -= centred.mean(axis=1, keepdims=True)
    order, starts = _grid_cells(centred)
    x = centred.take(order, axis=1)
    low, high = (np.ascontiguousarray(bound.reduceat(x, starts[:-1], axis=1)) for bound in (np.minimum, np.maximum))
    samples[0] = np.einsum("ij,ij->j", x, x).argmax()
    _sample(x, starts, low, high, np.full(len(order), np.inf), np.full(len(starts) - 1, np.inf), samples)
    return order[samples]


def _grid_cells(x: Floats) -> tuple[Ints, Ints]:
    """Sort a surface's points into cells of a few hundred. Return their order, and where each cell starts in it."""
    side = min(1 + int((x.shape[1] / 600) ** 0.5), 40)  # 40**3 fits 16 bits, which numpy sorts in linear time
    low = x.min(axis=1, keepdims=True)
    i, j, k = ((x - low) * ((side - 0.01) / (np.ptp(x, axis=1).max() or 1.0))).astype(np.uint16)
    cell = (i * side + j) * side + k
    sizes = np.bincount(cell)
    return np.argsort(cell, kind="stable"), np.concatenate([[0], np.cumsum(sizes[sizes > 0])])


@kernel
def _sample(x: Floats, starts: Ints, low: Floats, high: Floats, gap: Floats, widest: Floats, out: Ints) -> None:
    """Continue from `out[0]`. `gap` is each point's squared distance to the sample, `widest` each cell's largest."""
    for taken in range(1, len(out)):
        last = out[taken - 1]
        gap[last] = -1.0  # below a duplicate's 0, so that it is never taken again
        best = 0
        for cell in range(len(widest)):
            to_box = 0.0
            for axis in range(3):
                to_box += max(low[axis, cell] - x[axis, last], x[axis, last] - high[axis, cell], 0.0) ** 2
            if to_box <= widest[cell]:
                widest[cell] = _narrow_gaps(x, last, starts[cell], starts[cell + 1], gap)
            if widest[cell] > widest[best]:
                best = cell
        farthest = starts[best]
        while gap[farthest] < widest[best]:
            farthest += 1
        out[taken] = farthest


@step
def _narrow_gaps(x: Floats, sample: int, start: int, stop: int, gap: Floats) -> float:
    a, b, c = x[0, sample], x[1, sample], x[2, sample]
    widest = -1.0
    for point in range(start, stop):
        gap[point] = min(gap[point], (x[0, point] - a) ** 2 + (x[1, point] - b) ** 2 + (x[2, point] - c) ** 2)
        widest = max(widest, gap[point])
    return widest
