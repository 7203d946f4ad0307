import numpy as np
import pytest
import robust_laplacian
from known import joined, rotation, rough_blob
from scipy.sparse import diags_array
from scipy.sparse.linalg import spsolve

import surffeat as sf
from surffeat.shapes import icosphere, sheet


def crumpled(seed):
    """Far from Delaunay, with holes and non-manifold edges."""
    (vertices, faces), rng = rough_blob(400, seed), np.random.default_rng(seed)
    fins = np.column_stack([faces[:5, :2], 400 + np.arange(5)])
    vertices = np.vstack([vertices, rng.normal(size=(5, 3))])
    return 30 * (vertices + rng.normal(scale=0.05, size=vertices.shape)), np.vstack([faces[:-1], fins])


def ribbon(n, width):
    along, across = np.divmod(np.arange(2 * n), 2)
    faces = (2 * np.arange(n - 1)[:, None, None] + [[0, 2, 3], [0, 3, 1]]).reshape(-1, 3)
    return np.column_stack([along, width * across, 0 * along]), faces


@pytest.mark.parametrize("mesh", [rough_blob(), sheet(9), crumpled(0), crumpled(1)])
def test_the_laplacian_equals_robust_laplacians(mesh):
    (stiffness, mass), expected = sf.laplacian(mesh), robust_laplacian.mesh_laplacian(*mesh)
    assert abs(stiffness - expected[0]).max() < 1e-8
    np.testing.assert_allclose(mass, expected[1].diagonal(), rtol=1e-8)


@pytest.mark.parametrize(
    "mesh",
    [rough_blob(200), rough_blob(3000), rough_blob()[0], joined(rough_blob(), (icosphere(2)[0] + 4, icosphere(2)[1]))],
)
def test_the_eigenbasis_is_orthonormal_and_diagonalises_the_laplacian(mesh):
    (stiffness, mass), (values, vectors) = sf.laplacian(mesh), sf.eigenbasis(mesh, 60)
    assert 50 < len(values) <= 60
    np.testing.assert_allclose(vectors.T @ (mass[:, None] * vectors), np.eye(len(values)), atol=1e-5)
    np.testing.assert_allclose(vectors.T @ (stiffness @ vectors), np.diag(values), atol=1e-4 * values[-1])


@pytest.mark.parametrize("as_cloud", [False, True])
def test_the_reference_operators_are_robust_laplacians_in_the_callers_rows(as_cloud):
    vertices, faces = rough_blob(300)
    mesh = 5 * vertices + 5 if as_cloud else (5 * vertices + 5, faces)
    expected = robust_laplacian.point_cloud_laplacian(mesh) if as_cloud else robust_laplacian.mesh_laplacian(*mesh)
    stiffness, mass = sf.laplacian(mesh, method="reference")
    values, vectors = sf.eigenbasis(mesh, 20, method="reference")
    assert abs(stiffness - expected[0]).max() < 1e-8
    np.testing.assert_allclose(mass, expected[1].diagonal(), rtol=1e-8)
    np.testing.assert_allclose(expected[0] @ vectors, expected[1] @ vectors * values, atol=1e-6)


@pytest.mark.parametrize(("n", "width"), [(100, 1e-4), (600, 1e-2), (600, 1e-4), (3000, 1e-4), (8000, 1e-3)])
def test_a_thin_ribbon_has_the_eigenvalues_of_a_path(n, width):
    values = sf.eigenbasis(ribbon(n, width))[0]
    np.testing.assert_allclose(values[1:21], 4 * np.sin(np.arange(1, 21) * np.pi / (2 * n - 2)) ** 2, rtol=1e-3)


def test_eigenvalues_that_float32s_rounding_has_raised_are_rejected_whatever_their_residual(monkeypatch):
    monkeypatch.setattr("surffeat._sparse.search._TRUE_RESIDUAL", np.inf)
    test_a_thin_ribbon_has_the_eigenvalues_of_a_path(3000, 1e-4)


def test_a_ribbon_that_float64_cannot_resolve_is_refused():
    with pytest.raises(sf.SurfaceError, match="too long and thin"):
        sf.eigenbasis(ribbon(20_000, 1e-5), 8)


@pytest.mark.parametrize("distance", [1e7, 1e10, 1e12, 1e15])
def test_one_far_vertex_changes_the_laplacian_only_beside_it(distance):
    (vertices, faces), rng = rough_blob(500), np.random.default_rng(0)
    expected, expected_mass = sf.laplacian((vertices, faces))
    for vertex in rng.integers(500, size=10):
        moved = vertices.copy()
        moved[vertex] = distance * rng.normal(size=3)
        stiffness, mass = sf.laplacian((moved, faces))
        elsewhere = np.flatnonzero(np.linalg.norm(vertices - vertices[vertex], axis=1) > 1)
        assert np.isfinite(stiffness.data).all()
        assert np.all(mass > 0)
        assert abs(stiffness[elsewhere] - expected[elsewhere]).max() < 1e-8
        np.testing.assert_allclose(mass[elsewhere], expected_mass[elsewhere], rtol=1e-8)


@pytest.mark.parametrize("distance", [1e3, 1e6, 1e7, 1e8, 1e12])
def test_the_lowest_pair_of_a_surface_with_a_far_vertex_is_found(distance):
    vertices, faces = rough_blob(500)
    vertices[7] = distance
    (stiffness, mass), (values, vectors) = sf.laplacian((vertices, faces)), sf.eigenbasis((vertices, faces))
    shift, function = values[1], vectors[:, 1].astype(float)
    iterated = 2 * shift * spsolve(stiffness + shift * diags_array(mass), mass * function)
    np.testing.assert_allclose(iterated, function, atol=1e-3 * abs(function).max())


@pytest.mark.parametrize("n_points", [1, 50])
def test_the_reference_method_refuses_points_that_span_no_surface(n_points):
    with pytest.raises(sf.SurfaceError, match=r"at least 3 distinct points|robust-laplacian failed"):
        sf.laplacian(np.outer(np.arange(n_points), [1.0, 2, 3]), method="reference")


def test_eigenvectors_have_the_same_signs_in_any_pose():
    vertices, faces = rough_blob()
    turned = sf.eigenbasis((vertices @ rotation(0), faces), 20)[1]
    np.testing.assert_allclose(turned, sf.eigenbasis((vertices, faces), 20)[1], atol=0.01)


@pytest.mark.parametrize("as_cloud", [False, True])
def test_the_gradient_of_a_linear_function_on_a_plane_is_exact(as_cloud):
    (vertices, faces), turn = sheet(10), rotation(0)
    vertices = 40 * vertices @ turn
    along_x, along_y, frames = sf.gradient(vertices if as_cloud else (vertices, faces))
    heights = vertices @ turn[0] * 3
    in_space = (along_x @ heights)[:, None] * frames[:, 0] + (along_y @ heights)[:, None] * frames[:, 1]
    np.testing.assert_allclose(in_space, np.tile(3 * turn[0], (100, 1)), atol=1e-6)
    np.testing.assert_allclose(np.linalg.det(frames), 1)


def test_operators_keep_the_callers_rows_on_a_soup_with_an_unused_vertex():
    vertices, faces = rough_blob(300)
    soup = np.vstack([[9, 9, 9], vertices[faces.ravel()]]), 1 + np.arange(faces.size).reshape(-1, 3)
    (stiffness, mass), (values, vectors) = sf.laplacian(soup), sf.eigenbasis(soup, 10)
    assert mass[0] == 0
    assert not vectors[0].any()
    np.testing.assert_allclose(vectors[1:], sf.eigenbasis((vertices, faces), 10)[1][faces.ravel()], atol=1e-3)
    np.testing.assert_allclose(vectors.T @ (stiffness @ vectors), np.diag(values), atol=1e-3)
    slopes = sf.gradient(soup)[0] @ soup[0][:, 0]
    np.testing.assert_allclose(
        slopes, np.append(0, (sf.gradient((vertices, faces))[0] @ vertices[:, 0])[faces]), atol=1e-6
    )
