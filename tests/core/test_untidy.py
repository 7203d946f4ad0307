import numpy as np
import pytest
from known import MAIN_KINDS, assert_same_main_features, feature, joined, quietly, rough_blob

import surffeat as sf
from surffeat.shapes import icosphere, sheet

# Each takes a clean mesh and returns an untidy one, with the row of each clean vertex in it.


def soup(vertices, faces, rng):
    rows = np.zeros(len(vertices), int)
    rows[faces.ravel()] = np.arange(faces.size)
    return vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3), rows


def seam(vertices, faces, rng):
    side = vertices[faces].mean(axis=1) @ rng.normal(size=3) > 0
    rows = np.arange(len(vertices))
    rows[faces[side]] += len(vertices)
    return np.vstack([vertices, vertices]), faces + len(vertices) * side[:, None], rows


def duplicate_faces(vertices, faces, rng):
    again = rng.choice(faces, 60)
    return vertices, rng.permutation(np.vstack([faces, np.roll(again[:30], 1, 1), again[30:, ::-1]])), slice(None)


def repeated_indices(vertices, faces, rng):
    return vertices, np.vstack([rng.choice(faces, 40)[:, [0, 0, 1]], faces, [[5, 5, 5]]]), slice(None)


def zero_area_faces(vertices, faces, rng):
    a, b = rng.choice(faces, 20, replace=False)[:, :2].T
    middles = len(vertices) + np.arange(20)
    slivers = np.column_stack([a, middles, b])
    return np.vstack([vertices, (vertices[a] + vertices[b]) / 2]), np.vstack([faces, slivers]), slice(len(vertices))


def zero_length_edges(vertices, faces, rng):
    """Split a vertex in two at one place, with one face moved to the copy and the gap closed."""
    faces, copy = faces.copy(), len(vertices)
    face = rng.integers(len(faces))
    a, b, c = faces[face]
    faces[face, 0] = copy
    return np.vstack([vertices, vertices[a]]), np.vstack([faces, [a, b, copy], [a, copy, c]]), slice(copy)


def flipped_patches(vertices, faces, rng):
    return vertices, np.where(rng.random((len(faces), 1)) < 0.4, faces[:, ::-1], faces), slice(None)


def inside_out(vertices, faces, rng):
    return vertices, faces[:, ::-1], slice(None)


def unused_vertices(vertices, faces, rng):
    everything = rng.normal(scale=1e4, size=(len(vertices) + 50, 3))
    everything[::7] = np.nan
    rows = np.sort(rng.choice(len(everything), len(vertices), replace=False))
    everything[rows] = vertices
    return everything, rows[faces], rows


FORMS = [zero_length_edges, zero_area_faces, duplicate_faces, repeated_indices, flipped_patches, inside_out]
FORMS += [seam, soup, unused_vertices]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("forms", [*([form] for form in FORMS), FORMS], ids=[*(f.__name__ for f in FORMS), "all"])
def test_an_untidy_mesh_gives_the_clean_ones_features(forms, seed):
    clean, rng = rough_blob(700, seed), np.random.default_rng(seed)
    (vertices, faces), rows = clean, np.arange(700)
    for form in forms:
        vertices, faces, moved = form(vertices, faces, rng)
        rows = np.arange(len(vertices))[moved][rows]
    surface = sf.Surface(vertices, faces)
    assert_same_main_features(quietly(surface, MAIN_KINDS), sf.compute_features(clean, MAIN_KINDS), rows)
    assert surface.repairs


def test_a_clean_mesh_reports_no_repairs_and_its_boundary():
    vertices, faces = sheet(5)
    surface = sf.Surface(vertices, faces)
    assert not surface.repairs
    np.testing.assert_array_equal(surface.boundary, (vertices[:, :2] % 1 == 0).any(axis=1))


def test_unused_vertices_are_zero_rows_with_one_warning():
    vertices, faces = icosphere(2)
    with pytest.warns(sf.InvalidRowsWarning, match="2 of 164 rows.*unused") as caught:
        features = sf.compute_features((np.vstack([vertices[:2] * 9, vertices]), faces + 2), MAIN_KINDS)
    assert len(caught) == 1
    assert not features.stack()[:2].any()
    np.testing.assert_array_equal(features.valid, np.arange(164) >= 2)


def test_touching_closed_parts_are_not_welded():
    vertices, faces = icosphere(2)
    surface = sf.Surface(*joined((vertices, faces), (2 * vertices[0] - vertices, faces[:, ::-1])))
    assert not surface.repairs
    np.testing.assert_allclose(feature(surface, "curvature"), 1, rtol=0.01)


def test_a_cavity_and_a_bowl_keep_their_winding():
    vertices, faces = icosphere(3)
    hollow = feature(joined((2 * vertices, faces), (vertices, faces[:, ::-1])), "mean_curvature")[:, 0]
    np.testing.assert_allclose(hollow, np.repeat([0.5, -1], 642), rtol=0.01)
    bowl = faces[vertices[faces].mean(axis=1)[:, 2] > 0, ::-1]
    features = quietly((vertices, bowl), "mean_curvature")
    np.testing.assert_allclose(features.stack()[features.valid], -1, rtol=0.02)


def test_welding_and_orienting_can_be_turned_off():
    vertices, faces = icosphere(2)
    np.testing.assert_allclose(feature(sf.Surface(vertices, faces[:, ::-1], orient=False), "curvature"), -1, rtol=0.01)
    loose = sf.Surface(*soup(vertices, faces, None)[:2], weld=False)
    assert loose.boundary.all()
    assert quietly(loose, "hks").valid.all()


def test_a_fin_on_a_ball_leaves_the_far_side_as_it_was():
    vertices, faces = icosphere(3)
    fin = np.vstack([vertices, 1.2 * vertices[faces[0, 0]]]), np.vstack([faces, [*faces[0, :2], 642]])
    features, is_far = quietly(fin, MAIN_KINDS), vertices @ vertices[faces[0, 0]] < 0
    assert features.valid[:642].all()
    np.testing.assert_allclose(features["curvature"][:642][is_far], 1, rtol=0.01)


def test_two_vertices_of_valence_20000_are_computed():
    n = 20_000
    angles, rim = np.arange(n) * (2 * np.pi / n), np.arange(n)
    vertices = np.vstack([np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]), [0, 0, 1], [0, 0, -1]])
    faces = np.vstack(
        [np.column_stack([rim, (rim + 1) % n, 0 * rim + n]), np.column_stack([(rim + 1) % n, rim, 0 * rim + n + 1])]
    )
    assert sf.compute_features((vertices, faces), ["curvature", "hks"], at=[0, 77, n]).valid.all()


@pytest.mark.parametrize("seed", range(40))
def test_random_triangles_keep_their_area_and_their_heat(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(4, 900 if seed % 4 == 0 else 30))
    vertices = rng.integers(0, 4, (n, 3)) if seed % 2 else rng.normal(size=(n, 3))
    faces = np.vstack([[0, 1, 2], rng.integers(0, n, (int(rng.integers(1, 3 * n)), 3))])
    vertices[:3] = np.eye(3)
    surface = sf.Surface(vertices, faces, weld=False)
    a, b, c = vertices[np.unique(np.sort(faces), axis=0).T]
    doubled_areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    if not seed % 2:  # on the lattice, faces with other indices can coincide too
        assert surface.vertex_areas.sum() == pytest.approx(doubled_areas.sum() / 2)

    surface = sf.Surface(vertices, faces)
    heat = quietly(surface, "hks")
    np.testing.assert_array_equal(heat.valid, surface.used)
    assert (heat["hks"][surface.used] > 0).all()
    shape = quietly(surface, ["curvature", "shot", "principal_directions", "wks", "sihks", "angle_defect"])
    lengths = np.linalg.norm(shape["principal_directions"][shape.valid].reshape(-1, 3), axis=1)
    np.testing.assert_allclose([*lengths, *np.linalg.norm(shape["shot"][shape.valid], axis=1)], 1, rtol=1e-4)
