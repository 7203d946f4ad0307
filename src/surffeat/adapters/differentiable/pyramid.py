"""The levels of `geometry.fitting`'s pyramid as functions of the points. Their graphs and groups are the core's."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from surffeat.adapters.differentiable.algebra import beside, dot, frames_of, ratio, root, summed, unit, valued
from surffeat.adapters.differentiable.normals import cloud_normals, mesh_normals_and_areas
from surffeat.geometry.fitting.levels import LEAST_RIM_SHARE, LEAST_SQUARE, Level
from surffeat.geometry.fitting.prepared import prepared
from surffeat.neighborhoods.nearest import owners
from surffeat.surface.adjacency import Mesh
from surffeat.surface.clean import Clean

_ROUND = 1e-6  # an ellipse whose moments differ by less has no axis to follow


class MovingLevel(NamedTuple):
    points: Tensor
    normals: Tensor
    weights: Tensor
    long_axes: Tensor
    semi_axes: Tensor


class MovingPyramid:
    """`fixed` is the core's pyramid. Indexing gives its levels as tensors, made when first asked for."""

    def __init__(self, points: Tensor, clean: Clean) -> None:
        surface = prepared(clean)
        self.fixed, finest = surface.pyramid, surface.pyramid[0]
        vertices, rims = beside(points, surface.vertices), None
        if surface.mesh is None:
            known = np.zeros_like(clean.points)
            known[surface.vertices] = finest.normals
            normals, weights = cloud_normals(points, clean, known)[vertices], beside(points, finest.weights)
        else:
            normals, weights = mesh_normals_and_areas(points[vertices], surface.mesh.faces)
            rims = _rims(points[vertices], surface.mesh)
        self._levels = [self._level(finest, points[vertices], normals, weights, rims)]

    def __getitem__(self, height: int) -> MovingLevel:
        while (above := len(self._levels)) <= height:
            fixed, fine = self.fixed[above], self._levels[-1]
            points, normals, weights = _averages(fine, beside(fine.points, self.fixed.parents[above - 1]), fixed)
            self._levels.append(self._level(fixed, points, _smoothed(normals, points, fixed), weights, None))
        return self._levels[height]

    def height_of(self, level: Level) -> int:
        return next(height for height in range(len(self.fixed.parents) + 1) if self.fixed[height] is level)

    def blurred(self, values: Tensor, height: int, sweeps: int) -> Tensor:
        """As `Pyramid.blurred`."""
        nodes, others, counts = _links(values, self.fixed[height])
        for _ in range(sweeps):
            values = values.index_add(0, nodes, values[others]) / (1 + counts[:, None])
        return values

    def _level(
        self, fixed: Level, points: Tensor, normals: Tensor, weights: Tensor, rims: Tensor | None
    ) -> MovingLevel:
        normals = valued(normals * beside(points, fixed.normals.any(axis=1))[:, None], fixed.normals)
        long_axes, semi_axes = _ellipses(fixed, points, normals, rims, self.fixed.is_cloud)
        return MovingLevel(
            points, normals, weights, valued(long_axes, fixed.long_axes), valued(semi_axes, fixed.semi_axes)
        )


def _links(like: Tensor, level: Level) -> tuple[Tensor, Tensor, Tensor]:
    """The two ends of each link, and each node's number of links."""
    counts = np.diff(level.graph.offsets).astype(float)
    return beside(like, owners(level.graph)), beside(like, level.graph.indices), beside(like, counts)


def _rims(points: Tensor, mesh: Mesh) -> Tensor | None:
    face, corner = np.divmod(np.flatnonzero(mesh.mates == np.arange(len(mesh.mates))), 3)
    if not len(face):
        return None
    starts, ends = beside(points, mesh.faces[face, corner]), beside(points, mesh.faces[face, (corner + 1) % 3])
    return summed(unit(points[ends] - points[starts]).repeat(2, 1), torch.cat([starts, ends]), len(points))


def _averages(fine: MovingLevel, parents: Tensor, fixed: Level) -> tuple[Tensor, Tensor, Tensor]:
    """As `merging._average_children`."""
    m = len(fixed.points)
    weights = summed(fine.weights, parents, m)
    shares = ratio(fine.weights, weights[parents])[:, None]
    centroids, normals = summed(shares * fine.points, parents, m), summed(shares * fine.normals, parents, m)
    lifts = summed(shares * dot(fine.points - centroids[parents], fine.normals)[:, None], parents, m) / 2
    return valued(centroids + lifts * normals, fixed.points), normals, weights


def _smoothed(normals: Tensor, points: Tensor, fixed: Level) -> Tensor:
    """As `merging._smooth_normals`."""
    nodes, others, counts = _links(points, fixed)
    nearness = 1 / (points[others] - points[nodes]).square().sum(1).clamp_min(1e-50)
    weights = (4 * counts[nodes] * nearness / summed(nearness, nodes, len(points))[nodes]).clamp_max(1)
    return unit((normals * (0.5 * counts + 1)[:, None]).index_add(0, nodes, normals[others] * weights[:, None] ** 2))


def _ellipses(
    fixed: Level, points: Tensor, normals: Tensor, rims: Tensor | None, is_round: bool
) -> tuple[Tensor, Tensor]:
    """As `levels._measure_ellipses`, but in the frame of the core's axes, from which they turn by an angle of zero."""
    (nodes, others, counts), frames = _links(points, fixed), frames_of(normals, beside(points, fixed.long_axes))
    edges = points[others] - points[nodes]
    u, v = dot(frames[nodes, :2], edges[:, None]).unbind(1)
    uu, uv, vv = summed(torch.stack([u * u, u * v, v * v], 1), nodes, len(points)).unbind(1)

    def along(angles: Tensor) -> Tensor:
        return uu * angles.cos() ** 2 + uv * (2 * angles).sin() + vv * angles.sin() ** 2

    angles = _angles(uu - vv, 2 * uv, uu - vv > _ROUND * (uu + vv)) / 2
    if rims is not None:
        rim_u, rim_v = dot(frames[:, :2], rims[:, None]).unbind(1)
        is_rim = root(rim_u * rim_u + rim_v * rim_v) > 0
        of_rims = _angles(rim_u, rim_v, is_rim)
        angles = torch.where(is_rim & (along(of_rims) > LEAST_RIM_SHARE * (uu + vv)), of_rims, angles)
    angles = angles - angles.detach()
    larger = (uu + vv) / 2 if is_round else along(angles)
    squares = torch.stack([larger, uu + vv - larger], 1) * (2 / counts.clamp_min(1))[:, None]
    shortest = torch.zeros_like(uu).scatter_reduce(0, nodes, dot(edges, edges), "amin", include_self=False)
    long_axes = frames[:, 0] * angles.cos()[:, None] + frames[:, 1] * angles.sin()[:, None]
    return long_axes, root(torch.maximum(squares, LEAST_SQUARE * shortest[:, None]))


def _angles(x: Tensor, y: Tensor, has_angle: Tensor) -> Tensor:
    return torch.atan2(torch.where(has_angle, y, 0), torch.where(has_angle, x, 1))
