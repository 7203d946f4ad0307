import numpy as np
import pytest
from known import MAIN_KINDS, assert_same_main_features, feature, quietly, rotation, rough_blob, share_of_equal_rows

import surffeat as sf
from surffeat.shapes import blob, icosphere, sheet, torus


@pytest.mark.parametrize("shift", [0, 1e6])
@pytest.mark.parametrize("mesh", [blob(5000), torus(100, 40), icosphere(4)], ids=["blob", "torus", "sphere"])
def test_a_meshs_vertices_agree_with_the_mesh(mesh, shift):
    on_mesh = sf.compute_features(mesh, ["curvature", "hks"])
    on_cloud = sf.compute_features(mesh[0] @ rotation(0) + shift, ["curvature", "hks"])
    assert np.median(abs(on_cloud["curvature"] / on_mesh["curvature"] - 1)) < 0.05
    assert np.median(abs(on_cloud["hks"] / on_mesh["hks"] - 1)) < 0.03


@pytest.mark.parametrize("mesh", [blob(3000, 1), torus(80, 30)], ids=["blob", "torus"])
def test_estimated_normals_point_outward(mesh):
    assert (feature(mesh[0], "normals") * feature(mesh, "normals")).sum(axis=1).min() > 0.9


def test_given_normals_set_the_sign_of_curvature():
    points = icosphere(3)[0]
    np.testing.assert_allclose(feature(sf.Surface(points, normals=-points), "curvature"), -1, rtol=0.01)


def test_a_sphere_of_uneven_density_is_still_a_sphere():
    points = np.random.default_rng(0).normal(size=(6000, 3)) + np.array([0.8, 0, 0])
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    features, degree = sf.compute_features(points, ["curvature", sf.HKS(0.3)]), np.arange(30)
    np.testing.assert_allclose(features["curvature"], 1, rtol=0.02)
    heat = (2 * degree + 1) @ np.exp(-0.3 * degree * (degree + 1)) / (4 * np.pi)
    np.testing.assert_allclose(features["hks"], heat, rtol=0.03)


def test_duplicate_and_nan_points_change_no_other_row():
    points = rough_blob()[0]
    untidy = np.vstack([points, points[::3], np.full((4, 3), np.nan)])
    with pytest.warns(sf.InvalidRowsWarning, match="4 points with a NaN"):
        features = sf.compute_features(untidy, MAIN_KINDS)
    assert_same_main_features(features, sf.compute_features(points, MAIN_KINDS), slice(1200))
    np.testing.assert_array_equal(features.stack()[1200:-4], features.stack()[:1200:3])


@pytest.mark.parametrize("n", [1, 2, 3, 4, 7, 20])
@pytest.mark.parametrize("flatten", [(1, 1, 1), (1, 1, 0), (1, 0, 0), (0, 0, 0)])
def test_a_tiny_cloud_has_normals_exactly_if_it_spans_a_plane(n, flatten):
    points = np.random.default_rng(n).normal(size=(n, 3)) * flatten
    spans_a_plane = n >= 3 and sum(flatten) >= 2
    normals = quietly(points, "normals")
    np.testing.assert_array_equal(normals.valid, spans_a_plane)
    np.testing.assert_allclose(np.linalg.norm(normals["normals"], axis=1), spans_a_plane, atol=1e-6)
    if spans_a_plane and not flatten[2]:
        np.testing.assert_allclose(normals["normals"][:, 2], 1)
    others = quietly(points, [*MAIN_KINDS, "wks", "sihks", "shot16"])
    assert not (others.valid & ~normals.valid).any()


def test_a_stray_point_leaves_the_rest_as_it_was():
    points = blob(2000)[0]
    with_stray = quietly(np.vstack([points, [30, 0, 0]]), ["curvature", "hks"])
    np.testing.assert_allclose(with_stray.stack()[:-1], sf.compute_features(points, ["curvature", "hks"]).stack(), 1e-3)


def test_a_stray_point_leaves_the_default_shot_radius_as_it_was():
    points = blob(2000)[0]
    with_stray = quietly(np.vstack([points, [30, 0, 0]]), "shot")["shot"][:-1]
    assert share_of_equal_rows(with_stray, feature(points, "shot")) == 1


def test_a_flat_cloud_faces_up_in_any_order():
    for seed in range(4):
        np.testing.assert_allclose(feature(np.random.default_rng(seed).permutation(sheet(20)[0]), "normals")[:, 2], 1)


def noisy_scan_lines(rng):
    latitude, longitude = np.meshgrid(np.linspace(-1.42, 1.42, 20), np.arange(450) * (2 * np.pi / 450))
    points = np.stack([np.cos(longitude), np.sin(longitude), np.tan(latitude)], -1) * np.cos(latitude)[..., None]
    return points.reshape(-1, 3) * rng.normal(1, 0.01, (9000, 1))


def repeated_scans(rng):
    return np.repeat(icosphere(3)[0], 20, axis=0) + rng.normal(scale=1e-3, size=(20 * 642, 3))


@pytest.mark.parametrize("scan", [noisy_scan_lines, repeated_scans])
def test_a_sphere_is_found_where_a_dozen_neighbours_do_not_show_it(scan):
    points = scan(np.random.default_rng(0))
    features = sf.compute_features(points, ["normals", "mean_curvature", "hks"])
    assert (features["normals"] * points).sum(axis=1).min() > 0.9
    assert np.median(features["mean_curvature"]) == pytest.approx(1, rel=0.05)
    assert np.median(features["hks"] / feature(icosphere(4), "hks")[0]) == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize("rings", [(24, 12, 1, 0.05), (30, 16, 1, 0.1)])
def test_mirrored_neighbours_leave_the_laplacian_independent_of_the_pose(rings):
    points = torus(*rings)[0]  # a point's nearest lie on its own ring, and the next two rings mirror each other
    assert abs(sf.laplacian(points @ rotation(1))[0] - sf.laplacian(points)[0]).max() < 1e-9


def test_the_order_of_a_symmetric_clouds_points_changes_no_bit():
    points = torus(24, 12, 1, 0.05)[0]
    order, kinds = np.random.default_rng(0).permutation(len(points)), [*MAIN_KINDS, "normals"]
    np.testing.assert_array_equal(quietly(points[order], kinds).stack(), quietly(points, kinds).stack()[order])
