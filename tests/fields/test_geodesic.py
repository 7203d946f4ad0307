import igl
import numpy as np
import pytest
from known import joined, renumbered, rotation, rough_blob
from scipy.spatial import Delaunay

import surffeat as sf
from surffeat import shapes
from surffeat.fields import geodesic


def exact(mesh, sources):
    vertices, faces = np.array(mesh[0]), np.array(mesh[1], np.int64)
    return igl.exact_geodesic(vertices, faces, VS=np.array(sources), VT=np.arange(len(vertices)))


def tube(around, heights):
    """A prism with a circumference of 1, and each vertex's place when it is unrolled."""
    turns, z = (axis.ravel() for axis in np.meshgrid(np.arange(around) / around, heights))
    radius = 1 / (2 * around * np.sin(np.pi / around))
    a = np.arange(around * (len(heights) - 1))
    b = a - a % around + (a + 1) % around
    faces = np.column_stack([a, b, b + around, a, b + around, a + around]).reshape(-1, 3)
    vertices = np.column_stack([radius * np.cos(2 * np.pi * turns), radius * np.sin(2 * np.pi * turns), z])
    return (vertices, faces), np.minimum(turns, 1 - turns), z


def random_square(seed):
    flat = np.vstack([np.random.default_rng(seed).random((500, 2)), [[0, 0], [0, 1], [1, 0], [1, 1]]])
    return np.pad(flat, ((0, 0), (0, 1))), Delaunay(flat).simplices


@pytest.mark.parametrize("mesh", [shapes.sheet(30), random_square(0), random_square(1)])
def test_distances_on_a_plane_are_straight_lines(mesh):
    expected = np.linalg.norm(mesh[0] - mesh[0][37], axis=1)
    np.testing.assert_allclose(geodesic(mesh, 37), expected, rtol=2e-4)  # slivers are mollified by 1e-5 of an edge


@pytest.mark.parametrize("heights", [[0, 0.01], [0, 30], np.arange(3000) / 10], ids=["band", "cad", "long"])
def test_distances_on_a_tube_are_those_of_the_unrolled_sheet(heights):
    mesh, across, along = tube(12, heights)
    np.testing.assert_allclose(geodesic(mesh, 0), np.hypot(across, along), rtol=1e-4)


@pytest.mark.parametrize("sources", [[5], [5, 100, 300, 301]])
@pytest.mark.parametrize("mesh", [rough_blob(), shapes.torus(), shapes.icosphere(3)])
def test_distances_are_a_little_above_the_exact_ones_and_never_below(mesh, sources):
    expected = exact(mesh, sources)
    errors = (geodesic(mesh, sources) - expected) / expected.max()
    assert errors.min() > -1e-4
    assert errors.mean() < 0.003  # the heat method has 0.006 to 0.02


@pytest.mark.parametrize("name", ["LCD-knob.stl", "y-belt-idler.stl"])
def test_distances_on_cad_exports_are_close_to_the_exact_ones(data, name):
    surface = sf.load(data / "real" / name).repaired
    expected = exact((surface.vertices, surface.faces), [5, 300])
    distances, is_reached = geodesic(surface, [5, 300]), expected > 0  # libigl gives other parts 0
    assert abs(distances - expected)[is_reached].mean() < 0.01 * expected.max()  # the heat method has 0.025 and more


def test_a_path_goes_round_a_notch():
    vertices, faces = shapes.sheet(21)
    x, y = vertices[:, :2].T
    kept = faces[(vertices[faces, :2].mean(axis=1) < 0.5).any(axis=1)]
    start, end = np.argmin(np.hypot(x - 1, y - 0.25)), np.argmin(np.hypot(x - 0.25, y - 1))
    around = 2 * np.hypot(0.5, 0.25)  # across is 5% less
    assert geodesic((vertices, kept), start)[end] == pytest.approx(around, rel=1e-3)


def test_a_path_leads_through_a_pinch_and_over_a_branching_edge():
    vertices = np.array([[0, 0, 0], [1, 0, 0], [0.5, 1, 0], [0.5, -2, 0], [0.5, 0, 3], [0.5, 4, 0], [1, 4, 1]])
    distances = geodesic((vertices, [[0, 1, 2], [0, 1, 3], [0, 1, 4], [2, 5, 6]]), 3)
    np.testing.assert_allclose(distances[[2, 4, 5]], [3, 5, 6])


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_an_untidy_mesh_in_any_pose_and_order_has_the_same_distances(unit):
    mesh = rough_blob(500)
    (vertices, faces), new_number = renumbered(*mesh, seed=0)
    corners = np.random.default_rng(0).permuted(faces, axis=1).ravel()
    soup = vertices[corners], np.arange(faces.size).reshape(-1, 3)
    ball = shapes.icosphere(0)
    vertices, faces = joined(soup, (ball[0] + 5, ball[1]))
    vertices = np.vstack([unit * vertices @ rotation(0), [np.nan] * 3])

    distances = geodesic((vertices, faces), np.argmax(corners == new_number[7]))

    np.testing.assert_allclose(distances[:-13] / unit, geodesic(mesh, 7)[np.argsort(new_number)][corners], rtol=1e-6)
    np.testing.assert_array_equal(distances[-13:], [np.inf] * 12 + [np.nan])


def test_distances_on_a_cloud_follow_the_sphere_and_not_the_strays_inside():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(4000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)

    distances = geodesic(np.vstack([points, rng.uniform(-0.3, 0.3, (5, 3)), [np.nan] * 3]), 0)

    np.testing.assert_allclose(distances[:4000], np.arccos((points @ points[0]).clip(-1, 1)), atol=0.02)
    assert np.isfinite(distances[4000:]).tolist() == [True] * 5 + [False]


def test_a_mask_of_sources_gives_the_distance_from_a_boundary():
    vertices, faces = shapes.sheet(20)
    np.testing.assert_allclose(geodesic((vertices, faces), vertices[:, 0] == 0), vertices[:, 0], atol=1e-9)


@pytest.mark.parametrize(
    ("sources", "cause"), [([], "empty"), (9, "sources holds 9"), (3, "unused"), (0.5, "sources must be")]
)
def test_bad_sources_name_their_cause(sources, cause):
    with pytest.raises(sf.SurfaceError, match=cause):
        geodesic((np.eye(4, 3), [[0, 1, 2]]), sources)
