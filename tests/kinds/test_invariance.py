import numpy as np
import pytest
from known import feature, renumbered, rotation, rough_blob

from surffeat.kinds import BUILTIN_KINDS

POWER_OF_LENGTH = {"curvature": -1, "mean_curvature": -1, "curvedness": -1, "gaussian_curvature": -2, "xyz": 1}
VECTORS = {"xyz", "normals", "principal_directions"}
BINNED = {"shot", "shot64", "shot16", "fpfh"}


@pytest.fixture(params=list(BUILTIN_KINDS))
def kind(request):
    if request.param == "fpfh":
        pytest.importorskip("open3d", exc_type=ImportError)
    return request.param


@pytest.fixture(params=["mesh", "cloud"])
def compute(request, kind):
    if request.param == "cloud" and kind == "angle_defect":
        pytest.skip("a cloud has no angles")
    return lambda vertices, faces: feature((vertices, faces) if request.param == "mesh" else vertices, kind)


def assert_alike(kind, values, expected):
    if kind == "principal_directions":
        values, expected = values.reshape(-1, 3), expected.reshape(-1, 3)
        values = values * np.sign((values * expected).sum(axis=1, keepdims=True))
    errors = np.linalg.norm(values - expected, axis=1) / np.sqrt((expected**2).sum(axis=1).mean())
    assert np.mean(errors < 1e-3) >= (0.99 if kind in BINNED else 1)  # rounding can move a neighbour to the next bin


def test_rotation_and_a_shift_of_a_million_change_nothing(kind, compute):
    (vertices, faces), turn = rough_blob(800, seed=1), rotation(1)
    expected, values = compute(vertices, faces), compute(vertices @ turn + 1e6, faces)
    if kind == "covariance":  # its last column is verticality
        values, expected = values[:, :-1], expected[:, :-1]
    if kind in VECTORS:
        values = ((values - 1e6 * (kind == "xyz")).reshape(-1, 3) @ turn.T).reshape(values.shape)
    assert_alike(kind, values, expected)


def test_renumbering_changes_nothing(kind, compute):
    mesh = rough_blob(800, seed=2)
    shuffled, new_number = renumbered(*mesh, seed=2)
    assert_alike(kind, compute(*shuffled)[new_number], compute(*mesh))


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_scaling_changes_only_what_has_units(kind, compute, scale):
    vertices, faces = rough_blob(800, seed=3)
    values = compute(vertices * scale, faces) / scale ** POWER_OF_LENGTH.get(kind, 0)
    assert_alike(kind, values, compute(vertices, faces))
