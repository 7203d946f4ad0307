import numpy as np
import pytest
from known import rotation, rough_blob

import surffeat as sf
from surffeat import shapes
from surffeat.fields import transfer

VERTICES, FACES = shapes.icosphere(3)
Z = VERTICES[:, 2]
mesh_and_cloud = pytest.mark.parametrize("source", [(VERTICES, FACES), VERTICES], ids=["mesh", "cloud"])


def in_square(count, seed):
    return np.random.default_rng(seed).random((count, 3)) * [1, 1, 0]


@pytest.mark.parametrize("unit", [1e-6, 1e6])
@pytest.mark.parametrize(
    ("vertices", "faces"), [shapes.sheet(2), shapes.sheet(12), (shapes.sheet(12)[0], None), (in_square(500, 1), None)]
)
def test_a_linear_function_on_a_plane_is_exact(vertices, faces, unit):
    slopes, target = np.array([[2, -1], [3, 5], [0, 0]]), np.vstack([in_square(300, 0), vertices])
    source = sf.Surface(unit * (vertices @ rotation(0) + 7), faces)
    result = transfer(source, vertices @ slopes, unit * (np.add(target, [0, 0, 0.1]) @ rotation(0) + 7))
    np.testing.assert_allclose(result, target @ slopes, atol=1e-9)


@pytest.mark.parametrize("as_cloud", [False, True])
def test_a_surface_gives_itself_its_own_values(as_cloud):
    mesh, values = rough_blob()[0] if as_cloud else rough_blob(), np.random.default_rng(0).random(1200)
    np.testing.assert_allclose(transfer(mesh, values, mesh), values, atol=1e-8)


@mesh_and_cloud
@pytest.mark.parametrize("radius", [0.8, 1, 1.2])
def test_values_come_from_the_closest_point(source, radius):
    target = shapes.icosphere(2)[0] @ rotation(1)
    np.testing.assert_allclose(transfer(source, Z, radius * target), target[:, 2], atol=0.02)  # edges are 0.15 long


@mesh_and_cloud
def test_labels_are_never_blended(source):
    target = shapes.icosphere(4)[0] @ rotation(1)
    labels = transfer(source, np.where(Z > 0, 2**60 + 1, 4), np.vstack([target, [np.nan] * 3]))
    is_clear = abs(target[:, 2]) > 0.15
    assert set(labels[:-1]) == {2**60 + 1, 4}
    np.testing.assert_array_equal(labels[:-1][is_clear] > 4, target[is_clear, 2] > 0)
    assert labels[-1] == -1


@mesh_and_cloud
def test_missing_values_cover_the_same_area_as_before(source):
    result = transfer(source, np.where(Z > 0.5, np.nan, 3), shapes.icosphere(4)[0] @ rotation(1))
    assert np.isnan(result).mean() == pytest.approx(np.mean(Z > 0.5), abs=0.02)
    np.testing.assert_allclose(result[~np.isnan(result)], 3)


def test_unused_vertices_and_flat_faces_give_nothing():
    vertices = np.array([[0, 0, 0], [2, 0, 0], [1, 0, 0], [1, 1, 0], [1, -1, 0], [0.5, 0, 0.1]])
    mesh = vertices, [[0, 2, 3], [2, 1, 3], [0, 1, 2], [1, 0, 4]]
    np.testing.assert_allclose(transfer(mesh, [0.0, 2, 1, 1, 1, 99], [[0.5, 0, 0.1], [1.5, 0, 0]]), [0.5, 1.5])


def test_a_cloud_is_not_extrapolated_far():
    points = in_square(500, 0)
    assert transfer(points, points[:, 0], [[100, 0.5, 0]])[0] == pytest.approx(1, abs=0.3)


def test_a_point_and_a_line_of_points_are_sources_too():
    line = np.outer(np.arange(5), [1.0, 2, 3])
    np.testing.assert_allclose(transfer(line, np.arange(5.0), [[1.5, 3, 4.5]]), 1.5)
    np.testing.assert_allclose(transfer(line[:1], [7.0], line), 7)
