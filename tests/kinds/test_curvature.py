import igl
import numpy as np
import pytest
from digitised import tube, turned
from known import (
    curvatures_of_jet,
    ellipsoid_with_curvatures,
    feature,
    relative_rms,
    rough_blob,
    sine_surface_with_curvatures,
    torus_with_curvatures,
)

import surffeat as sf
from surffeat.shapes import icosphere, sheet, torus


def libigl(mesh, rings=5):
    return np.column_stack(igl.principal_curvature(*mesh, rings)[2:4])


@pytest.mark.parametrize("radius", [1e-3, 1.0, 250.0])
def test_a_sphere_of_162_vertices_is_within_one_percent(radius):
    np.testing.assert_allclose(feature(icosphere(2, radius), "curvature") * radius, 1, rtol=0.01)


@pytest.mark.parametrize("size", [(48, 24), (128, 64)])
def test_the_error_on_a_torus_is_at_most_half_of_libigls(size):
    mesh, truth = torus_with_curvatures(*size)
    assert relative_rms(feature(mesh, "curvature"), truth) < relative_rms(libigl(mesh), truth) / 2


@pytest.mark.parametrize("rings", [2, 5])
def test_the_libigl_method_equals_libigl_and_prints_nothing(rings, capfd):
    mesh = rough_blob()
    np.testing.assert_allclose(feature(mesh, sf.Curvature(rings, method="libigl")), libigl(mesh, rings), atol=1e-6)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("rings", [3, 5])
@pytest.mark.parametrize("known", [lambda: ellipsoid_with_curvatures(5), lambda: sine_surface_with_curvatures(100)])
def test_the_jets_error_is_at_most_a_tenth_of_libigls(known, rings):
    mesh, truth = known()
    jet = feature(mesh, sf.Curvature(rings, method="jet"))
    assert relative_rms(jet, truth) < relative_rms(libigl(mesh, rings), truth) / 10


def test_a_radius_gives_the_same_curvature_at_any_resolution():
    (coarse, truth), (fine, _) = torus_with_curvatures(96, 48), torus_with_curvatures(288, 144)
    same_vertices = np.arange(288 * 144).reshape(288, 144)[::3, ::3].ravel()
    values = feature(coarse, sf.Curvature(radius=0.3)), feature(fine, sf.Curvature(radius=0.3))[same_vertices]
    assert relative_rms(*values) < 0.01  # five rings differ by 2%
    assert relative_rms(values[0], truth) < 0.03


@pytest.mark.parametrize("rings", [1, 2, 5])
@pytest.mark.parametrize(("rims", "aspect"), [(2, 1), (2, 30), (3, 30), (20, 30), (20, 100), (20, 10_000)])
def test_rings_find_a_tubes_radius_on_long_triangles(rims, aspect, rings):
    values = feature(turned(tube(64, rims, aspect), seed=rims), sf.Curvature(rings))
    assert relative_rms(values, [1, 0]) < 0.05


@pytest.mark.parametrize("option", [{"rings": 5}, {"radius": 0.3, "method": "quadric"}])
def test_the_fit_through_the_vertex_equals_plain_least_squares(option):
    vertices, faces = rough_blob(600)
    normals, values = feature((vertices, faces), "normals"), feature((vertices, faces), sf.Curvature(**option))
    near = sf.neighbors((vertices, faces), **{name: size for name, size in option.items() if name != "method"})
    for vertex in range(0, 600, 37):
        others = [w for w in near[[vertex]].indices if normals[w] @ normals[vertex] > 1e-4]
        frame = np.linalg.svd(normals[[vertex]])[2]
        chords = vertices[others] - vertices[vertex]
        flat = chords @ frame[1:].T
        u, v = (flat * (np.linalg.norm(chords, axis=1) / np.linalg.norm(flat, axis=1))[:, None]).T
        jet = np.linalg.lstsq(np.column_stack([u, v, u * u, u * v, v * v]), chords @ normals[vertex])[0]
        np.testing.assert_allclose(values[vertex], curvatures_of_jet(*jet), rtol=1e-7)


def test_a_radius_does_not_reach_across_a_gap():
    inner, outer = icosphere(3), icosphere(3, 1.02)
    both = np.vstack([inner[0], outer[0] + [2.03, 0, 0]]), np.vstack([inner[1], outer[1] + 642])
    np.testing.assert_allclose(feature(both, sf.Curvature(radius=0.4))[:642], 1, rtol=0.01)


@pytest.mark.parametrize("option", [{"rings": (2, 6)}, {"radius": (0.2, 0.4)}])
def test_several_sizes_give_each_ones_columns(option):
    mesh, [(name, sizes)] = rough_blob(), option.items()
    separate = [feature(mesh, sf.Curvature(**{name: size})) for size in sizes]
    np.testing.assert_array_equal(feature(mesh, sf.Curvature(**option)), np.hstack(separate))


def test_the_derived_kinds_match_a_torus():
    mesh, truth = torus_with_curvatures(192, 96)
    k1, k2 = truth.T
    expected = {
        "gaussian_curvature": k1 * k2,
        "mean_curvature": (k1 + k2) / 2,
        "shape_index": 2 / np.pi * np.arctan((k1 + k2) / (k1 - k2)),
        "curvedness": np.sqrt((k1**2 + k2**2) / 2),
    }
    features = sf.compute_features(mesh, list(expected))
    for name, values in expected.items():
        assert relative_rms(features[name][:, 0], values) < 0.001, name


@pytest.mark.parametrize("method", ["quadric", "jet", "libigl", None])
def test_a_toruss_second_direction_runs_around_its_axis(method):
    vertices, faces = torus(96, 48)
    directions = feature((vertices, faces), sf.PrincipalDirections(rings=method and 2, method=method))
    around = np.cross([0, 0, 1], vertices) / np.hypot(*vertices.T[:2])[:, None]
    assert abs((directions[:, 3:] * around).sum(axis=1)).min() > 0.99
    assert abs((directions[:, :3] * directions[:, 3:]).sum(axis=1)).max() < 0.01
    np.testing.assert_allclose(np.linalg.norm(directions.reshape(-1, 3), axis=1), 1, atol=1e-6)


def test_a_plane_has_no_curvature_and_a_shape_index_of_zero():
    features = sf.compute_features(sheet(12), ["curvature", "shape_index"])
    assert abs(features.stack()).max() < 1e-6


@pytest.mark.parametrize(("mesh", "euler_number"), [(rough_blob(300), 2), (torus(20, 10), 0), (sheet(6), 1)])
def test_angle_defects_obey_gauss_bonnet(mesh, euler_number):
    assert feature(mesh, "angle_defect").sum() == pytest.approx(2 * np.pi * euler_number, abs=1e-9)


def test_angle_defect_equals_libigls():
    mesh = rough_blob()
    np.testing.assert_allclose(feature(mesh, "angle_defect")[:, 0], igl.gaussian_curvature(*mesh), atol=1e-9)


@pytest.mark.parametrize(
    "options", [{"rings": 0}, {"rings": 2.5}, {"rings": ()}, {"radius": -1}, {"method": "x"}, {"rings": 2, "radius": 1}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        sf.Curvature(**options)
