import numpy as np
import pytest
import robust_laplacian
import scipy.linalg
from known import feature, joined, rough_blob
from scipy.sparse.linalg import eigsh

import surffeat as sf
from surffeat.shapes import blob, icosphere, sheet, torus


def arpack(mesh, count):
    stiffness, mass = robust_laplacian.mesh_laplacian(*mesh)
    values, vectors = eigsh(stiffness, count, mass, sigma=-1e-2 / mass.sum())
    return values, vectors, mass.sum()


def graded_sheet(side, power):
    """Its triangles shrink towards one corner."""
    vertices, faces = sheet(side)
    vertices = vertices * vertices.max(axis=1, keepdims=True) ** power
    return vertices * [1, 0.83, 1], faces


def tube():
    vertices, faces = torus(500, 6, 40.0, 0.2)
    return vertices + np.random.default_rng(0).normal(scale=0.02, size=vertices.shape), faces


@pytest.mark.parametrize(
    ("mesh", "n_eigen"),
    [
        (rough_blob(250), 128),
        (rough_blob(700), 128),
        (rough_blob(4000), 128),
        (rough_blob(12_000), 20),
        (rough_blob(3000), 300),
        (rough_blob(400), 2),
        (graded_sheet(20, 3), 128),
        (graded_sheet(50, 3), 128),
        (tube(), 128),
    ],
)
def test_hks_is_within_a_thousandth_of_arpacks(mesh, n_eigen):
    values, vectors, area = arpack(mesh, n_eigen)
    times = area * np.geomspace(1e-4, 1, 9)
    hks = feature(mesh, sf.HKS(times, n_eigen))
    np.testing.assert_allclose(hks, vectors**2 @ np.exp(-np.outer(values, times)), rtol=1e-3)


@pytest.mark.parametrize("radius", [1e-3, 1.0, 1e5])
def test_hks_of_a_sphere_matches_the_spherical_harmonic_series(radius):
    unit_times, degree = np.array([0.1, 0.3, 1.0]), np.arange(30)
    heat_trace = (2 * degree + 1) @ np.exp(-np.outer(degree * (degree + 1), unit_times))
    hks = feature(icosphere(4, radius), sf.HKS(unit_times * radius**2, n_eigen=100))
    np.testing.assert_allclose(hks * 4 * np.pi * radius**2 / heat_trace, 1, rtol=0.01)  # the mesh is 0.8% off


def test_the_default_kinds_follow_their_formulas_on_arpacks_pairs():
    mesh = rough_blob(1500)
    values, vectors, area = arpack(mesh, 128)
    values, squares = values * area, vectors**2 * area
    energies = np.log(values[1:])
    deviation = 0.07 * np.ptp(energies)
    centres = np.linspace(energies[0] + 2 * deviation, energies[-1] - 2 * deviation, 16)
    bands = np.exp(-((energies[:, None] - centres) ** 2) / (2 * deviation**2))
    log_heat = np.log(squares @ np.exp(-np.outer(values, np.geomspace(0.004, 4, 64))))

    features = sf.compute_features(mesh, ["hks", "sihks", "wks"])

    np.testing.assert_allclose(features["hks"], squares @ np.exp(-np.outer(values, np.geomspace(0.004, 0.4, 16))), 1e-3)
    np.testing.assert_allclose(features["sihks"], abs(np.fft.fft(np.diff(log_heat)))[:, :8], atol=1e-3)
    np.testing.assert_allclose(features["wks"], squares[:, 1:] @ bands / bands.sum(axis=0), rtol=1e-3)


@pytest.mark.parametrize("n_eigen", [3, 12, 40, 128])
@pytest.mark.parametrize("subdivisions", [2, 4])
def test_no_repeated_eigenvalue_is_cut(subdivisions, n_eigen):
    corners = feature(icosphere(subdivisions), sf.HKS(1e-3, n_eigen))[:12]  # the icosahedron's, which are all alike
    np.testing.assert_allclose(corners, corners.mean(), rtol=1e-3)


def test_fewer_vertices_than_eigenpairs_gives_the_whole_sum():
    mesh = blob(9)
    stiffness, mass = robust_laplacian.mesh_laplacian(*mesh)
    values, vectors = scipy.linalg.eigh(stiffness.toarray(), mass.toarray())
    np.testing.assert_allclose(feature(mesh, sf.HKS(0.1))[:, 0], vectors**2 @ np.exp(-0.1 * values), rtol=1e-5)


def test_one_eigenpair_is_the_constant():
    np.testing.assert_allclose(feature(rough_blob(), sf.HKS(n_eigen=1)), 1, rtol=1e-6)


@pytest.mark.parametrize("size", [1e-9, 1e-3, 1e-2])
def test_200_specks_leave_a_bodys_hks_as_it_was(size):
    body, rng = rough_blob(), np.random.default_rng(0)
    speck, faces = icosphere(0, size)
    specks = [(speck + 3 + rng.normal(size=3), faces) for _ in range(200)]
    np.testing.assert_allclose(feature(joined(body, *specks), "hks")[:1200], feature(body, "hks"), rtol=1e-3)


@pytest.mark.parametrize("copies", [2, 20])
def test_identical_parts_each_get_their_share_of_the_pairs(copies):
    vertices, faces = rough_blob(300)
    scene = joined(*[(vertices + 4 * index, faces) for index in range(copies)])
    alone = feature((vertices, faces), sf.HKS(0.01, n_eigen=7))
    np.testing.assert_allclose(feature(scene, sf.HKS(0.01, 6 * copies + 1)), np.tile(alone, (copies, 1)), rtol=1e-3)


def test_thousands_of_identical_triangles_all_get_the_same_hks():
    triangle = np.array([[0, 0, 0], [1, 0, 0], [0, 1.5, 0]]), np.array([[0, 1, 2]])
    hks = feature(joined(*[(triangle[0] + 2 * index, triangle[1]) for index in range(3000)]), "hks")
    np.testing.assert_allclose(hks, np.tile(hks[:3], (3000, 1)), rtol=1e-3)


def test_a_kind_does_not_depend_on_the_others_asked_for():
    mesh = rough_blob()
    together = sf.compute_features(mesh, {"many": sf.HKS(n_eigen=200), "hks": "hks", "wks": "wks"})
    np.testing.assert_array_equal(together["hks"], sf.compute_features(mesh, "hks")["hks"])


def test_wks_is_flagged_on_a_part_that_no_eigenfunction_reaches():
    small, faces = icosphere(2, 0.04)
    with pytest.warns(sf.InvalidRowsWarning, match="162 without wks, as none of the eigenfunctions"):
        features = sf.compute_features(joined(rough_blob(), (small + 2, faces)), ["wks", "multiscale"])
    assert features.valid[:1200].all()
