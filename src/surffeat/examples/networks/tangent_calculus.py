"""DeltaConv's gradient, divergence and curl on a point cloud, by moving least squares."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import bsr_array, csr_array
from scipy.spatial import KDTree

from surffeat._types import Floats, Ints

_N_NEIGHBORS = 20
_RIDGE = 1e-3


class TangentCalculus(NamedTuple):
    """A vector field has 2n rows: 2i and 2i + 1 are point i's coordinates in its frame."""

    frames: Floats  # (n, 2, 3): right-handed about the normal
    neighbors: Ints  # (n, k), the point itself included
    gradient: csr_array  # (2n, n)
    div_curl: csr_array  # (2n, 2n): from a vector field to each point's divergence and curl
    hodge: csr_array  # (2n, 2n): from those to the field's Hodge Laplacian, -(G div + J G curl)


def tangent_calculus(points: Floats, normals: Floats) -> TangentCalculus:
    """Build the operators, in the points' units, from quadratic fits to each point's nearest neighbours."""
    n, k = len(points), min(_N_NEIGHBORS, len(points))
    distances, neighbors = KDTree(points).query(points, range(1, k + 1))
    spacing = distances.mean() or 1.0
    frames = _tangent_frames(normals)
    # In units of the spacing, the ridge biases a dense cloud no more than a sparse one.
    offsets = (points[neighbors] - points[:, None]) / spacing
    u, v = np.moveaxis(offsets @ frames.mT, 2, 0)
    basis = np.stack([np.ones_like(u), u, v, u * u, u * v, v * v], axis=1)
    weights = np.exp(-((distances / spacing) ** 2))
    weighted = basis * (weights / weights.sum(axis=1, keepdims=True))[:, None]
    fit = np.linalg.solve(weighted @ basis.mT + np.diag([0] + 5 * [_RIDGE]), weighted)
    gradient = fit[:, 1:3].mT / spacing  # (n, k, 2)

    _, hu, hv, huu, huv, hvv = np.moveaxis(fit @ (offsets @ normals[:, :, None]), 1, 0)
    slope = np.stack([hu + 2 * huu * u + huv * v, hv + huv * u + 2 * hvv * v], axis=2)
    # The patch has tangents T = frame + slope * normal and metric g = I + slope slope^T at each neighbour.
    raised = gradient - slope * ((gradient * slope).sum(axis=2) / (1 + (slope * slope).sum(axis=2)))[..., None]
    in_space = raised @ frames + (raised * slope).sum(axis=2)[..., None] * normals[:, None]
    divergence = np.einsum("nkc,nkbc->nkb", in_space, frames[neighbors])

    def matrix(blocks: Floats) -> csr_array:
        shape = (2 * n, blocks.shape[3] * n)
        return bsr_array((blocks.reshape(n * k, 2, -1), neighbors.ravel(), np.arange(n + 1) * k), shape).tocsr()

    return TangentCalculus(
        frames,
        neighbors,
        matrix(gradient[..., None]),
        matrix(np.stack([divergence, _quarter_turn(divergence)], axis=2)),
        matrix(-np.stack([gradient, _quarter_turn(gradient)], axis=3)),
    )


def _quarter_turn(vectors: Floats) -> Floats:
    return vectors[..., ::-1] * [-1, 1]


def _tangent_frames(normals: Floats) -> Floats:
    x = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    return np.stack([x, np.cross(normals, x)], axis=1)
