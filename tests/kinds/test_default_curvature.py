"""The default curvature on masks, scans and CAD meshes. Its constants were tuned on Organ(2) and Organ(3) alone."""

import numpy as np
import pytest
from digitised import Organ, grid, mask, revolved, shaft, tube, turned
from known import feature, joined, quietly, relative_rms, renumbered, rotation

import surffeat as sf
from surffeat.shapes import blob, icosphere, subdivide

ORGAN = Organ(1)


def error(mesh, kind="curvature", rows=slice(None, None, 7)):
    vertices = mesh[0] if isinstance(mesh, tuple) else mesh
    return relative_rms(feature(mesh, kind)[rows], ORGAN.curvatures(vertices[rows]))


def ball(radius, centre=(0.013, 0.007, 0.021)):
    return lambda points: np.linalg.norm(points - centre, axis=-1) - radius


def test_the_error_on_a_mask_falls_as_its_voxels_shrink():
    coarse, fine = error(mask(ORGAN.level, 0.04)), error(mask(ORGAN.level, 0.02))
    assert coarse < 0.2
    assert fine < min(0.13, 0.7 * coarse)


def test_a_mask_of_thick_slices_is_right():
    assert error(mask(ORGAN.level, (0.015, 0.015, 0.06))) < 0.22
    assert relative_rms(feature(mask(ball(1.2), (0.04, 0.04, 0.4)), "curvature"), 1 / 1.2) < 0.22  # in six slices


@pytest.mark.parametrize(("voxels", "limit"), [(3.5, 0.2), (8, 0.1), (20, 0.03)])
def test_small_and_large_balls_of_voxels_have_their_radius(voxels, limit):
    assert relative_rms(feature(mask(ball(1), 1 / voxels), "curvature"), 1) < limit


@pytest.mark.parametrize("voxels", [3, 5.5])
def test_a_vessel_along_an_axis_is_no_prism(voxels):
    vessel = mask(lambda points: np.hypot(points[..., 0], points[..., 1] - 0.01) - 0.3, 0.3 / voxels)
    assert relative_rms(feature(vessel, "curvature"), [1 / 0.3, 0]) < 0.3  # flat facets would give 1


def test_supports_stay_on_their_side_of_a_membrane_three_voxels_thick():
    vertices, faces = mask(lambda points: abs(ball(0.8)(points)) - 0.06, 0.04)
    truth = np.where(ball(0.8)(vertices) > 0, 1 / 0.86, -1 / 0.74)
    assert relative_rms(feature((vertices, faces), "curvature"), truth[:, None]) < 0.05


@pytest.mark.parametrize(("noise", "limit"), [(0, 0.02), (0.01, 0.04), (0.3, 0.15), (1, 0.3)])
def test_a_mesh_is_right_at_any_noise(noise, limit):
    assert error(ORGAN.mesh(0.03, noise)) < limit


def test_the_error_on_a_noisy_cloud_falls_as_its_points_multiply():
    few, many = error(ORGAN.cloud(4000, 0.003)), error(ORGAN.cloud(40_000, 0.003))
    assert many < min(0.1, 0.8 * few)


def test_a_clean_cloud_is_right():
    assert error(ORGAN.cloud(2000)) < 0.04


def test_the_support_widens_only_where_the_noise_is():
    x, y = np.mgrid[:70, :240][::-1] + np.random.default_rng(0).uniform(-0.2, 0.2, (2, 70, 240))
    wave = 2 * np.pi / 14
    ripples = 0.1 * np.sin(wave * x) * np.sin(wave * y)
    z = np.where(x < 120, ripples, np.random.default_rng(1).normal(0, 0.2, x.shape))
    mean = feature(grid(x, y, z), "mean_curvature").reshape(x.shape)
    assert relative_rms(mean[x < 70], wave**2 * ripples[x < 70]) < 0.1
    assert abs(mean[x > 170]).mean() < 0.002  # a tenth of the ripples'


@pytest.mark.parametrize("radius", [1e-9, 0.04, 0.06])
def test_a_radius_near_an_edges_length_gives_no_spikes(radius):
    mesh = ORGAN.mesh(0.04)
    assert abs(feature(mesh, sf.Curvature(radius=radius))).max() < 1.5 * abs(ORGAN.curvatures(mesh[0])).max()


@pytest.mark.parametrize("radius", [0.1, 0.5, 1e9])
def test_a_sphere_is_exact_at_any_radius(radius):
    np.testing.assert_allclose(feature(icosphere(5), sf.Curvature(radius=radius)), 1, rtol=0.01)


@pytest.mark.parametrize(("rims", "aspect"), [(2, 0.1), (2, 1), (2, 30), (20, 100), (20, 10_000)])
def test_a_tube_has_its_radius_on_any_triangles(rims, aspect):
    assert relative_rms(feature(turned(tube(50, rims, aspect), rims), "curvature"), [1, 0]) < 0.01


@pytest.mark.parametrize("n_around", [12, 48, 400])
@pytest.mark.parametrize("height", [0.1, 2, 300])
def test_the_rims_of_a_can_have_its_radius(n_around, height):
    vertices, faces = turned(revolved([(0, 0), (1, 0), (1, height), (0, height)], n_around), n_around)
    values = feature((vertices.astype(np.float32), faces), "curvature").reshape(4, n_around, 2)
    assert relative_rms(values[1:3], [1, 0]) < 0.05
    assert abs(values[[0, 3]]).max() < 1e-3


@pytest.mark.parametrize("n_around", [100, 480])
@pytest.mark.parametrize("kind", ["curvature", sf.Curvature(radius=0.5), sf.Curvature(radius=0.9)])
def test_a_spheroid_of_thin_triangles_is_right(kind, n_around):
    latitudes = np.linspace(-np.pi / 2, np.pi / 2, 12)
    mesh = revolved(np.column_stack([np.cos(latitudes).round(12), 2 * np.sin(latitudes)]), n_around)
    speeds = np.hypot(np.sin(latitudes), 2 * np.cos(latitudes)).repeat(n_around)
    values = feature(mesh, kind)
    assert values.min() > 0
    assert relative_rms(values, np.column_stack([2 / speeds, 2 / speeds**3])) < 0.1


@pytest.mark.parametrize("radius", [3.1, 5.45, 6.03, 7.64])
def test_a_vessel_along_an_axis_is_round_though_its_mask_is_a_prism(radius):
    mesh = mask(lambda points: np.linalg.norm(points[..., :2], axis=-1) - radius / 10, 0.1)
    assert relative_rms(feature(mesh, "mean_curvature"), 5 / radius) < 0.3


def test_a_fillet_has_its_radius_beside_long_triangles():
    values = feature(turned(shaft(60, 8), 0), "curvature").reshape(-1, 60, 2)
    np.testing.assert_allclose(values[2:9, :, 0], 10, rtol=0.05)


@pytest.mark.parametrize("kind", ["curvature", sf.Curvature(radius=0.2), sf.Curvature(rings=5)])
def test_a_cone_that_is_one_fan_is_right(kind):
    values = feature(revolved([(1, 0), (0, 1)], 20_000), kind)[:20_000]
    assert relative_rms(values, [0.5**0.5, 0]) < 0.01


@pytest.mark.parametrize("kind", ["curvature", sf.Curvature(radius=0.7)])
@pytest.mark.parametrize("degrees", [12, 30, 45, 89, 150, -60])
def test_planes_are_flat_up_to_their_crease(degrees, kind):
    along, across = np.mgrid[:21, -10:11] / 10
    bend = np.radians(degrees) * (across > 0)
    assert abs(feature(turned(grid(across * np.cos(bend), along, -across * np.sin(bend)), 1), kind)).max() < 1e-6


def test_a_coarse_round_shape_has_no_creases():
    np.testing.assert_allclose(feature(icosphere(0), "curvature"), 1, rtol=0.01)
    assert feature(sf.shapes.torus(24, 10), "curvature")[:, 0] == pytest.approx(2.5, rel=0.2)
    cut_up = subdivide(*subdivide(*icosphere(2)))
    assert np.average(feature(cut_up, "mean_curvature")) == pytest.approx(1, rel=0.2)


@pytest.mark.parametrize(
    "level", [ORGAN.level, lambda points: ball(1.01, 0)(points / [1, 0.7, 0.5])], ids=["organ", "ellipsoid"]
)
def test_a_mask_gives_the_same_in_any_pose_unit_and_order(level):
    vertices, faces = mask(level, 0.05)
    moved, new_number = renumbered(vertices @ rotation(4) * 37 + 1e3, faces, seed=4)
    expected = feature((vertices, faces), "curvature")
    np.testing.assert_allclose(37 * feature(moved, "curvature")[new_number], expected, atol=1e-6)


@pytest.mark.parametrize(
    "level", [lambda points: ORGAN.level(abs(points) - 0.2), ball(0.81, 0)], ids=["mirrored", "ball"]
)
def test_a_very_symmetric_mask_gives_the_same_in_any_pose_and_unit(level):
    vertices, faces = mask(level, 0.05)
    moved = vertices @ rotation(4) * 37 + 1e3, faces
    np.testing.assert_allclose(37 * feature(moved, "curvature"), feature((vertices, faces), "curvature"), atol=1e-6)


def test_a_noisy_mesh_gives_the_same_bits_for_any_rows_and_workers():
    mesh, rows = ORGAN.mesh(0.04, 0.2), [4000, 3, 3, 77]
    expected = feature(mesh, "curvature", workers=1)
    np.testing.assert_array_equal(feature(mesh, "curvature", workers=3), expected)
    np.testing.assert_array_equal(feature(mesh, "curvature", at=rows), expected[rows])


def test_each_part_chooses_its_own_support():
    terraced, clean = mask(ORGAN.level, 0.05), blob(1500)
    apart = np.vstack([feature(terraced, "curvature"), feature(clean, "curvature")])
    np.testing.assert_allclose(feature(joined(terraced, (clean[0] + 3, clean[1])), "curvature"), apart, atol=1e-6)


def test_the_reported_length_follows_the_unit_and_is_as_good_when_fixed():
    vertices, faces = mask(ORGAN.level, 0.03)
    features = sf.compute_features((vertices, faces), ["curvature", "angle_defect"])
    [(name, length)] = features.lengths.items()
    assert name == "curvature"
    assert sf.compute_features((1e3 * vertices, faces)).lengths[name] == pytest.approx(1e3 * length)
    fixed = sf.compute_features((vertices, faces), sf.Curvature(radius=[length, 0.25]))
    assert fixed.lengths[name] == pytest.approx((length, 0.25))
    truth = ORGAN.curvatures(vertices)
    assert relative_rms(fixed[name][:, :2], truth) < 1.2 * relative_rms(features[name], truth)


@pytest.mark.parametrize("name", ["stanford-bunny.obj", "homer.obj", "cow.obj", "spot.obj", "fandisk.obj", "igea.ply"])
def test_clean_scans_keep_a_support_of_a_few_edges(data, name):
    surface = sf.load(data / "meshes" / name)
    edges = np.linalg.norm(np.diff(surface.vertices[surface.faces[:, :2]], axis=1), axis=-1)
    assert quietly(surface, "curvature").lengths["curvature"] < 3.2 * np.median(edges)


def test_the_flat_faces_of_fandisk_are_flat(data):
    surface = sf.load(data / "meshes" / "fandisk.obj")
    corners, normals = surface.vertices[surface.faces], feature(surface, "normals")
    face_normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    tilts = np.cross(normals[surface.faces], (face_normals / np.linalg.norm(face_normals, axis=1)[:, None])[:, None])
    is_flat = np.bincount(surface.faces.ravel(), np.linalg.norm(tilts, axis=-1).ravel() > 0.005) == 0
    assert is_flat.mean() > 0.3
    assert np.mean(abs(feature(surface, "curvature", normalize="radius")[is_flat]).max(axis=1) > 1) < 0.02
