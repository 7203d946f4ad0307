import numpy as np
import pytest
from known import MAIN_KINDS, assert_same_main_features, quietly, renumbered, rotation

import surffeat as sf


def assert_sound(surface, name):
    """99% of the used rows are valid, heat is positive, SHOT has unit length, and most of the area is not concave."""
    features = quietly(surface, MAIN_KINDS)
    valid = features.valid
    assert features.stack().shape == (surface.n_vertices, 370), name
    assert valid[surface.used].mean() >= 0.99, name
    assert (features["hks"][valid] > 0).all(), name
    np.testing.assert_allclose(np.linalg.norm(features["shot"][valid], axis=1), 1, rtol=1e-4, err_msg=name)
    assert np.average(features["curvature"][:, 0] >= 0, weights=surface.vertex_areas) > 0.5, name


def test_every_mesh_gives_sound_rows(data):
    paths = sorted((data / "meshes").glob("*.*"))
    assert len(paths) >= 9
    for path in paths:
        assert_sound(sf.load(path), path.name)


@pytest.mark.parametrize("name", ["cow", "homer", "fandisk", "spot", "teapot", "beetle"])
def test_pose_and_vertex_order_change_nothing(data, name):
    surface = sf.load(data / "meshes" / f"{name}.obj")
    moved, new_number = renumbered(surface.vertices @ rotation(0) + 1e3, surface.faces, seed=0)
    assert_same_main_features(quietly(moved, MAIN_KINDS), quietly(surface, MAIN_KINDS), new_number)


def test_rna_surfaces_give_sound_rows(dataset):
    paths = sorted(dataset("rna").rglob("*.off"))
    assert len(paths) == 120
    for path in paths[::4]:  # all of them would take minutes
        assert_sound(sf.load(path), path.name)
