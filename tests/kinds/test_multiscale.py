import numpy as np
import pytest
from known import feature, rough_blob
from scipy.spatial import ConvexHull

import surffeat as sf
from surffeat.shapes import blob, icosphere, subdivide, torus


def unsquashed(values):
    return 3 * np.arctanh(values)


@pytest.mark.parametrize("as_cloud", [False, True])
def test_a_sphere_gives_its_curvatures_and_heat_trace(as_cloud):
    mesh, degree = icosphere(4, 7.0), np.arange(30)
    logarithms = unsquashed(feature(mesh[0] if as_cloud else mesh, "multiscale"))
    curvatures = np.sinh(logarithms[:, :12]).reshape(-1, 4, 3) * [10, 10, 100]
    heat = (2 * degree + 1) @ np.exp(-4 * np.pi * np.outer(degree * (degree + 1), np.geomspace(0.004, 0.4, 16)[::2]))

    in_radii = np.median(curvatures, axis=0) / (4 * np.pi) ** np.array([0.5, 0.5, 1])
    np.testing.assert_allclose(in_radii, [[1, 0, 1]] * 4, atol=0.01)  # 1% of 1/r, as for the fitted curvature
    np.testing.assert_allclose(np.exp(logarithms[:, 12:20]) / heat, 1, rtol=0.03)
    np.testing.assert_allclose(np.exp(logarithms[:, 20:26]), 1.03, rtol=0.01)  # whole degrees have constant squares


def test_the_finest_scale_is_a_toruss_own_curvature():
    vertices, faces = torus(160, 64)
    from_axis, unit = np.hypot(*vertices.T[:2]), (4 * np.pi**2 * 0.4) ** 0.5
    k1, k2 = 2.5 * unit, unit * (from_axis - 1) / (0.4 * from_axis)
    expected = np.column_stack([(k1 + k2) / 20, (k1 - k2) / 20, k1 * k2 / 100])
    np.testing.assert_allclose(
        np.sinh(unsquashed(feature((vertices, faces), "multiscale")[:, :3])), expected, atol=0.01
    )


def test_a_spike_leaves_every_row_valid_and_stands_out():
    vertices, faces = rough_blob()
    vertices[0] *= 3
    features = sf.compute_features((vertices, faces), "multiscale")
    assert features.valid.all()
    assert features["multiscale"][:, 12].argmax() == 0  # heat stays longest at a tip


def test_remeshing_and_noise_move_it_less_than_ring_curvature():
    mesh = blob(4000)
    fine = subdivide(*mesh)
    noisy = mesh[0] + np.random.default_rng(0).normal(scale=0.003, size=(4000, 3)), mesh[1]

    def change(kind, other):
        before = feature(mesh, kind)
        return np.median(np.std(feature(other, kind)[:4000] - before, axis=0) / np.std(before, axis=0))

    for other in (fine, noisy):
        assert change("multiscale", other) < min(0.1, change(sf.Curvature(rings=2), other) / 3)


def test_an_irregular_triangulation_gives_the_same_mean_curvature():
    points = np.random.default_rng(0).normal(size=(3000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    means = 10 * np.sinh(
        unsquashed(feature((points, ConvexHull(points).simplices), "multiscale")[:, [6, 9]])
    )  # the lengths above the edges'
    np.testing.assert_allclose(np.median(means, axis=0), (4 * np.pi) ** 0.5, rtol=0.01)
