import importlib.util  # noqa: F401  (geomfum uses it without importing it)

import numpy as np
import pytest
import robust_laplacian
import torch
from scipy.linalg import eigh
from scipy.spatial.transform import Rotation

import surffeat as sf
from surffeat.adapters import IGNORED, collate, diffusionnet_inputs
from surffeat.examples.networks import DiffusionNet
from surffeat.shapes import blob, sheet


def diffusing(network):
    """Times start near 0, where the eigenvalues would hardly matter."""
    for name, parameter in network.named_parameters():
        if name.endswith("time"):
            torch.nn.init.uniform_(parameter, 0.01, 0.1)
    return network.eval()


@pytest.fixture
def geomfum():
    """geomfum's DiffusionNet, and a function that calls it on a batch. It names the features `feats`."""
    theirs = pytest.importorskip("geomfum.wrap.diffusionnet")
    network = diffusing(theirs.DiffusionNet(in_channels=2, out_channels=3, hidden_channels=16, n_block=2))
    return network, lambda batch: network(batch["x_in"], **{name: v for name, v in batch.items() if name != "x_in"})


def test_geomfums_diffusionnet_runs_forward_and_backward(geomfum):
    network, run = geomfum
    batch = collate([diffusionnet_inputs(blob(300), labels=np.arange(300) % 3)])

    torch.nn.functional.cross_entropy(run(batch).mT, batch.y).backward()

    assert all(p.grad.isfinite().all() and p.grad.any() for p in network.parameters())


def test_a_padded_batch_gives_each_meshs_own_output_in_geomfum(geomfum):
    _, run = geomfum
    items = [diffusionnet_inputs(blob(size, size)) for size in (60, 300, 200)]  # 60 has fewer eigenpairs too
    for item, output in zip(items, run(collate(items)), strict=True):
        torch.testing.assert_close(output[: len(item.valid)], run(collate([item]))[0], atol=1e-5, rtol=1e-4)


def test_the_inputs_are_the_published_models_arguments():
    inputs = diffusionnet_inputs(blob(300))
    assert set(inputs) == {"x_in", "mass", "L", "evals", "evecs", "gradX", "gradY", "faces"}
    assert {inputs[name].layout for name in ("L", "gradX", "gradY")} == {torch.sparse_coo}
    assert (inputs["evecs"].shape, inputs["faces"].dtype) == ((300, 128), torch.int64)


@pytest.mark.parametrize("cloud", [False, True])
def test_eigenvectors_are_mass_orthonormal_and_diagonalise_the_laplacian(cloud):
    mesh = blob(500)
    inputs = diffusionnet_inputs(mesh[0] if cloud else mesh, n_eigen=40)
    vectors, values = inputs["evecs"], inputs["evals"]

    np.testing.assert_allclose(vectors.T @ (inputs["mass"][:, None] * vectors), np.eye(40), atol=1e-4)
    np.testing.assert_allclose(vectors.T @ (inputs["L"] @ vectors), values.diag(), atol=1e-4 * values.max().item())


@pytest.mark.parametrize("cloud", [False, True])
def test_gradients_of_linear_functions_keep_their_lengths_and_angles(cloud):
    vertices, faces = sheet(10)
    flat = vertices[:, :2] + np.random.default_rng(0).normal(scale=0.005, size=(len(vertices), 2))
    tilted = Rotation.random(rng=1).apply(np.pad(flat, [(0, 0), (0, 1)]))
    inputs = diffusionnet_inputs(tilted if cloud else (tilted, faces), ["xyz"], n_eigen=8, normalize=None)
    slopes = np.array([[2.0, 0.5], [-1.0, 3.0]])
    functions = torch.tensor(flat @ slopes).float()

    gradients = torch.stack([inputs["gradX"] @ functions, inputs["gradY"] @ functions], 1)

    np.testing.assert_allclose((gradients.mT @ gradients).numpy() - slopes.T @ slopes, 0, atol=0.01)  # 0.1% of them
    if not cloud:
        np.testing.assert_allclose(gradients.det(), np.linalg.det(slopes), rtol=1e-3)  # right-handed frames


def test_with_invariant_features_rotation_does_not_change_the_output():
    vertices, faces = blob(400)
    network = diffusing(DiffusionNet(18, 4, segment=True, width=16, depth=2))

    def output(points):
        inputs = diffusionnet_inputs((points, faces), ["curvature", "hks"])
        return network(inputs["x_in"], network.join([network.geometry(inputs, True)]))

    moved = Rotation.random(rng=0).apply(vertices) * 30 + 100
    torch.testing.assert_close(output(moved), output(vertices), atol=1e-4, rtol=1e-3)


def test_an_unused_vertex_has_no_mass_and_no_label():
    vertices, faces = blob(100)
    with pytest.warns(sf.InvalidRowsWarning):
        inputs = diffusionnet_inputs((np.vstack([[9, 9, 9], vertices]), faces + 1), labels=np.ones(101))
    assert inputs.y.tolist() == [IGNORED] + [1] * 100
    assert (inputs["mass"] > 0).tolist() == inputs.valid.tolist() == [False] + [True] * 100


def implicitly_diffused(batch):
    """The published model's `implicit_dense` step. geomfum's copy of it misspells a method, and cannot run."""
    factor = torch.linalg.cholesky(0.05 * batch["L"].to_dense() + batch["mass"].diag_embed())
    return torch.cholesky_solve(batch["mass"][..., None] * batch["x_in"], factor)


@pytest.mark.filterwarnings("ignore::surffeat.InvalidRowsWarning")
def test_implicit_diffusion_is_unchanged_by_unused_welded_and_padded_rows():
    vertices, faces = blob(40)
    soup = np.vstack([[9, 9, 9], vertices[faces.ravel()]]), 1 + np.arange(faces.size).reshape(-1, 3)
    tidy, untidy = (diffusionnet_inputs(mesh, ["xyz"]) for mesh in ((vertices, faces), soup))
    expected = implicitly_diffused(tidy)

    padded, welded = implicitly_diffused(collate([tidy, untidy]).to("cpu"))

    torch.testing.assert_close(padded[:40], expected)
    torch.testing.assert_close(welded[1:], expected[faces.ravel()])
    torch.testing.assert_close(implicitly_diffused(untidy), welded)


def test_the_reference_method_gives_a_cloud_robust_laplacians_operator(tmp_path):
    points = blob(200)[0]
    stiffness, mass = robust_laplacian.point_cloud_laplacian(points)
    for method in ("fast", "reference"):  # the first must not answer for the second from the cache
        inputs = diffusionnet_inputs(points, ["xyz"], n_eigen=10, method=method, normalize=None, cache=tmp_path)
    np.testing.assert_allclose(inputs["L"].to_dense(), stiffness.toarray(), atol=1e-5)
    np.testing.assert_allclose(inputs["evals"], eigh(stiffness.toarray(), mass.toarray())[0][:10], atol=1e-5)


def test_cached_inputs_equal_computed_ones(tmp_path):
    computed, _, cached = (diffusionnet_inputs(blob(200), cache=cache) for cache in (None, tmp_path, tmp_path))
    torch.testing.assert_close(dict(cached), dict(computed), atol=0, rtol=0)
