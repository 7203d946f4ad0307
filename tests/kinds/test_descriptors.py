from pathlib import Path

import numpy as np
import pytest
from known import feature, quietly, rotation, rough_blob, share_of_equal_rows
from scipy.spatial import KDTree

import surffeat as sf
from surffeat.shapes import blob, icosphere, sheet


def test_shot_matches_pcl_given_the_same_normals():
    pcl = np.load(Path(__file__).parents[1] / "fixtures" / "pcl_shot.npz")
    cloud = sf.Surface(pcl["vertices"], normals=pcl["normals"])
    descriptors = feature(cloud, sf.SHOT(float(pcl["radius"])), at=pcl["rows"])
    assert share_of_equal_rows(descriptors, pcl["descriptors"]) >= 0.99


def test_shot_uses_a_meshs_given_normals():
    vertices, faces = rough_blob()
    normals = np.random.default_rng(0).normal(size=vertices.shape)
    on_mesh = feature(sf.Surface(vertices, faces, normals=normals), sf.SHOT(0.3))
    np.testing.assert_allclose(on_mesh, feature(sf.Surface(vertices, normals=normals), sf.SHOT(0.3)), atol=1e-6)
    assert share_of_equal_rows(on_mesh, feature((vertices, faces), sf.SHOT(0.3))) == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_row_is_invalid_exactly_if_it_has_under_five_neighbours(seed):
    points, normals = np.random.default_rng(seed).normal(size=(2, 700 + 3 * seed, 3))
    features = quietly(sf.Surface(points, normals=normals), sf.SHOT(0.5))
    np.testing.assert_array_equal(features.valid, KDTree(points).query_ball_point(points, 0.5, return_length=True) > 5)
    np.testing.assert_allclose(np.linalg.norm(features["shot"], axis=1), features.valid, atol=1e-5)


def test_the_default_radius_is_a_tenth_of_a_fine_shapes_own():
    vertices, faces = blob(20_000)
    radius = 0.1 * np.linalg.norm(vertices - vertices.mean(axis=0), axis=1).max()
    rows = np.arange(0, 20_000, 50)
    assert share_of_equal_rows(*(feature((vertices, faces), sf.SHOT(r), at=rows) for r in (None, radius))) == 1


def test_a_coarse_mesh_gets_descriptors_by_default():
    assert sf.compute_features(blob(250), "shot").valid.all()


def test_a_plane_votes_for_one_cosine_bin_in_any_pose():
    vertices, faces = sheet(20)
    vertices[:, :2] += np.random.default_rng(0).normal(scale=0.005, size=(400, 2))
    flat = feature((vertices, faces), "shot")
    assert flat.reshape(400, 32, 11)[:, :, :10].max() < 1e-5
    assert share_of_equal_rows(feature((vertices @ rotation(0), faces), "shot"), flat) >= 0.99


def test_the_pooled_kinds_sum_all_352_bins():
    features = sf.compute_features(rough_blob(), ["shot", "shot64", "shot16"])
    bins = features["shot"].reshape(-1, 4, 2, 4, 11)  # quadrant, its half, shell and hemisphere, cosine
    groups = np.stack([bins[..., a:b].sum(axis=(2, 4)) for a, b in ((0, 1), (1, 5), (5, 10), (10, 11))], axis=-1)
    for name, sums in (("shot64", groups.reshape(-1, 64)), ("shot16", groups.sum(axis=1).reshape(-1, 16))):
        np.testing.assert_allclose(features[name], sums / np.linalg.norm(sums, axis=1, keepdims=True), atol=1e-6)


def test_thinning_changes_nothing_below_its_limit_and_little_above():
    mesh, rows = blob(30_000), np.arange(0, 30_000, 100)
    whole = feature(mesh, sf.SHOT(0.4), at=rows)
    np.testing.assert_array_equal(feature(mesh, sf.SHOT(0.4, max_neighbors=30_000), at=rows), whole)
    similarity = (feature(mesh, sf.SHOT(0.4, max_neighbors=500), at=rows) * whole).sum(axis=1)
    assert 0.95 < np.median(similarity) < 0.9999


def test_fpfh_equals_open3ds_in_the_callers_order():
    open3d = pytest.importorskip("open3d", exc_type=ImportError)
    vertices, faces = rough_blob()
    normals = feature((vertices, faces), "normals")
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(vertices))
    cloud.normals = open3d.utility.Vector3dVector(normals)
    expected = open3d.pipelines.registration.compute_fpfh_feature(cloud, open3d.geometry.KDTreeSearchParamRadius(0.3))
    assert share_of_equal_rows(feature((vertices * 50, faces), sf.FPFH(15)), expected.data.T) >= 0.99


def test_xyz_and_normals_of_a_sphere():
    vertices, faces = icosphere(3, 2.0)
    np.testing.assert_array_equal(feature((vertices + 5, faces), "xyz"), vertices + 5)
    np.testing.assert_allclose(
        feature((vertices + 5, faces), "normals"), vertices / 2, atol=0.02
    )  # the fans are uneven


def test_covariance_is_numpys_at_each_radius():
    points = np.random.default_rng(0).normal(size=(1500, 3)) * [3, 2, 1] + 1e5
    features, tree = quietly(points, sf.Covariance([0.6, 2.0]), dtype=np.float64), KDTree(points)
    np.testing.assert_array_equal(features.valid, tree.query_ball_point(points, 0.6, return_length=True) >= 3)
    for row in np.flatnonzero(features.valid)[::10]:
        expected = []
        for radius in (0.6, 2.0):
            (c, b, a), axes = np.linalg.eigh(np.cov(points[tree.query_ball_point(points[row], radius)].T))
            expected += [(a - b) / a, (b - c) / a, c / a, c / (a + b + c), 1 - abs(axes[2, 0])]
        np.testing.assert_allclose(features["covariance"][row], expected, atol=1e-7)
    assert features.columns[6] == "covariance_planarity_radius2.0"
    np.testing.assert_allclose(features.lengths["covariance"], [0.6, 2.0])


def test_covariance_of_chosen_rows_equals_those_rows_of_the_whole():
    points, rows = np.vstack([blob(1000)[0], [np.nan] * 3]), [1000, 7, 500, 7]
    whole, chosen = quietly(points, "covariance"), quietly(points, "covariance", at=rows)
    np.testing.assert_array_equal(chosen["covariance"], whole["covariance"][rows])
    assert list(chosen.valid) == [False, True, True, True]
