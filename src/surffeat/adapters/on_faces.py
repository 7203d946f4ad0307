"""Points spread evenly over a mesh's faces, and features there."""

from typing import NamedTuple

import numpy as np

from surffeat._files import PathLike
from surffeat._types import Bools, Floats, Ints
from surffeat.compute import Recipe
from surffeat.errors import SurfaceError
from surffeat.features import Features
from surffeat.kinds.coordinates import Normals
from surffeat.kinds.curvature import PrincipalDirections
from surffeat.kinds.protocol import Kind
from surffeat.surface import Query, Surface

_GOLDEN_RATIO = (1 + 5**0.5) / 2


class FacePoints(NamedTuple):
    """Points on a surface's faces, in the caller's numbering."""

    triangle: Ints  # (n,)
    corners: Ints  # (n, 3)
    barycentric: Floats  # (n, 3)
    normals: Floats  # (n, 3) the faces' unit normals, on the side that the repaired surface faces


def interpolated(at_corners: Floats, weights: Floats) -> Floats:
    """Blend (n, 3, columns) values with (n, 3) weights."""
    return np.einsum("nkc,nk->nc", at_corners, weights)


def sample_faces(
    surface: Surface, kinds: dict[str, Kind], count: int, seed: int, cache: PathLike | None
) -> tuple[FacePoints, Ints, Floats, list[str]]:
    """Draw points on the faces that have a valid corner.

    Returns them, each one's heaviest valid corner, their (count, columns) features, and the columns' names.
    """
    if surface.is_cloud:
        raise SurfaceError('sample="surface" needs faces, and this is a point cloud')
    points = _draw(surface, count, seed, surface.used)
    if cache is None:  # a cache holds all the rows, so that one entry serves every seed
        vertices = np.unique(points.corners)
        features, _ = Recipe(kinds, at=vertices, dtype=np.float32).apply(surface, None)
        rows: Ints = np.searchsorted(vertices, points.corners)
    if cache is not None or not features.valid[rows].any(axis=1).all():
        features, complaint = Recipe(kinds, dtype=np.float32, cache=cache).apply(surface, None)
        if not features.valid.any():
            raise SurfaceError(f"no face can be sampled: {complaint}")
        if not features.valid[points.corners].any(axis=1).all():
            points = _draw(surface, count, seed, features.valid)
        rows = points.corners
    weights = np.maximum(points.barycentric, 1e-12) * features.valid[rows]
    weights /= weights.sum(axis=1, keepdims=True)
    heaviest = np.arange(count), weights.argmax(axis=1)
    return points, points.corners[heaviest], _blend(features, kinds, points, rows, weights), features.columns


def _blend(features: Features, kinds: dict[str, Kind], points: FacePoints, rows: Ints, weights: Floats) -> Floats:
    blocks = []
    for name, kind in kinds.items():
        if isinstance(kind, Normals):
            blocks.append(points.normals)
        elif isinstance(kind, PrincipalDirections):  # their signs are arbitrary, so a mean could cancel
            blocks.append(features[name][rows[np.arange(len(rows)), weights.argmax(axis=1)]])
        else:
            blocks.append(interpolated(features[name][rows], weights))
    return np.hstack(blocks, dtype=np.float32)


def _draw(surface: Surface, count: int, seed: int, is_usable: Bools) -> FacePoints:
    """A randomly shifted Fibonacci lattice, laid over the faces end to end: each gets its share to within one point."""
    query, rng = Query(surface), np.random.default_rng(seed)
    assert query.clean.mesh is not None
    points, faces = query.clean.points, query.clean.mesh.faces
    normals = np.cross(points[faces[:, 1]] - points[faces[:, 0]], points[faces[:, 2]] - points[faces[:, 0]])
    sizes = np.linalg.norm(normals, axis=1) * is_usable[query.first_rows()][faces].any(axis=1)
    ends, steps = np.cumsum(sizes), rng.permutation(count)
    places = (steps + rng.uniform(1e-6, 1 - 1e-6)) / count * ends[-1]
    chosen = np.searchsorted(ends, places)
    outward = np.sqrt(np.clip((ends[chosen] - places) / sizes[chosen], 0, 1))  # area grows with its square
    across = (steps * _GOLDEN_RATIO + rng.random()) % 1
    barycentric = np.column_stack([1 - outward, outward * (1 - across), outward * across])
    triangle, corners = _as_given(surface, _sharpest_corner_first(points, faces[chosen]))
    return FacePoints(triangle, corners, barycentric, normals[chosen] / sizes[chosen, None])


def _sharpest_corner_first(points: Floats, faces: Ints) -> Ints:
    """From any other corner of a thin face, the lattice would be sheared into streaks."""
    opposite_sides = points[faces[:, [1, 2, 0]]] - points[faces[:, [2, 0, 1]]]
    sharpest = np.linalg.norm(opposite_sides, axis=2).argmin(axis=1)
    return np.take_along_axis(faces, (sharpest[:, None] + np.arange(3)) % 3, axis=1)


def _as_given(surface: Surface, repaired_faces: Ints) -> tuple[Ints, Ints]:
    """The caller's face for each repaired one, with its corners in that order. Welded copies may differ in label."""
    assert surface.faces is not None
    renumbered = surface.repaired_index[surface.faces]
    candidates = np.flatnonzero(np.isin(renumbered, repaired_faces).all(axis=1))
    keys = np.sort(np.vstack([renumbered[candidates], repaired_faces]), axis=1)
    _, first, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    triangle = candidates[first[group.ravel()[len(candidates) :]]]
    order = (repaired_faces[:, :, None] == renumbered[triangle][:, None, :]).argmax(axis=2)
    return triangle, np.take_along_axis(surface.faces[triangle], order, axis=1)
