"""Generated meshes, as `(vertices, faces)` with outward faces, for demos, tests and benchmarks."""

import numpy as np

from surffeat._types import Floats, Ints


def subdivide(vertices: Floats, faces: Ints) -> tuple[Floats, Ints]:
    """Cut each triangle into four at its edges' midpoints. The old vertices keep their numbers."""
    n = len(vertices)
    ends = np.roll(faces, -1, axis=1)
    edges, edge_of_side = np.unique(np.minimum(faces, ends) * n + np.maximum(faces, ends), return_inverse=True)
    (a, b, c), (ab, bc, ca) = faces.T, n + edge_of_side.reshape(-1, 3).T
    quarters = np.stack([a, ab, ca, b, bc, ab, c, ca, bc, ab, bc, ca], axis=1).reshape(-1, 3)
    return np.concatenate([vertices, (vertices[edges // n] + vertices[edges % n]) / 2]), quarters


def icosphere(subdivisions: int = 3, radius: float = 1.0) -> tuple[Floats, Ints]:
    """A subdivided icosahedron, with 10 * 4**subdivisions + 2 vertices."""
    golden = (1 + 5**0.5) / 2
    vertices = np.array([np.roll([0, a, b * golden], axis) for axis in range(3) for a in (-1, 1) for b in (-1, 1)])
    vertices, faces = _convex_hull(vertices / np.hypot(1, golden))
    for _ in range(subdivisions):
        vertices, faces = subdivide(vertices, faces)
        vertices /= np.linalg.norm(vertices, axis=1, keepdims=True)
    return vertices * radius, faces


def torus(around: int = 64, across: int = 32, major: float = 1.0, minor: float = 0.4) -> tuple[Floats, Ints]:
    """A torus about the z axis, with `around * across` vertices."""
    i, j = np.divmod(np.arange(around * across), across)
    longitude, latitude = 2 * np.pi * i / around, 2 * np.pi * j / across
    from_axis = major + minor * np.cos(latitude)
    vertices = np.column_stack([from_axis * np.cos(longitude), from_axis * np.sin(longitude), minor * np.sin(latitude)])
    next_i, next_j = (i + 1) % around, (j + 1) % across
    return vertices, _split_quads(i * across + j, next_i * across + j, next_i * across + next_j, i * across + next_j)


def sheet(side: int = 32) -> tuple[Floats, Ints]:
    """The unit square in the xy plane, facing +z, with `side * side` vertices."""
    i, j = np.divmod(np.arange(side * side), side)
    corner = np.flatnonzero((i < side - 1) & (j < side - 1))
    vertices = np.column_stack([i, j, np.zeros(side * side)]) / (side - 1)
    return vertices, _split_quads(corner, corner + side, corner + side + 1, corner + 1)


def blob(n_vertices: int = 2500, seed: int = 0) -> tuple[Floats, Ints]:
    """A smooth closed shape with bumps and dents and no symmetry, about 1 in radius. Each seed gives another."""
    rng = np.random.default_rng(seed)
    index = np.arange(n_vertices)
    height = 1 - (2 * index + 1) / n_vertices
    angle = np.pi * (3 - 5**0.5) * index
    from_axis = np.sqrt(1 - height**2)
    directions, faces = _convex_hull(np.column_stack([from_axis * np.cos(angle), from_axis * np.sin(angle), height]))
    waves = zip(rng.normal(scale=2.5, size=(8, 3)), rng.uniform(0, 2 * np.pi, 8), strict=True)
    radii = np.exp(0.08 * sum(np.sin((directions * wave).sum(axis=1) + phase) for wave, phase in waves))
    return directions * radii[:, None] * [1.0, 0.8, 0.65], faces


def _convex_hull(points: Floats) -> tuple[Floats, Ints]:
    from scipy.spatial import ConvexHull

    faces = ConvexHull(points).simplices.astype(np.int64)
    inward = np.linalg.det(points[faces]) < 0
    faces[inward] = faces[inward, ::-1]
    return points, faces


def _split_quads(a: Ints, b: Ints, c: Ints, d: Ints) -> Ints:
    return np.stack([a, b, c, a, c, d], axis=1).reshape(-1, 3)
