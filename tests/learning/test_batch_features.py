import warnings
from dataclasses import dataclass

import numpy as np
import pytest
import torch

import surffeat as sf
from surffeat import adapters
from surffeat.shapes import blob

KINDS = ["curvature", "multiscale"]


@dataclass(frozen=True)
class Height:
    name = "height"

    def compute(self, surface):
        return surface.vertices[:, 2]


@pytest.fixture(scope="module")
def sequence():
    """Three stretches of one mesh. The last is mirrored, so the shared faces turn it inside out."""
    vertices, faces = blob(150)
    return torch.tensor(vertices * np.array([[1, 1, 1], [1, 2, 1], [-1, 1, 1.5]])[:, None]), torch.tensor(faces)


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("as_clouds", [False, True])
def test_a_batch_equals_the_loop(sequence, as_clouds, workers, device):
    points, faces = sequence[0].float().to(device), None if as_clouds else sequence[1].to(device)
    loop = [sf.compute_features((shape, faces), KINDS, normalize="area").stack() for shape in points]

    batch = adapters.batch_features(points, KINDS, faces, normalize="area", workers=workers)

    torch.testing.assert_close(batch, torch.from_numpy(np.stack(loop)).to(device), atol=0, rtol=0)


def test_a_pyg_batch_of_unequal_meshes_and_clouds_equals_the_loop(geometric, device):
    meshes = [blob(80), (blob(120, 1)[0], np.empty((0, 3), int)), blob(100, 2)]
    graphs = [geometric.Data(pos=torch.tensor(v), face=torch.tensor(f).long().T) for v, f in meshes]
    batch = geometric.Batch.from_data_list(graphs).to(device)

    values, valid = adapters.batch_features(batch, "curvature", return_valid=True)

    assert values.device == valid.device == device
    np.testing.assert_array_equal(values.cpu(), np.vstack([sf.compute_features(mesh).stack() for mesh in meshes]))
    assert valid.tolist() == [True] * 300


def test_padding_with_nan_is_flagged_with_one_warning(sequence):
    points = sequence[0].clone()
    points[1:, 140:] = torch.nan
    with pytest.warns(sf.InvalidRowsWarning, match="2 of 3 shapes.*shape 1, 10 of 150") as caught:
        values, valid = adapters.batch_features(points, "xyz", return_valid=True)
    assert len(caught) == 1
    assert valid.equal(points[..., 0].isfinite())
    assert values.equal(points.nan_to_num().float())


def test_a_bad_batch_is_refused_with_its_cause(sequence):
    points, faces = sequence
    with pytest.raises(sf.SurfaceError, match=r"\(B, N, 3\), not \(3, 3, 150\)"):
        adapters.batch_features(points.mT)
    with pytest.raises(sf.SurfaceError, match="faces must have shape"):
        adapters.batch_features(points, faces=faces.T)
    with pytest.raises(sf.SurfaceError, match="shape 1 of the batch: every face"):
        adapters.batch_features(points * torch.tensor([1, 0, 1])[:, None, None], faces=faces)


def test_a_batch_on_the_meta_device_gets_its_shape():
    points = torch.empty(32, 1024, 3, device="meta")
    values, valid = adapters.batch_features(points, KINDS, return_valid=True)
    assert (values.shape, valid.shape, valid.dtype) == ((32, 1024, 38), (32, 1024), torch.bool)
    assert values.device == valid.device == points.device
    with pytest.raises(ValueError, match="'height' must name its columns"):
        adapters.batch_features(points, Height())


ADAPTERS = [
    lambda mesh, **options: adapters.diffusionnet_inputs(mesh, "xyz", 1, n_eigen=8, **options),
    lambda mesh, **options: adapters.deltanet_inputs(mesh, "xyz", 20, 1, **options),
    lambda mesh, **options: adapters.pointnet2_inputs(mesh, "xyz", 20, 1, sample="surface", **options),
]


def tensors_of(inputs):
    values = [*vars(inputs).values(), *(inputs.values() if isinstance(inputs, dict) else ())]
    return [value for value in values if torch.is_tensor(value)]


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_every_tensor_of_a_result_is_moved_and_pinned(adapter, monkeypatch):
    batch = adapters.collate([adapter(blob(60), workers=1), adapter(blob(80), workers=2)])
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor.to("meta"))  # pinning needs an accelerator

    for moved in (batch.to("meta", non_blocking=True), batch.pin_memory()):
        assert [tensor.is_meta for tensor in tensors_of(moved)] == [True] * len(tensors_of(batch))
    assert not any(tensor.is_meta for tensor in tensors_of(batch))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@pytest.mark.parametrize("adapter", ADAPTERS)
def test_a_loaders_pinned_batch_reaches_cuda_unchanged(adapter):
    items = [adapter(blob(60)), adapter(blob(80))]
    (pinned,) = torch.utils.data.DataLoader(items, batch_size=2, collate_fn=adapters.collate, pin_memory=True)

    moved = pinned.to("cuda", non_blocking=True)

    assert all(tensor.is_pinned() for tensor in tensors_of(pinned))
    for tensor, expected in zip(tensors_of(moved), tensors_of(adapters.collate(items)), strict=True):
        assert tensor.is_cuda
        assert tensor.cpu().to_dense().equal(expected.to_dense())


def transformed(transform, mesh):
    from torch_geometric.data import Data

    return transform(Data(pos=mesh[0], face=mesh[1].T))


@pytest.mark.parametrize(
    "call",
    [
        *ADAPTERS,
        lambda mesh: sf.compute_features(mesh, "xyz"),
        lambda mesh: sf.compute_features(mesh[0], "xyz"),
        lambda mesh: adapters.batch_features(mesh[0][None], "xyz", mesh[1]),
        lambda mesh: transformed(adapters.AddFeatures("xyz"), mesh),
        lambda mesh: transformed(adapters.SampleFeatures("xyz"), mesh),
    ],
)
def test_a_call_without_gradients_warns_once_and_only_if_they_are_being_recorded(call, geometric):
    vertices, faces = map(torch.tensor, blob(60))
    with pytest.warns(UserWarning, match="surffeat.adapters.curvature") as caught:
        call((vertices.requires_grad_(), faces))
    assert sum("gradients" in str(warning.message) for warning in caught) == 1
    with warnings.catch_warnings(action="error", category=UserWarning):
        call((vertices.detach(), faces))
        with torch.no_grad():
            call((vertices, faces))


def test_diffusionnets_features_are_float32_even_at_map_coordinates():
    vertices, faces = blob(80)
    inputs = adapters.diffusionnet_inputs((vertices + 5e6, faces), "xyz", n_eigen=8, normalize=None)
    assert inputs["x_in"].dtype == torch.float32
