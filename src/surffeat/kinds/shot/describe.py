"""SHOT descriptors at chosen vertices."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.lanes import aligned_empty
from surffeat._kernels.threads import in_chunks, per_thread
from surffeat._kernels.vectors import dot, row
from surffeat._remembered import remembered
from surffeat._types import Floats, Ints
from surffeat.geometry.normals import vertex_normals
from surffeat.kinds.shot.frame import axis_signs, to_local, unsigned_axes
from surffeat.kinds.shot.votes import BALLOTS_SHAPE, N_BINS, write_histogram
from surffeat.neighborhoods.balls import BoxTree, box_tree, in_eights, leaves_near, tree_of
from surffeat.surface.clean import Clean

FEWEST_NEIGHBORS = 5


class _Scratch(NamedTuple):
    found: Ints
    local: Floats
    ballots: Ints
    tally: Ints


def describe(clean: Clean, vertices: Ints, radius: float, max_neighbors: int | None) -> Floats:
    """(len(vertices), 352) float32 descriptors, NaN where there is none."""
    voters = _voters(clean)
    if not len(voters):
        return np.full((len(vertices), N_BINS), np.nan, np.float32)
    if len(voters) < len(clean.points):
        vertices = np.where(np.isnan(vertex_normals(clean)[vertices, 0]), -1, vertices).astype(vertices.dtype)
    support = _whole_support(clean)
    if max_neighbors is not None:
        n = len(voters)
        pilots = voters[np.linspace(0, n - 1, 64).astype(int)].astype(np.int32)
        stride = _describe(clean, support, pilots, radius)[1] / max_neighbors
        if stride > 1:  # the points follow a space-filling curve, so a regular choice is an even one
            support = _support(clean, voters[np.arange(0, n - 0.5, stride).astype(int)])
    return _describe(clean, support, vertices, radius)[0]


@remembered
def _voters(clean: Clean) -> Ints:
    """A cloud's points without a normal are strays, and have no say even in the frames."""
    return (
        np.flatnonzero(~np.isnan(vertex_normals(clean)[:, 0])) if clean.mesh is None else np.arange(len(clean.points))
    )


def _support(clean: Clean, chosen: Ints) -> tuple[BoxTree, Floats]:
    return box_tree(clean.points[chosen]), in_eights(vertex_normals(clean)[chosen], 0, np.float32)


@remembered
def _whole_support(clean: Clean) -> tuple[BoxTree, Floats]:
    if len(voters := _voters(clean)) < len(clean.points):
        return _support(clean, voters)
    return tree_of(clean), in_eights(vertex_normals(clean), 0, np.float32)


def _describe(clean: Clean, support: tuple[BoxTree, Floats], vertices: Ints, radius: float) -> tuple[Floats, float]:
    """Return the descriptors and the mean number of neighbours."""
    n_leaves, normals = len(support[0].leaves), vertex_normals(clean)
    out, sizes = np.empty((len(vertices), N_BINS), np.float32), []
    order = np.sort(vertices.astype(np.int64) << 32 | np.arange(len(vertices))) & 0xFFFFFFFF
    scratch = per_thread(
        lambda: _Scratch(
            np.empty((2, n_leaves + 8), np.int32),
            aligned_empty((5, 16 * (n_leaves // 2 + 2)), np.float32),
            aligned_empty(BALLOTS_SHAPE, np.int32),
            np.zeros(N_BINS, np.int64),
        )
    )

    def fill(start: int, stop: int) -> None:
        sizes.append(
            _describe_rows(order[start:stop], vertices, clean.points, normals, *support, radius, scratch(), out)
        )

    in_chunks(fill, len(vertices), min(max(2**23 // n_leaves, 8), 512))  # short even if every point is a neighbour
    return out, sum(sizes) / max(len(vertices), 1)


@kernel
def _describe_rows(
    rows: Ints,
    vertices: Ints,
    points: Floats,
    normals: Floats,
    tree: BoxTree,
    leaf_normals: Floats,
    radius: float,
    scratch: _Scratch,
    out: Floats,
) -> int:
    n_neighbors = count = 0
    for i in range(len(rows)):
        v, descriptor = vertices[rows[i]], out[rows[i]]
        if i and v == vertices[rows[i - 1]]:  # as for the corners of a triangle soup
            for column in range(N_BINS):
                descriptor[column] = out[rows[i - 1], column]
            n_neighbors += count
            continue
        if v >= 0:
            centre = row(points, v)
            n_leaves = leaves_near(tree, centre, radius, scratch.found)
            x_axis, z_axis, n_leaves = unsigned_axes(tree.leaves, scratch.found[0][:n_leaves], centre, radius)
            leaves = scratch.found[0][:n_leaves]
            count = to_local(tree.leaves, leaf_normals, leaves, centre, radius, (x_axis, z_axis), scratch.local)
            n_neighbors += count
            if count >= FEWEST_NEIGHBORS:
                signs = axis_signs(scratch.local, count, dot(z_axis, row(normals, v)))
                write_histogram(scratch.local, count, signs, scratch.ballots, scratch.tally, descriptor)
                continue
        for column in range(N_BINS):
            descriptor[column] = np.nan
    return n_neighbors
