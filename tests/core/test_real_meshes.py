import numpy as np
import pytest
from known import MAIN_KINDS, assert_same_main_features, quietly, renumbered, rotation

import surffeat as sf


def test_every_mesh_gives_finite_rows_for_all_its_vertices(data):
    paths = sorted((data / "meshes").glob("*.*"))
    assert len(paths) >= 9
    for path in paths:
        surface = sf.load(path)
        features = quietly(surface, MAIN_KINDS)
        assert features.stack().shape == (surface.n_vertices, 370)
        assert np.isfinite(features.stack()).all()
        assert features.valid[surface.used].mean() > 0.99, path.name


@pytest.mark.parametrize("name", ["cow", "homer", "fandisk", "spot", "teapot", "beetle"])
def test_pose_and_vertex_order_change_nothing(data, name):
    surface = sf.load(data / "meshes" / f"{name}.obj")
    moved, new_number = renumbered(surface.vertices @ rotation(0) + 1e3, surface.faces, seed=0)
    assert_same_main_features(quietly(moved, MAIN_KINDS), quietly(surface, MAIN_KINDS), new_number)


def test_99_percent_of_each_rna_surface_is_valid(dataset):
    paths = sorted(dataset("rna").rglob("*.off"))
    assert len(paths) == 120
    for path in paths:
        surface = sf.load(path)
        features = quietly(surface, MAIN_KINDS)
        assert np.isfinite(features.stack()).all()
        assert features.valid[surface.used].mean() >= 0.99, path.name
