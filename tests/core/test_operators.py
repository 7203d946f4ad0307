import numpy as np
import pytest
import robust_laplacian
from known import joined, rotation, rough_blob

import surffeat as sf
from surffeat.shapes import icosphere, sheet


def crumpled(seed):
    """Far from Delaunay, with holes and non-manifold edges."""
    (vertices, faces), rng = rough_blob(400, seed), np.random.default_rng(seed)
    fins = np.column_stack([faces[:5, :2], 400 + np.arange(5)])
    vertices = np.vstack([vertices, rng.normal(size=(5, 3))])
    return 30 * (vertices + rng.normal(scale=0.05, size=vertices.shape)), np.vstack([faces[:-1], fins])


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
