"""The spectral kinds and multiscale describe the surface that noisy, terraced or sparse data samples."""

import numpy as np
import pytest
import trimesh
from known import feature
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from skimage.measure import marching_cubes

import surffeat as sf
from surffeat.geometry.denoising import denoised
from surffeat.shapes import blob, icosphere, sheet, subdivide, torus
from surffeat.surface import Query


def shaken(points, deviation, seed=0):
    return points + np.random.default_rng(seed).normal(scale=deviation, size=points.shape)


def sampled(mesh, count):
    return np.array(trimesh.sample.sample_surface(trimesh.Trimesh(*mesh, process=False), count, seed=0)[0])


def measured_area(mesh, **options):
    """After a long time the heat has spread evenly, and HKS is one over the area of the vertex's part."""
    return 1 / feature(mesh, sf.HKS(times=1e3, n_eigen=4, **options))[:, 0]


def euler_characteristic(points):
    clean = denoised(Query(sf.Surface(points))).clean
    assert not clean.boundary.any()
    return len(clean.points) - len(clean.mesh.faces) / 2


@pytest.mark.parametrize("edges", [0.15, 0.5, 2])
def test_noise_does_not_inflate_a_meshs_area(edges):
    vertices, faces = icosphere(5)
    noisy = sf.Surface(shaken(vertices, edges * 0.038), faces)
    assert noisy.vertex_areas.sum() > 1.04 * 4 * np.pi
    np.testing.assert_allclose(measured_area(noisy), 4 * np.pi, rtol=0.02)


def test_terraces_do_not_inflate_a_masks_area():
    distances = np.linalg.norm(np.indices((40, 40, 40)).T - [19.3, 19.6, 19.1], axis=-1)
    terraced = sf.Surface(*marching_cubes(distances < 17, 0.5)[:2])
    assert terraced.vertex_areas.sum() > 1.07 * 4 * np.pi * 17**2
    np.testing.assert_allclose(measured_area(terraced), 4 * np.pi * 17**2, rtol=0.015)


def test_noise_does_not_inflate_a_clouds_area():
    noisy = shaken(sampled(icosphere(5), 4000), 0.015)
    np.testing.assert_allclose(measured_area(noisy), 4 * np.pi, rtol=0.02)


def test_a_noisy_sheet_keeps_its_boundary():
    vertices, faces = sheet(50)
    side = np.ptp(vertices[:, 0])
    np.testing.assert_allclose(measured_area((shaken(vertices, side / 150), faces)), side**2, rtol=0.015)


def test_each_part_is_judged_on_its_own():
    (fine, fine_faces), coarse = icosphere(4), sf.Surface(*icosphere(1))
    both = np.vstack([shaken(fine, 0.03), coarse.vertices + 5]), np.vstack([fine_faces, coarse.faces + len(fine)])
    areas = measured_area(both)
    np.testing.assert_allclose(areas[: len(fine)], 4 * np.pi, rtol=0.02)
    np.testing.assert_allclose(areas[len(fine) :], coarse.vertex_areas.sum(), rtol=1e-5)


def spiked():
    vertices, faces = blob(150)
    vertices[0] *= 8
    return vertices, faces


def dome():
    vertices, faces = blob(300)
    used, faces = np.unique(faces[(vertices[faces, 2] > -0.1).all(axis=1)], return_inverse=True)
    return vertices[used], faces


def drawn(shape):
    return shape.vertices, shape.faces


CLEAN = {
    "icosahedron": lambda: icosphere(0),
    "coarse blob": lambda: blob(100),
    "thin torus": lambda: torus(40, 4, 1.0, 0.1),
    "subdivided facets": lambda: subdivide(*blob(100)),
    "spike": spiked,
    "open dome": dome,
    "box": lambda: subdivide(*subdivide(*drawn(trimesh.creation.box()))),
    "washer": lambda: drawn(trimesh.creation.annulus(0.5, 1, 0.1)),
    "dense cloud": lambda: (sampled(torus(), 5000),),
}


@pytest.mark.parametrize("name", CLEAN)
def test_a_clean_surface_is_left_as_it_is(name):
    surface = sf.Surface(*CLEAN[name]())
    np.testing.assert_allclose(measured_area(surface), surface.vertex_areas.sum(), rtol=1e-5)


def test_the_operators_and_the_reference_method_take_the_surface_as_given():
    vertices, faces = icosphere(3)
    noisy = sf.Surface(shaken(vertices, 0.05), faces)
    np.testing.assert_allclose(measured_area(noisy, method="reference"), sf.laplacian(noisy)[1].sum(), rtol=1e-3)
    assert sf.laplacian(noisy)[1].sum() > 1.1 * measured_area(noisy)[0]


def test_a_noisy_meshs_coarse_columns_follow_the_clean_ones():
    vertices, faces = blob(4000)
    vertices = vertices * [2, 0.8, 0.5]  # on a round shape the low waves are nearly constant
    moved = shaken(vertices, 0.003 * np.linalg.norm(np.ptp(vertices, axis=0)))
    clean, noisy = (feature((points, faces), "multiscale")[:, 6:] for points in (vertices, moved))
    assert min(np.corrcoef(a, b)[0, 1] for a, b in zip(clean.T, noisy.T, strict=True)) > 0.8


def test_a_sparse_clouds_triangles_have_the_surfaces_genus():
    assert euler_characteristic(sampled(torus(), 700)) == 0
    vertices, faces = icosphere(4)
    assert euler_characteristic(sampled((vertices * [1, 0.12, 0.12], faces), 300)) == 2


def test_a_thin_clouds_gaussian_curvature_adds_up_to_4_pi():
    vertices, faces = icosphere(4)
    points = sampled((vertices * [1, 0.1, 0.1], faces), 1500)  # its tips are sharper than the spacing
    gaussian = 100 * np.sinh(3 * np.arctanh(feature(points, "multiscale")[:, 11]))
    assert gaussian.mean() == pytest.approx(4 * np.pi, rel=0.15)  # the points weigh the area only at random


def test_ends_that_nearly_touch_stay_apart():
    vertices, faces = icosphere(5)
    angle, radius = 3.1 * vertices[:, 0], 1 + 0.3 * vertices[:, 1]
    horseshoe = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), 0.3 * vertices[:, 2]]), faces
    points = sampled(horseshoe, 1500)
    expected = feature(horseshoe, "hks")[KDTree(horseshoe[0]).query(points)[1], -1]
    assert np.corrcoef(feature(points, "hks")[:, -1], expected)[0, 1] > 0.95


def test_a_triangulated_cloud_keeps_its_rows_its_side_and_its_values_in_any_pose():
    points = sampled(torus(), 700)
    values = feature(points, "multiscale")
    assert (values[:, 9] > 0).all()  # this torus's mean curvature is positive
    moved = np.vstack([30 * Rotation.random(rng=0).apply(points[::-1]) + 7, [[np.nan] * 3, [900, 0, 0]]])
    with pytest.warns(sf.InvalidRowsWarning):
        features = sf.compute_features(moved, "multiscale")
    assert features.valid.tolist() == [True] * 700 + [False] * 2
    np.testing.assert_allclose(features["multiscale"][699::-1], values, atol=2e-3)
