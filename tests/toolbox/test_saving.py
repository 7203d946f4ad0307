import csv
import zipfile
from pathlib import Path

import numpy as np
import pytest
import trimesh

import surffeat as sf
from surffeat import shapes
from surffeat._files import write_npz

VERTICES, FACES = MESH = shapes.blob(80)
AWKWARD = ["valid", "file", "../up", "a.npy", "a", "x", "=1+1", 'say "hi", <b>&', "two\nend_header\n", "höhe", "h_he"]


def named(names, dtype=np.float32):
    rng = np.random.default_rng(0)
    arrays = {name: (rng.normal(size=(80, 1)) * 10.0 ** rng.integers(-20, 20, (80, 1))).astype(dtype) for name in names}
    return sf.Features(arrays, {name: [name] for name in names}, rng.random(80) < 0.9)


def test_saved_features_load_unchanged_and_numpy_reads_them(tmp_path):
    features = sf.compute_features(MESH, ["xyz", "curvature"], at=[5, 2])
    features.save(tmp_path / "a.npz")

    loaded = sf.load_features(tmp_path / "a.npz")

    assert loaded == features
    assert loaded.at.tolist() == [5, 2]
    with np.load(tmp_path / "a.npz", allow_pickle=False) as arrays:
        np.testing.assert_array_equal(arrays["xyz"], VERTICES[[5, 2]].astype(np.float32))


def test_any_name_survives_saving(tmp_path):
    named(AWKWARD).save(tmp_path / "a.npz")
    assert sf.load_features(tmp_path / "a.npz") == named(AWKWARD)


def test_a_version_1_file_opens():
    features = sf.load_features(Path(__file__).parent / "fixtures/features_v1.npz")

    assert features.columns == ["curvature_k1", "curvature_k2", "height"]
    assert features.stack().tolist() == [[2, 0.5, -1], [0, 0, 3]]
    assert features.valid.tolist() == [True, False]


def test_newer_foreign_cut_and_pickled_files_are_refused(tmp_path):
    with (tmp_path / "newer.npz").open("wb") as file:
        write_npz(file, {}, {"format": "surffeat features", "version": 2})
    np.savez(tmp_path / "foreign.npz", valid=np.ones(3))
    named(["a"]).save(tmp_path / "pickled.npz")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "pickled.npz").read_bytes()[:300])
    with zipfile.ZipFile(tmp_path / "pickled.npz", "a") as archive, archive.open("b.npy", "w") as member:
        np.save(member, np.array([{}]), allow_pickle=True)

    for name, cause in {
        "newer": "upgrade",
        "foreign": "no format version",
        "cut": "damaged",
        "pickled": "pickle",
    }.items():
        with pytest.raises(sf.SurfaceError, match=f"{name}.npz.*{cause}"):
            sf.load_features(tmp_path / f"{name}.npz")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_csv_gives_back_the_exact_numbers_under_names_that_stay_text(tmp_path, dtype):
    features = named(AWKWARD, dtype)
    features.save(tmp_path / "a.csv")

    with (tmp_path / "a.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)

    assert header == ["valid_", *AWKWARD[1:6], "'=1+1", *AWKWARD[7:], "valid"]
    np.testing.assert_array_equal(np.array(rows, float).astype(dtype), np.c_[features.stack(), features.valid])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_trimesh_reads_every_column_of_a_ply(tmp_path, dtype):
    features = named(AWKWARD, dtype)
    features.save(tmp_path / "a.ply", MESH)

    mesh = trimesh.load(tmp_path / "a.ply", process=False)

    np.testing.assert_array_equal(mesh.vertices, VERTICES)
    np.testing.assert_array_equal(mesh.faces, FACES)
    table = mesh.metadata["_ply_raw"]["vertex"]["data"]
    assert table.dtype.names[3:5] == ("valid_", "file")
    np.testing.assert_array_equal(table.tolist(), np.c_[VERTICES, features.stack(), features.valid])


@pytest.mark.parametrize("mesh", [MESH, VERTICES], ids=["mesh", "cloud"])
def test_vtk_reads_every_column_of_a_vtp(tmp_path, mesh):
    pyvista = pytest.importorskip("pyvista")
    features = named(AWKWARD)
    features.save(tmp_path / "a.vtp", mesh)

    read = pyvista.read(tmp_path / "a.vtp")

    np.testing.assert_array_equal(read.points, VERTICES)
    np.testing.assert_array_equal(read.faces.reshape(-1, 4)[:, 1:], FACES if mesh is MESH else FACES[:0])
    assert read.point_data.keys() == ["valid_", *AWKWARD[1:8], "two_end_header_", *AWKWARD[9:], "valid"]
    np.testing.assert_array_equal(np.column_stack(read.point_data.values()), np.c_[features.stack(), features.valid])


def test_a_refused_save_leaves_the_old_file_as_it_was(tmp_path):
    features, path = sf.compute_features(MESH), tmp_path / "a.ply"
    features.save(path, MESH)
    before = path.read_bytes()

    for mesh, cause in [(None, "holds the surface too"), (shapes.blob(81), "80 rows"), (path, "own file")]:
        with pytest.raises(ValueError, match=cause):
            features.save(path, mesh)

    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before
