"""Surfaces whose answers are known, and ways to compare with them."""

import warnings

import numpy as np
from scipy.spatial.transform import Rotation

import surffeat as sf
from surffeat.shapes import blob, icosphere, sheet, torus

MAIN_KINDS = ["curvature", "hks", "shot"]


def feature(mesh, kind, **options):
    """One kind's array, in float64."""
    return sf.compute_features(mesh, {"only": kind}, dtype=np.float64, **options)["only"]


def quietly(mesh, kinds, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sf.InvalidRowsWarning)
        return sf.compute_features(mesh, kinds, **options)


def rotation(seed):
    return Rotation.random(rng=seed).as_matrix()


def rough_blob(n_vertices=1200, seed=0):
    """A blob with irregular triangles."""
    vertices, faces = blob(n_vertices, seed)
    return vertices + np.random.default_rng(seed).normal(scale=0.1 / n_vertices**0.5, size=vertices.shape), faces


def joined(*meshes):
    offsets = np.cumsum([0] + [len(vertices) for vertices, _ in meshes])
    return np.vstack([mesh[0] for mesh in meshes]), np.vstack([m[1] + n for m, n in zip(meshes, offsets, strict=False)])


def renumbered(vertices, faces, seed):
    """The mesh with its vertices and faces shuffled, and each old vertex's new number."""
    rng = np.random.default_rng(seed)
    new_number = rng.permutation(len(vertices))
    return (vertices[np.argsort(new_number)], np.roll(rng.permutation(new_number[faces]), 1, axis=1)), new_number


def torus_with_curvatures(around, across):
    vertices, faces = torus(around, across, 1.0, 0.4)
    from_axis = np.hypot(vertices[:, 0], vertices[:, 1])
    return (vertices, faces), np.column_stack([np.full(len(vertices), 2.5), (from_axis - 1) / (0.4 * from_axis)])


def ellipsoid_with_curvatures(subdivisions):
    axes = np.array([1, 0.7, 0.5])
    directions, faces = icosphere(subdivisions)
    vertices = directions * axes
    support = 1 / np.linalg.norm(vertices / axes**2, axis=1)
    gaussian = support**4 / axes.prod() ** 2
    mean = support**3 * (axes @ axes - (vertices**2).sum(axis=1)) / (2 * axes.prod() ** 2)
    return (vertices, faces), _principal(mean, gaussian)


def sine_surface_with_curvatures(side):
    """z = sin x sin y over one period."""
    vertices, faces = sheet(side)
    x, y = 2 * np.pi * vertices[:, :2].T
    z, zx, zy, zxy = np.sin(x) * np.sin(y), np.cos(x) * np.sin(y), np.sin(x) * np.cos(y), np.cos(x) * np.cos(y)
    metric = 1 + zx**2 + zy**2
    mean = (z * (2 + zx**2 + zy**2) + 2 * zx * zy * zxy) / (2 * metric**1.5)
    return (np.column_stack([x, y, z]), faces), _principal(mean, (z**2 - zxy**2) / metric**2)


def _principal(mean, gaussian):
    spread = np.sqrt(np.maximum(mean**2 - gaussian, 0))
    return np.column_stack([mean + spread, mean - spread])


def curvatures_of_jet(u, v, uu, uv, vv):
    """k1 and k2 of the height function with these coefficients, from its two fundamental forms."""
    first, second = np.eye(2) + np.outer([u, v], [u, v]), np.array([[2 * uu, uv], [uv, 2 * vv]])
    return np.sort(np.linalg.eigvals(np.linalg.solve(first, -second / np.sqrt(1 + u * u + v * v))).real)[::-1]


def relative_rms(values, truth):
    return np.linalg.norm(values - truth) / np.linalg.norm(np.broadcast_to(truth, np.shape(values)))


def share_of_equal_rows(descriptors, others):
    return np.mean(np.linalg.norm(descriptors - others, axis=1) < 1e-3)


def assert_same_main_features(features, expected, rows=slice(None), share=0.97):
    """To 1e-3. SHOT's bins have hard edges, which rounding can move a neighbour across."""
    scale = np.sqrt(np.mean(expected["curvature"] ** 2))
    np.testing.assert_allclose(features["curvature"][rows], expected["curvature"], rtol=1e-3, atol=1e-3 * scale)
    np.testing.assert_allclose(features["hks"][rows], expected["hks"], rtol=1e-3)
    assert share_of_equal_rows(features["shot"][rows], expected["shot"]) >= share
