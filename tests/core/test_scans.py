"""Clouds as scanners give them: noise, strays, sharp edges, and a side to find."""

from pathlib import Path

import numpy as np
import pytest
import trimesh
from known import feature, joined, quietly, rotation
from scipy.spatial import KDTree

import surffeat as sf
from surffeat.shapes import blob, icosphere, torus


def sampled(mesh, count, seed=0):
    """Random points on the faces, and their faces' normals."""
    mesh = trimesh.Trimesh(*mesh, process=False) if isinstance(mesh, tuple) else mesh
    points, faces = trimesh.sample.sample_surface(mesh, count, seed=seed)
    return np.array(points), mesh.face_normals[faces]


def on_sphere(count, seed=0):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def cosines(cloud, truth, kind="normals"):
    return (quietly(cloud, {"only": kind})["only"][: len(truth)] * truth).sum(axis=1)


def degrees(cosines):
    return np.degrees(np.arccos(np.clip(cosines, -1, 1)))


def plane_fits(points, count, rows):
    patches = points[KDTree(points).query(points[rows], count)[1]]
    patches -= patches.mean(axis=1, keepdims=True)
    return np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)[1][:, :, 0]


def room_scan(n_beams, n_steps, noise=0.0):
    """Rays from the origin to the six sides of a room, with noise along them. The normals face the origin."""
    up, around = np.meshgrid(np.linspace(-1.3, 1.3, n_beams), np.arange(n_steps) * 2 * np.pi / n_steps + 0.001)
    rays = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1).reshape(-1, 3)
    ranges = np.where(rays > 0, [6, 3, 1.5], [2, 4, 1.2]) / abs(rays)
    normals = -np.sign(rays) * np.eye(3)[ranges.argmin(axis=1)]
    return rays * np.random.default_rng(0).normal(ranges.min(axis=1), noise)[:, None], normals


def ground(count, seed=0):
    xy = np.random.default_rng(seed).uniform(-50, 50, (count, 2))
    return np.column_stack([xy, xy[:, 0] ** 2 / 500])


def test_a_clean_cloud_keeps_the_plane_of_each_points_twelve_nearest():
    points = sampled(blob(3000), 3000)[0]
    np.testing.assert_allclose(abs(cosines(points, plane_fits(points, 13, slice(None)))), 1, atol=1e-6)


@pytest.mark.parametrize("noise", [0.005, 0.02, 0.05])
def test_noisy_normals_come_within_a_tenth_of_the_best_of_three_plane_fits_and_face_outward(noise):
    points, truth = sampled(blob(3000, 1), 20_000)
    points += np.random.default_rng(0).normal(0, noise, points.shape)
    ours, rows = cosines(points, truth), slice(1000)
    best = min(degrees(abs((plane_fits(points, k, rows) * truth[rows]).sum(axis=1))).mean() for k in (18, 112, 450))
    assert degrees(ours[rows]).mean() < 1.1 * best  # the best count is known only in hindsight
    assert ours.min() > 0


def test_the_support_is_wide_only_where_the_noise_is():
    truth = on_sphere(20_000)
    points = truth * np.random.default_rng(1).normal(1, 0.03 * (truth[:, 2:] > 0.7))
    clean_rows = np.flatnonzero(truth[:, 2] < 0.4)
    assert np.median(degrees(cosines(points, truth))[truth[:, 2] > 0.8]) < 4  # a dozen points give 35
    normals = feature(points, "normals")[clean_rows]
    np.testing.assert_allclose(abs((normals * plane_fits(points, 13, clean_rows)).sum(axis=1)), 1, atol=1e-9)


def test_noisy_normals_turn_with_the_cloud():
    points = sampled(blob(2000), 6000)[0] + np.random.default_rng(0).normal(0, 0.02, (6000, 3))
    turned = feature(points @ rotation(1) * 1e3 + 1e6, "normals") @ rotation(1).T
    np.testing.assert_allclose(turned, feature(points, "normals"), atol=1e-3)


def test_the_number_of_workers_changes_no_bit():
    points = np.vstack([on_sphere(40_000) * np.random.default_rng(1).normal(1, 0.01, (40_000, 1)), 3 * on_sphere(9)])
    one, three = (quietly(points, ["normals", "covariance"], workers=count).stack() for count in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_scan_lines_with_noise_along_the_rays_give_the_walls_normals():
    points, truth = room_scan(40, 1200, noise=0.01)
    errors = degrees(cosines(sf.Surface(points, viewpoint=(0, 0, 0)), truth))
    assert np.median(errors) < 1
    assert np.mean(errors > 20) < 0.05  # the room's edges


def test_a_viewpoint_gives_away_the_planes_that_range_noise_makes_of_scan_lines():
    points = room_scan(24, 1200, noise=0.02)[0]
    rays = points / np.linalg.norm(points, axis=1, keepdims=True)
    unaided, aided = (abs(cosines(sf.Surface(points, viewpoint=at), rays)) < 0.015 for at in (None, (0, 0, 0)))
    assert aided.mean() < unaided.mean() / 4  # no wall of the room is seen edge-on


def test_a_viewpoint_leaves_a_silhouettes_planes_as_they_are():
    points = sampled(blob(2000), 8000)[0]
    assert abs(cosines(sf.Surface(points, viewpoint=(0, 0, 5)), feature(points, "normals"))).min() > 0.99


def test_normals_with_a_radius_are_the_planes_of_those_balls():
    points = 7 * blob(2000)[0]
    balls = KDTree(points).query_ball_point(points[:200], 2.0)
    expected = np.array([np.linalg.eigh(np.cov(points[ball].T))[1][:, 0] for ball in balls])
    features = sf.compute_features(points, sf.Normals(radius=2.0), at=np.arange(200))
    np.testing.assert_allclose(abs((features["normals"] * expected).sum(axis=1)), 1, atol=1e-6)
    assert (features["normals"] * points[:200]).sum(axis=1).min() > 0
    np.testing.assert_allclose(features.lengths["normals"], 2.0)
    assert not quietly(points, sf.Normals(radius=1e-3)).valid.any()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "solid",
    [
        trimesh.creation.cone(1, 0.7, sections=4),
        trimesh.creation.cone(1, 2, sections=3),
        trimesh.creation.box((1, 1, 0.05)),
    ],
    ids=["flat pyramid", "tetrahedron", "plate"],
)
def test_a_solid_with_sharp_edges_or_thin_walls_faces_outward(solid, seed):
    points, truth = sampled(solid, 5000, seed)
    assert np.mean(cosines(points @ rotation(seed), truth @ rotation(seed)) < 0) < 0.01


def test_a_cavity_faces_into_itself_and_a_body_in_it_outward_again():
    vertices, faces = icosphere(3)
    shells = joined((vertices, faces), (0.7 * vertices, faces[:, ::-1]), (0.3 * vertices, faces), (vertices + 3, faces))
    assert cosines(*sampled(shells, 12_000)).min() > 0.9


def test_a_ball_in_the_hole_of_a_torus_is_no_cavity():
    assert cosines(*sampled(joined(torus(), icosphere(3, 0.25)), 8000)).min() > 0.8


@pytest.mark.parametrize("bend", [1, -1])
def test_a_valley_and_a_ridge_both_face_up(bend):
    assert feature(ground(4000) * [1, 1, bend] + [5e5, 5.4e6, 300], "normals")[:, 2].min() > 0.9


def test_a_deep_bowl_faces_outward_and_not_up():
    points = on_sphere(4000)
    assert cosines(*[points[points[:, 2] < 0.2]] * 2).min() > 0.9


def test_a_viewpoint_turns_a_sphere_inward_and_given_normals_outrank_it():
    points = on_sphere(2000)
    assert cosines(sf.Surface(points, viewpoint=(0.2, 0, 0)), points).max() < -0.99
    given = np.where(points[:, 2:] > 0.9, -points, np.nan)
    assert cosines(sf.Surface(points, normals=given), points).max() < -0.99


def test_walls_under_up_follow_the_roof_and_the_ground():
    box, truth = sampled(trimesh.creation.box((30, 30, 30)), 9000)
    is_seen, lawn = box[:, 2] > 0, ground(15_000) * [1, 1, 0]
    lawn = lawn[abs(lawn).max(axis=1) > 15]
    points, truth = np.vstack([box[is_seen], lawn]), np.vstack([truth[is_seen], np.tile([0, 0, 1], (len(lawn), 1))])
    points += np.random.default_rng(0).normal(0, 0.05, points.shape)
    assert np.mean(cosines(sf.Surface(points, up=(0, 0, 1)), truth) < 0) < 0.002
    assert np.mean(cosines(sf.Surface(points, up=(0, 0, -1)), truth) > 0) < 0.002


def test_noisy_ground_seen_at_a_grazing_angle_faces_the_viewpoint_without_flips():
    points = ground(8000) * [1, 1, 0] + np.random.default_rng(0).normal(0, [0, 0, 0.3], (8000, 3))
    normals = feature(sf.Surface(points, viewpoint=(-300, 0, 1.5)), "normals")
    assert normals[:, 2].min() > 0.9
    assert np.mean((normals * ([-300, 0, 1.5] - points)).sum(axis=1) > 0) > 0.99


def test_a_files_sensor_is_honoured_in_a_room_and_below_a_ceiling():
    points, truth = room_scan(100, 200)
    assert np.mean(cosines(sf.Surface(points, sensor=(0, 0, 0)), truth) > 0) > 0.995
    assert feature(sf.Surface(ground(2000), sensor=(0, 0, -60)), "normals")[:, 2].max() < -0.9


@pytest.mark.parametrize("centre", [(0, 0, 0), (0.3, 0.2, 0), (0, 0, 4)])
def test_a_files_sensor_cannot_have_seen_all_of_a_closed_shape(centre):
    points, truth = sampled(blob(2000), 4000)
    assert cosines(sf.Surface(points + centre, sensor=(0, 0, 0)), truth).min() > 0


def test_a_wall_in_a_pcd_file_faces_its_viewpoint_and_not_up():
    wall = sf.load(Path(__file__).parents[1] / "fixtures/made_wall_before_sensor.pcd")  # at z = 2, seen from the origin
    np.testing.assert_allclose(feature(wall, "normals")[:, 2], -1, atol=1e-6)
    np.testing.assert_allclose(feature(wall.vertices, "normals")[:, 2], 1, atol=1e-6)


def test_a_files_sensor_is_ignored_at_map_coordinates():
    assert (
        feature(sf.Surface(ground(2000) * [1, 1, 0] + [5e5, 5.4e6, 3e5], sensor=(0, 0, 0)), "normals")[:, 2].min() > 0.9
    )


@pytest.mark.parametrize(("share", "spread"), [(0.001, 3), (0.01, 2), (0.1, 2), (0.1, 6)])
@pytest.mark.parametrize("points", [sampled(blob(2000, 2), 6000)[0], ground(6000)], ids=["blob", "ground"])
def test_strays_are_invalid_and_change_nothing_else(points, share, spread):
    box = spread * np.ptp(points, axis=0)
    strays = points.mean(axis=0) + box * np.random.default_rng(1).uniform(-0.5, 0.5, (int(share * len(points)), 3))
    tree = KDTree(points)
    reach = np.median(tree.query(points, 13)[0][:, -1])
    strays = strays[tree.query(strays)[0] > 2 * reach]  # the others are as good as on the surface
    untidy, kinds = sf.Surface(np.vstack([points, strays])), ["normals", "shot16", sf.HKS(n_eigen=16), "xyz"]

    features, expected = (quietly(cloud, kinds, normalize="radius") for cloud in (untidy, points))

    np.testing.assert_array_equal(features.valid, np.arange(untidy.n_vertices) < len(points))
    np.testing.assert_allclose(features.stack()[: len(points)], expected.stack(), rtol=2e-3, atol=1e-4)
    np.testing.assert_allclose(untidy.vertex_areas[: len(points)], sf.Surface(points).vertex_areas, rtol=1e-6)
    for kind in ("normals", "shot16", "curvature", "fpfh" if share == 0.01 else "normals"):
        assert not quietly(untidy, kind, at=np.arange(len(points), untidy.n_vertices)).valid.any()
    assert not sf.gradient(untidy)[0][:, len(points) :].count_nonzero()


@pytest.mark.parametrize("size", [2, 5, 11, 60])
def test_a_clump_of_strays_is_invalid(size):
    clump = np.random.default_rng(size).normal([3, 0, 0], 0.02, (size, 3))
    np.testing.assert_array_equal(
        quietly(np.vstack([on_sphere(2000), clump]), "normals").valid, np.arange(2000 + size) < 2000
    )


def test_sparse_parts_are_not_strays():
    rng = np.random.default_rng(0)
    ranges, angles = np.exp(rng.uniform(0, 4.5, 10_000)), rng.uniform(0, 2 * np.pi, 10_000)
    thinning = np.column_stack([ranges * np.cos(angles), ranges * np.sin(angles), rng.normal(0, 0.01, 10_000)])
    assert sf.compute_features(np.vstack([thinning, icosphere(1, 20.0)[0] + [0, 0, 90]]), "normals").valid.all()


def helix(count, noise):
    turn = np.linspace(0, 6 * np.pi, count)
    return np.column_stack([np.cos(turn), np.sin(turn), turn / 4]) + np.random.default_rng(0).normal(
        0, noise, (count, 3)
    )


@pytest.mark.parametrize(
    "points",
    [
        np.random.default_rng(0).uniform(size=(1000, 3)),
        np.random.default_rng(0).normal(size=(20_000, 3)),
        np.indices((16, 16, 16)).reshape(3, -1).T,
        helix(3000, 0),
        helix(3000, 0.01),
        helix(300, 0) * [1, 1, 0.001],
    ],
    ids=["cube", "Gaussian", "lattice", "helix", "noisy helix", "circle"],
)
def test_a_volume_or_a_curve_has_no_surface_features_but_has_a_covariance(points):
    for kind in ("normals", "curvature", "hks", "shot16"):
        assert not quietly(points, kind).valid.any()
    assert quietly(points, "covariance").valid.mean() > 0.9


@pytest.mark.parametrize(
    ("name", "up", "height"),  # the floor's plane, by RANSAC
    [("room_scan1.pcd", (-0.023, 0.005, 1), 1.28), ("lidar_sweep.ply", (0.048, 0.099, 0.994), 1.98)],
)
def test_a_real_scan_faces_its_sensor_and_keeps_its_far_parts(data, name, up, height):
    points = sf.load(data / "real" / name).vertices
    points = points[points.any(axis=1)]  # rays that hit nothing
    features, ranges = quietly(sf.Surface(points, viewpoint=(0, 0, 0)), "normals"), np.linalg.norm(points, axis=1)
    assert np.mean((features["normals"] * points).sum(axis=1) < 0) > 0.99
    assert features.valid[ranges > np.quantile(ranges, 0.9)].mean() > 0.98
    on_floor = (abs(points @ up + height) < 0.03) & (ranges > 0.8)
    assert on_floor.sum() > 10_000
    assert np.mean(features["normals"][on_floor] @ up > 0) > 0.97  # the slab holds the feet of walls too
    assert np.median(degrees(features["normals"][on_floor] @ up / np.linalg.norm(up))) < 2
