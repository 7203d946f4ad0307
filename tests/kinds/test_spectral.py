import tracemalloc
import warnings

import numpy as np
import pytest
import robust_laplacian
import scipy.linalg
from known import feature, joined, rough_blob
from scipy.sparse.linalg import eigsh

import surffeat as sf
from surffeat.shapes import blob, icosphere, sheet, torus

pytestmark = pytest.mark.filterwarnings("ignore:.*far too short")  # short times test the last pairs hardest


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


def similar_parts(sizes):
    rng, blobs = np.random.default_rng(0), {size: blob(size) for size in set(sizes)}
    return [(blobs[size][0] * rng.uniform(0.9, 1.1, 3) + 4 * i, blobs[size][1]) for i, size in enumerate(sizes)]


@pytest.mark.parametrize("sizes", [[30] * 400, [4, 12, 90, 110, 500] * 3, [600, 12]])
def test_parts_share_the_lowest_of_all_their_pairs(sizes):
    parts, time = similar_parts(sizes), 0.05
    spectra = [scipy.linalg.eigh(*(m.toarray() for m in robust_laplacian.mesh_laplacian(*part))) for part in parts]
    last = np.sort(np.concatenate([values[1:] for values, _ in spectra]))[126]
    expected = [vectors**2 @ (np.exp(-time * values) * (values <= last)) for values, vectors in spectra]
    np.testing.assert_allclose(feature(joined(*parts), sf.HKS(time))[:, 0], np.concatenate(expected), rtol=1e-3)


def test_a_long_part_gets_more_pairs_than_its_share_of_the_area():
    vertices, faces = torus(150, 4, 20.0, 0.002)
    scene = joined(rough_blob(500), (vertices * [1, 0.8, 1] + [100, 0, 0], faces))
    stiffness, mass = sf.laplacian(scene)
    expected = np.linalg.eigvalsh(stiffness.toarray() / np.sqrt(np.outer(mass, mass)))
    values = sf.eigenbasis(scene, 60)[0]
    assert len(values) > 57
    np.testing.assert_allclose(values[2:], expected[2 : len(values)], rtol=1e-4)


def test_5000_similar_parts_stay_within_the_memory_estimate():
    surface = sf.Surface(*joined(*similar_parts([12] * 5000)))
    feature(joined(*similar_parts([12] * 2)), "hks")  # compiles
    tracemalloc.start()
    sf.HKS().compute(surface)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < sf.HKS().working_memory(surface)


@pytest.mark.parametrize("kind", [sf.HKS, sf.SIHKS, sf.WKS])
@pytest.mark.parametrize("mesh", [blob(40), rough_blob(900), icosphere(3), joined(*similar_parts([500, 20]))])
def test_the_fast_method_agrees_with_the_reference(kind, mesh):
    np.testing.assert_allclose(feature(mesh, kind()), feature(mesh, kind(method="reference")), rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("as_cloud", [False, True])
def test_the_reference_method_is_robust_laplacian_and_eigsh(as_cloud):
    vertices, faces = rough_blob(500)
    vertices = 3 * vertices + 20
    stiffness, mass = (
        robust_laplacian.point_cloud_laplacian(vertices)
        if as_cloud
        else robust_laplacian.mesh_laplacian(vertices, faces)
    )
    values, vectors = eigsh(stiffness, 30, mass, sigma=-1e-4)
    hks = feature(vertices if as_cloud else (vertices, faces), sf.HKS(0.5, 30, "reference"))
    np.testing.assert_allclose(hks[:, 0], vectors**2 @ np.exp(-0.5 * values), rtol=1e-5)  # kept in float32


def test_an_unknown_method_is_refused():
    for call in (lambda: sf.WKS(method="arpack"), lambda: sf.eigenbasis(blob(20), method="arpack")):
        with pytest.raises(ValueError, match='method must be "fast" or "reference"'):
            call()


def test_times_meant_for_a_unit_shape_are_called_too_short_in_millimetres():
    (vertices, faces), kind = rough_blob(600), sf.HKS(np.logspace(-2, 0, 16))
    with pytest.warns(UserWarning, match=r"16 of HKS's 16 times are far too short .* from about \de\+01"):
        feature((100 * vertices, faces), kind)
    with warnings.catch_warnings(action="error"):
        feature((100 * vertices, faces), kind, normalize="radius")


def test_a_kind_does_not_depend_on_the_others_asked_for():
    mesh = rough_blob()
    together = sf.compute_features(mesh, {"many": sf.HKS(n_eigen=200), "hks": "hks", "wks": "wks"})
    np.testing.assert_array_equal(together["hks"], sf.compute_features(mesh, "hks")["hks"])


def test_wks_is_flagged_on_a_part_that_no_eigenfunction_reaches():
    small, faces = icosphere(2, 0.04)
    with pytest.warns(sf.InvalidRowsWarning, match="162 without wks, as none of the eigenfunctions"):
        features = sf.compute_features(joined(rough_blob(), (small + 2, faces)), ["wks", "multiscale"])
    assert features.valid[:1200].all()
