import pickle
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

import surffeat as sf
from surffeat import adapters
from surffeat.neighborhoods.sampling import farthest_points
from surffeat.shapes import blob, icosphere


@dataclass(frozen=True)
class UpperHalf:
    name = "upper"

    def compute(self, surface):
        return np.where(surface.vertices[:, 2] > 0, 1.0, np.nan)


@pytest.mark.parametrize("n", [1, 50, 3000])
def test_each_sample_is_the_farthest_from_those_before_it(n):
    points = np.random.default_rng(n).normal(size=(n, 3))
    expected = [np.linalg.norm(points - points.mean(axis=0), axis=1).argmax()]
    while len(expected) < min(n, 100):
        expected.append(cdist(points, points[expected]).min(axis=1).argmax())

    np.testing.assert_array_equal(farthest_points(points, 100), expected)


def test_duplicate_points_are_each_sampled_once():
    assert sorted(farthest_points(np.tile(np.eye(3), (4, 1)), 20)) == list(range(12))


@pytest.mark.parametrize("adapter", [adapters.pointnet2_inputs, adapters.deltanet_inputs])
def test_samples_carry_the_full_meshs_features_and_labels(adapter):
    vertices, faces = blob(600)
    mesh, kinds = (vertices * 40 + 7, faces), ["curvature", "shot16", "xyz"]
    full = sf.compute_features(mesh, kinds, normalize="radius")

    inputs = adapter(mesh, kinds, 100, np.arange(600) * 2)

    assert len(set(inputs.index.tolist())) == 100
    np.testing.assert_allclose(inputs.x, full.stack()[inputs.index.numpy()], atol=1e-6)
    np.testing.assert_allclose(inputs.pos, full["xyz"][inputs.index.numpy()], atol=1e-6)
    assert inputs.y.equal(inputs.index * 2)


def test_deltanets_normals_point_out_of_a_sphere():
    inputs = adapters.deltanet_inputs(icosphere(3, 5.0), n_points=64)
    np.testing.assert_allclose(inputs.norm, inputs.pos, atol=0.02)  # area weights tilt them by about 0.01


def test_invalid_and_unused_rows_are_never_sampled():
    vertices, faces = blob(400)
    vertices = np.vstack([[0, 0, 50], vertices])

    inputs = adapters.pointnet2_inputs((vertices, faces + 1), [UpperHalf()], 150)

    assert len(set(inputs.index.tolist()) - {0}) == 150
    assert (inputs.pos[:, 2] > 0).all()


def test_a_shared_scale_keeps_relative_sizes():
    meshes = [icosphere(2, 2.0), icosphere(2, 8.0)]
    scale = adapters.shared_scale(meshes)
    small, large = (adapters.pointnet2_inputs(mesh, normalize=scale) for mesh in meshes)

    np.testing.assert_allclose(small.pos.norm(dim=1), 0.25, rtol=1e-6)
    np.testing.assert_allclose(large.pos.norm(dim=1), 1, rtol=1e-6)
    np.testing.assert_allclose(small.x, 4, rtol=0.02)


@pytest.mark.parametrize(("labels", "cause"), [(np.zeros(5), "each of the 42"), (np.full(42, 0.5), "whole numbers")])
def test_bad_labels_are_refused(labels, cause):
    with pytest.raises(sf.SurfaceError, match=cause):
        adapters.pointnet2_inputs(icosphere(1), labels=labels)


def test_every_vertex_takes_its_nearest_samples_prediction():
    mesh = blob(500)
    index = adapters.pointnet2_inputs(mesh, n_points=40).index
    nearest = cdist(mesh[0], mesh[0][index.numpy()]).argmin(axis=1)
    np.testing.assert_array_equal(adapters.carry_back(torch.arange(40), index, mesh), nearest)


def test_a_folder_is_batched_by_torchs_loader_and_read_back_from_the_cache(tmp_path, write_off):
    for size in (60, 90):
        write_off(tmp_path / "meshes" / str(size) / "a.off", *blob(size))
    folder = adapters.MeshFolder(tmp_path / "meshes", labels=lambda p: int(p.parent.name), cache=tmp_path / "cache")
    loader = torch.utils.data.DataLoader(folder, batch_size=2, collate_fn=adapters.collate)

    [first] = loader
    written = {path: path.stat().st_ino for path in (tmp_path / "cache").rglob("*.npz")}
    [second] = loader

    assert first.y.tolist() == first.batch.bincount().tolist() == [60, 90]
    assert first.x.equal(second.x)
    assert len(written) == 2
    assert written == {path: path.stat().st_ino for path in (tmp_path / "cache").rglob("*.npz")}


def test_a_folder_with_a_lambda_survives_the_pickling_that_spawned_workers_need(tmp_path, write_off):
    write_off(tmp_path / "7" / "a.off", *blob(60))
    folder = adapters.MeshFolder(tmp_path, labels=lambda path: int(path.parent.name), n_points=20)

    [sent] = pickle.loads(pickle.dumps(folder))

    assert sent.y == 7
    assert sent.x.equal(folder[0].x)


def test_standardisation_finds_a_normal_columns_scale_despite_outliers():
    rows = np.random.default_rng(0).normal([5, -300], [2, 0.1], size=(2000, 2))
    rows[:10] = 1e12
    fitted = adapters.Standardizer.fit([rows])

    np.testing.assert_allclose(fitted.spread, [2, 0.1], rtol=0.08)  # the quantile's sampling error is 2%
    assert ((fitted.median - torch.tensor([5, -300])).abs() < 0.1 * fitted.spread).all()
    assert fitted(torch.tensor(rows).float()).abs().max() < 40


def test_standardisation_leaves_constant_columns_at_zero():
    rows = torch.tensor([[0.0, 3.0]]).repeat(10, 1)
    assert not adapters.Standardizer.fit([rows])(rows).any()


@pytest.mark.parametrize(
    ("transform", "sizes"), [(adapters.AddFeatures(), [80, 120]), (adapters.SampleFeatures(n_points=100), [80, 100])]
)
def test_pygs_loader_batches_the_transforms_output(transform, sizes, geometric):
    from torch_geometric.data import Data
    from torch_geometric.loader import DataLoader

    meshes = [blob(80), blob(120, 1)]
    graphs = [Data(pos=torch.tensor(v), face=torch.tensor(f).long().T, y=torch.arange(len(v))) for v, f in meshes]

    [batch] = DataLoader([transform(graph) for graph in graphs], batch_size=2)

    assert batch.batch.bincount().tolist() == sizes
    for shape, mesh in enumerate(meshes):
        rows = batch.batch == shape
        expected = sf.compute_features(mesh, ["curvature", "xyz"], normalize="radius", at=batch.y[rows].numpy())
        np.testing.assert_allclose(torch.cat([batch.x, batch.pos], 1)[rows], expected.stack(), atol=1e-5)
    assert all(graph.x is None for graph in graphs)


def test_a_sample_keeps_only_the_attributes_that_still_fit(geometric):
    vertices, faces = map(torch.tensor, blob(80))
    stale = {"y": faces[:, 0], "edge_index": faces[:50, :2].T, "weight": torch.ones(50), "landmark_index": faces[0]}
    stale |= {"parent_index": torch.arange(80), "face_colour": torch.ones(len(faces), 3)}
    per_vertex = {"shape_index": torch.arange(80.0), "tags": list(range(80))}
    whole = {"category": torch.tensor([3]), "surface_area": 2.5, "mesh_index": 4, "name": "blob"}

    sample = adapters.SampleFeatures(n_points=30)(
        geometric.Data(pos=vertices, face=faces.T, **stale, **per_vertex, **whole)
    )

    assert set(sample.keys()) == {"x", "pos", "norm", "vertex", *per_vertex, *whole}
    assert sample.shape_index.tolist() == sample.tags == sample.vertex.tolist()
    assert {name: sample[name] for name in whole} == whole


def test_adapters_give_float32_even_at_map_coordinates(geometric):
    cloud = blob(80)[0] + 5e6
    added = adapters.AddFeatures("xyz", normalize=None)(geometric.Data(pos=torch.tensor(cloud)))
    assert added.x.dtype == adapters.pointnet2_inputs(cloud, "xyz", normalize=None).x.dtype == torch.float32
