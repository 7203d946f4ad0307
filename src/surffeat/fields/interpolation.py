"""`transfer`: values at the closest points of another surface."""

from typing import Any

import numpy as np

from surffeat._kernels.threads import in_chunks
from surffeat._remembered import remembered
from surffeat._types import Floats, Ints
from surffeat.fields.values import are_labels, checked_values, on_clean
from surffeat.io import MeshLike, as_surface
from surffeat.surface import Query
from surffeat.surface.clean import Clean

_FLAT = 1e-10  # a face's height over its length, below which rounding would rule its barycentric coordinates
_NEIGHBORS = 12  # two rings of a grid: enough to surround a point of a random cloud
_FARTHEST = 6  # standard deviations of the neighbours. The corners of a randomly sampled square lie within it


def transfer(source: MeshLike, values: Any, target: MeshLike) -> np.ndarray:
    """Give each vertex of `target` the value at the closest point of `source`. The two must be aligned.

    Numbers are interpolated linearly. They are NaN where the closest vertex has no finite value.

    Args:
        source: anything that `compute_features` takes.
        values: an array with a row per vertex of `source`. Integers and booleans are labels, and are never blended.
        target: a mesh, a cloud or any (n, 3) positions. A NaN position gets NaN, or the label -1 (0 if unsigned).
    """
    surface, positions = as_surface(source), as_surface(target).vertices
    values, query = checked_values(values, surface), Query(surface)
    clean, table = query.clean, on_clean(query, values)
    rows = np.flatnonzero(np.isfinite(positions).all(axis=1))
    result = np.full((len(positions), table.shape[1]), {"f": np.nan, "i": -1}.get(values.dtype.kind, 0), values.dtype)
    positions = query.to_clean(positions - query.to_user_position(np.zeros(3)))
    search, locate = (_point_tree(clean), _among_points) if clean.mesh is None else (_face_tree(clean), _in_faces)

    def fill(start: int, stop: int) -> None:
        vertices, weights = locate(clean.points, search, positions[rows[start:stop]])
        result[rows[start:stop]] = table[vertices[:, 0]] if are_labels(values) else _blend(table[vertices], weights)

    in_chunks(fill, len(rows), 2**17 // (table.shape[1] + 8) + 1)
    return result.reshape(len(result), *values.shape[1:])


def _blend(values: Floats, weights: Floats) -> Floats:
    """(m, columns) from (m, k, columns), of which the closest is first. Beside a NaN it is a plain weighted mean."""
    is_known = ~np.isnan(values)
    weights = np.where(is_known.all(axis=1, keepdims=True), weights[..., None], abs(weights[..., None]) * is_known)
    changes = np.where(is_known, values - values[:, :1], 0)
    return values[:, 0] + (weights * changes).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-300)


@remembered
def _face_tree(clean: Clean) -> tuple[Any, Ints]:
    """libigl's tree of the faces that have an area, and those faces."""
    import igl

    assert clean.mesh is not None
    corners = clean.points[clean.mesh.faces]
    sides = corners - corners[:, [1, 2, 0]]
    heights = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / np.square(sides).sum(axis=2).max(axis=1)
    tree, faces = igl.AABB(), clean.mesh.faces[heights >= _FLAT * heights.max()].astype(np.int64)
    tree.init(clean.points, faces)
    return tree, faces


def _in_faces(points: Floats, search: tuple[Any, Ints], positions: Floats) -> tuple[Ints, Floats]:
    """The corners of the closest face and their barycentric weights, the heaviest first."""
    tree, faces = search
    _, face, closest = tree.squared_distance(points, faces, positions)
    spokes = points[faces[face]] - closest[:, None]
    areas = np.linalg.norm(np.cross(spokes[:, [1, 2, 0]], spokes[:, [2, 0, 1]]), axis=2)
    order = np.argsort(-areas, axis=1)
    return np.take_along_axis(faces[face], order, 1), np.take_along_axis(areas, order, 1) / areas.sum(axis=1)[:, None]


@remembered
def _point_tree(clean: Clean) -> Any:
    from scipy.spatial import KDTree

    return KDTree(clean.points)


def _among_points(points: Floats, tree: Any, positions: Floats) -> tuple[Ints, Floats]:
    """The nearest points, in order, and the weights that evaluate a linear fit in their plane (moving least squares).

    The fit's own weights, Franke and Little's, make it pass through the points and fade out at the last.
    """
    vertices = tree.query(positions, range(1, min(_NEIGHBORS, len(points)) + 1))[1]
    centres = points[vertices].mean(axis=1, keepdims=True)
    around = points[vertices] - centres
    variances, axes = np.linalg.eigh(around.mT @ around / vertices.shape[1])
    variances, axes = variances[:, None, 1:], axes[..., 1:]
    reach = _FARTHEST * np.sqrt(np.maximum(variances, 0))
    offsets = around @ axes - ((positions[:, None] - centres) @ axes).clip(-reach, reach)
    distances = np.linalg.norm(offsets, axis=2)
    farthest = 1.01 * distances.max(axis=1, keepdims=True) + 1e-100
    weights = np.square(1 / (distances / farthest + 1e-6) - 1)
    weights /= weights.sum(axis=1, keepdims=True)
    mean = weights[:, None] @ offsets
    offsets -= mean
    inverse = np.linalg.pinv(offsets.mT @ (weights[..., None] * offsets), rtol=1e-9, hermitian=True)
    return vertices, weights * (1 - (offsets @ inverse @ mean.mT)[..., 0])
