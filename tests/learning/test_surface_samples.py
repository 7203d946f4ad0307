from dataclasses import dataclass

import numpy as np
import pytest
import torch
import trimesh
from scipy.spatial.distance import cdist

import surffeat as sf
from surffeat import adapters
from surffeat.shapes import blob

HALF_SIDES = np.array([0.5, 1, 4])
BOX = trimesh.creation.box(2 * HALF_SIDES)


@dataclass(frozen=True)
class UpperHalf:
    name = "upper"

    def compute(self, surface):
        return np.where(surface.vertices[:, 2] > 0, 1.0, np.nan)


def on_faces(mesh, kinds="xyz", n_points=1024, labels=None, **options):
    return adapters.pointnet2_inputs(mesh, kinds, n_points, labels, sample="surface", normalize=None, **options)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("adapter", [adapters.pointnet2_inputs, adapters.deltanet_inputs])
def test_a_box_is_covered_by_area_with_exact_normals(adapter, seed):
    inputs = adapter(BOX, ["xyz", "normals"], 1024, sample="surface", seed=seed, normalize=None)
    pos = inputs.pos.numpy()

    assert np.abs(inputs.triangle.bincount().numpy() - 1024 * BOX.area_faces / BOX.area).max() < 1
    np.testing.assert_array_equal(inputs.norm, BOX.face_normals[inputs.triangle.numpy()].round())
    np.testing.assert_allclose((pos * inputs.norm.numpy() / HALF_SIDES).sum(axis=1), 1, rtol=1e-6)
    np.testing.assert_allclose(inputs.x, torch.cat([inputs.pos, inputs.norm], 1), atol=1e-6)
    # Independent draws would leave gaps of about 1.7 spacings.
    gaps = cdist(trimesh.sample.sample_surface(BOX, 3000, seed=0)[0], pos).min(axis=1)
    assert gaps.max() < 1.3 * (BOX.area / 1024) ** 0.5


def test_a_soup_with_flipped_and_repeated_faces_keeps_its_own_labels_and_faces_outward():
    corners = BOX.triangles.copy()
    corners[::3] = corners[::3, ::-1]
    soup = np.vstack([corners, corners[:2]]).reshape(-1, 3), np.arange(42).reshape(-1, 3)

    by_face, by_vertex = (on_faces(soup, labels=labels) for labels in (np.arange(14), np.arange(42) // 3))

    assert by_face.y.equal(by_vertex.y)
    assert np.abs(by_face.y.bincount().numpy() - 1024 * BOX.area_faces / BOX.area).max() < 1
    np.testing.assert_array_equal(by_face.norm, BOX.face_normals[by_face.y.numpy()].round())


def test_features_are_interpolated_and_labels_come_from_the_heaviest_corner():
    mesh = blob(200)
    full = sf.compute_features(mesh, ["curvature", "principal_directions"])

    inputs = on_faces(mesh, list(full), 300, np.arange(200))

    corners, weights = inputs.corners.numpy(), inputs.barycentric.numpy()
    np.testing.assert_allclose(inputs.x[:, :2], (full["curvature"][corners] * weights[..., None]).sum(1), atol=1e-5)
    np.testing.assert_array_equal(inputs.y, corners[np.arange(300), weights.argmax(1)])
    np.testing.assert_array_equal(inputs.x[:, 2:], full["principal_directions"][inputs.y.numpy()])


def test_a_seed_decides_the_sample_and_one_cache_entry_serves_them_all(tmp_path):
    first, again, other = (on_faces(BOX, seed=seed, cache=tmp_path) for seed in (1, 1, 2))
    assert first.x.equal(again.x)
    assert first.x.equal(on_faces(BOX, seed=1).x)
    assert not first.x.equal(other.x)
    assert len(list(tmp_path.rglob("*.npz"))) == 1

    fresh = [on_faces(BOX, seed=None).pos for _ in range(2)]
    torch.manual_seed(0)
    assert on_faces(BOX, seed=None).pos.equal(fresh[0])
    assert not fresh[0].equal(fresh[1])


def test_invalid_vertices_enter_no_sample():
    mesh = blob(200)
    inputs = on_faces(mesh, UpperHalf(), 500)
    np.testing.assert_allclose(inputs.x, np.ones((500, 1)), rtol=1e-6)
    assert (mesh[0][inputs.index.numpy(), 2] > 0).all()


def test_predictions_go_back_to_the_vertices_and_faces_from_the_nearest_point():
    vertices, faces = blob(200)
    mesh = 30 * vertices + 500, faces
    inputs = adapters.pointnet2_inputs(mesh, "xyz", 64, sample="surface")
    positions = on_faces(mesh, n_points=64).pos

    for to, targets in (("vertices", mesh[0]), ("faces", mesh[0][faces].mean(axis=1))):
        carried = adapters.carry_back(torch.arange(64), inputs, mesh, to=to)
        np.testing.assert_array_equal(carried, cdist(targets, positions).argmin(axis=1))


def test_the_pyg_transform_interpolates_floats_and_gives_each_point_its_faces_label(geometric):
    pos, face = torch.tensor(BOX.vertices), torch.tensor(BOX.faces).T
    data = geometric.Data(pos=pos, face=face, y=torch.arange(12), colour=2 * pos, part=torch.arange(8), name="box")

    sample = adapters.SampleFeatures("xyz", 100, None, sample="surface", seed=3)(data)

    torch.testing.assert_close(sample.colour.float(), 2 * sample.pos)
    np.testing.assert_array_equal(sample.norm, BOX.face_normals[sample.y.numpy()].round())
    assert (sample.part.equal(sample.vertex), sample.name, "face" in sample) == (True, "box", False)
    assert adapters.carry_back(sample.y, sample, data).shape == (8,)
    assert geometric.Batch.from_data_list([sample, sample]).corners.equal(sample.corners.repeat(2, 1))


def test_what_cannot_be_sampled_on_faces_is_refused():
    with pytest.raises(sf.SurfaceError, match="needs faces"):
        on_faces(blob(60)[0])
    with pytest.raises(ValueError, match="n_points must be"):
        on_faces(BOX, n_points=None)
    with pytest.raises(ValueError, match="sample must be"):
        adapters.pointnet2_inputs(BOX, sample="faces")
