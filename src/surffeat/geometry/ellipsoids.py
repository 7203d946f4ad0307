"""The mean and the principal variances of the points around a centre."""

from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel, step
from surffeat._kernels.lanes import count_set, peek, repeat8, total, where
from surffeat._kernels.linalg import add_outer_product, bilinear_form, major_and_minor_axes
from surffeat._kernels.threads import in_chunks, per_thread
from surffeat._kernels.vectors import Vector, dot, minus, plus, row, scaled, set_row, triple
from surffeat._types import Floats, Ints
from surffeat.neighborhoods.balls import BoxTree, leaves_near, tree_of, vectors_of
from surffeat.surface.adjacency import Neighbors
from surffeat.surface.clean import Clean

_ROUNDING = 1 + 1e-9  # on the squared radius, so that a lattice point on the ball's edge is inside in any pose


class Ellipsoids(NamedTuple):
    """One for each centre. With no points, all but the count is NaN."""

    normals: Floats  # (m, 3) the direction of least variance, of either sign
    variances: Floats  # (m, 3) the largest first
    heights: Floats  # (m,) of the mean over the centre, along the normal
    counts: Ints  # (m,) of the points, with the centre

    def breadth(self) -> Floats:
        """0 for a line, 1 for a disc or a ball."""
        return self.variances[:, 1] / (self.variances[:, 0] + 1e-300)

    def thickness(self) -> Floats:
        """0 for a plane, 1 for a ball or a rod."""
        return self.variances[:, 2] / (self.variances[:, 1] + 1e-300)


def ellipsoids_of(points: Floats, centres: Ints, neighbors: Neighbors, out: Ellipsoids | None = None) -> Ellipsoids:
    """Those of each centre together with its listed neighbours."""
    out = out or empty_ellipsoids(len(centres))
    _fit_lists(points, centres, neighbors, out)
    return out


def ellipsoids_within(clean: Clean, centres: Floats, radii: Floats, taper: float = 0.0) -> Ellipsoids:
    """Those of the points in balls around any positions, weighted by `1 - taper * (distance / radius)^2`."""
    tree, out = tree_of(clean), empty_ellipsoids(len(centres))
    found = per_thread(lambda: np.empty((2, len(tree.leaves) + 8), np.int32))
    size = chunk_size(clean)
    radii = np.minimum(radii, 1e50)
    in_chunks(lambda start, stop: _fit_balls(start, stop, tree, centres, radii, taper, found(), out), len(radii), size)
    return out


def distinct(vertices: Ints) -> Ints:
    """The vertices other than -1, once each and in the order of place, in which their balls are quickest to search."""
    return np.flatnonzero(np.bincount(vertices + 1)[1:])


def chunk_size(clean: Clean) -> int:
    """How many balls make a chunk that is short even if every point is in every ball."""
    return min(max(2**28 // len(tree_of(clean).leaves), 8), 4096)


def empty_ellipsoids(count: int) -> Ellipsoids:
    """Room for `count` of them."""
    return Ellipsoids(np.empty((count, 3)), np.empty((count, 3)), np.empty(count), np.empty(count, np.int32))


@step
def totals(matrix: Any) -> Any:
    """Sum the lanes of a symmetric matrix."""
    xx, yy, zz, xy, xz, yz = matrix
    return total(xx), total(yy), total(zz), total(xy), total(xz), total(yz)


@step
def _write(out: Ellipsoids, i: int, weight: float, summed: Vector, moments: Any) -> None:
    """Diagonalise the covariance, given the weighted sums of 1, of the offsets and of their outer products."""
    mean = scaled(summed, 1 / weight)
    scatter = add_outer_product(moments, summed, scaled(mean, -1.0))
    major, minor = major_and_minor_axes(scatter)
    most, least = bilinear_form(scatter, major, major), bilinear_form(scatter, minor, minor)
    middle = scatter[0] + scatter[1] + scatter[2] - most - least
    set_row(out.normals, i, minor)
    set_row(out.variances, i, scaled((most, abs(middle), min(abs(least), abs(middle))), 1 / weight))
    out.heights[i] = dot(mean, minor)


@kernel
def _fit_lists(points: Floats, centres: Ints, neighbors: Neighbors, out: Ellipsoids) -> None:
    for i in range(len(centres)):
        centre, summed, moments = triple(points, centres[i]), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        for j in range(neighbors.offsets[i], neighbors.offsets[i + 1]):
            offset = minus(triple(points, neighbors.indices[j]), centre)
            summed, moments = plus(summed, offset), add_outer_product(moments, offset, offset)
        out.counts[i] = 1 + neighbors.offsets[i + 1] - neighbors.offsets[i]
        _write(out, i, float(out.counts[i]), summed, moments)


@kernel
def _fit_balls(
    start: int, stop: int, tree: BoxTree, centres: Floats, radii: Floats, taper: float, found: Ints, out: Ellipsoids
) -> None:
    for i in range(start, stop):
        centre, limit, zero = row(centres, i), radii[i] * radii[i] * _ROUNDING, repeat8(0.0)
        count, weight, summed, moments = 0, zero, (zero, zero, zero), (zero, zero, zero, zero, zero, zero)
        for leaf in range(leaves_near(tree, centre, radii[i] * _ROUNDING, found)):
            offsets = minus(vectors_of(tree.leaves, peek(found, (0, leaf))), centre)
            squares = dot(offsets, offsets)
            weights = where(squares <= limit, 1 - squares * (taper / limit), 0)
            weighted = scaled(offsets, weights)
            count, weight = count + count_set(squares <= limit), weight + weights
            summed, moments = plus(summed, weighted), add_outer_product(moments, weighted, offsets)
        out.counts[i] = count
        _write(out, i, total(weight), (total(summed[0]), total(summed[1]), total(summed[2])), totals(moments))
