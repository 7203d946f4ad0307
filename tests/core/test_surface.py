"""What a `Surface` keeps of its arguments, and the repaired surface that it hands out."""

import pickle

import numpy as np
import pytest

import surffeat as sf
from surffeat.surface import Query

VERTICES, FACES = sf.shapes.icosphere(2)
FAR = VERTICES * 30 + [500, -200, 70]


def _units(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _facing(surface):
    query = Query(surface)
    return query.pick(query.clean.facing)


@pytest.mark.parametrize("viewpoint", [(1, 2, 3), FAR + VERTICES[::-1]], ids=["one", "one for each row"])
def test_a_cloud_still_faces_its_viewpoint_when_pickled_moved_or_repaired(viewpoint):
    surface, expected = sf.Surface(FAR, viewpoint=viewpoint), _units(viewpoint - FAR)
    moved = surface.moved(np.array([7.0, 8, 9]), 5)
    for same in (surface, moved, pickle.loads(pickle.dumps(surface)), pickle.loads(pickle.dumps(moved))):
        np.testing.assert_allclose(_facing(same), expected, atol=1e-12)
    repaired = pickle.loads(pickle.dumps(surface.repaired))
    np.testing.assert_allclose(_facing(repaired)[surface.repaired_index], expected, atol=1e-12)


def test_up_may_have_any_length():
    for length in (1e-200, 1, 1e90):
        np.testing.assert_allclose(_facing(sf.Surface(FAR, up=(0, 3 * length, 4 * length))), [[0, 0.6, 0.8]] * len(FAR))


def test_the_sensor_moves_with_the_points():
    query = Query(pickle.loads(pickle.dumps(sf.Surface(FAR, sensor=(1, 2, 3)).moved(np.ones(3), 2))))
    np.testing.assert_allclose(query.to_user_position(query.clean.sensor), [0, 0.5, 1], atol=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"viewpoint": (0, 0, 5), "up": (0, 0, 1)}, "viewpoint or up, not both"),
        ({"viewpoint": np.ones((5, 3))}, r"viewpoint must have shape \(3,\) or \(162, 3\), not \(5, 3\)"),
        ({"viewpoint": (0, np.nan, 5)}, r"viewpoint \[0.0, nan, 5.0\] has a NaN"),
        ({"viewpoint": np.where(np.arange(162)[:, None] == 7, np.inf, FAR)}, "viewpoint of vertex 7 has a NaN"),
        ({"up": "z"}, "up must hold real numbers"),
        ({"up": (0, 1)}, r"up must have shape \(3,\), not \(2,\)"),
        ({"up": (0, 0, 0)}, "up must be a direction"),
        ({"up": (0, 0, 1), "orient": False}, "which orient=False forbids"),
    ],
)
def test_an_unusable_side_is_refused_with_its_cause(options, message):
    with pytest.raises(sf.SurfaceError, match=message):
        sf.Surface(VERTICES, FACES, **options)


def test_every_argument_shows_in_the_definition():
    changes = [{}, {"faces": FACES}, {"normals": FAR}, {"weld": False}, {"orient": False}]
    changes += [{name: (0, 0, 1)} for name in ("viewpoint", "up", "sensor")]
    assert len({repr(sf.Surface(VERTICES, **change).definition) for change in changes}) == len(changes)


def _untidy_bowl():
    """A soup of the ball's lower part, with flipped faces, a repeated face and an unused vertex."""
    faces = FACES[VERTICES[FACES, 2].max(axis=1) < 0.5]
    corners = np.arange(faces.size).reshape(-1, 3)
    corners[::5] = corners[::5, ::-1]
    return sf.Surface(np.vstack([FAR[faces.ravel()], [np.nan] * 3]), np.vstack([corners, corners[:1]])), faces


def test_the_repaired_surface_is_remembered_and_needs_no_repair():
    surface, faces = _untidy_bowl()
    repaired = surface.repaired
    assert repaired is surface.repaired
    assert (repaired.n_vertices, len(repaired.faces)) == (len(np.unique(faces)), len(faces))
    assert not repaired.repairs
    assert not sf.Surface(repaired.vertices, repaired.faces).repairs
    assert not repaired.vertices.flags.writeable
    np.testing.assert_array_equal(repaired.repaired_index, np.arange(repaired.n_vertices))


def test_the_repaired_index_leads_to_the_same_position_boundary_and_features():
    surface, faces = _untidy_bowl()
    repaired, (*index, unused) = surface.repaired, surface.repaired_index
    edges, counts = np.unique(np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0, return_counts=True)
    assert unused == -1
    np.testing.assert_array_equal(repaired.vertices[index], surface.vertices[:-1])
    np.testing.assert_array_equal(repaired.boundary[index], np.isin(faces.ravel(), edges[counts == 1]))
    np.testing.assert_array_equal(
        sf.compute_features(repaired, "normals")["normals"][index],
        sf.compute_features(surface, "normals", at=surface.used)["normals"],
    )


def test_the_first_of_welded_copies_carries_a_third_of_its_faces_area():
    surface, faces = _untidy_bowl()
    a, b, c = FAR[faces.T]
    thirds = np.bincount(faces.ravel(), np.repeat(np.linalg.norm(np.cross(b - a, c - a), axis=1) / 6, 3))
    vertices, first_rows = np.unique(faces, return_index=True)
    expected = np.zeros(surface.n_vertices)
    expected[first_rows] = thirds[vertices]
    np.testing.assert_allclose(surface.vertex_areas, expected)
    np.testing.assert_allclose(surface.repaired.vertex_areas[surface.repaired_index[first_rows]], thirds[vertices])
