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
    assert features.lengths == {}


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
    assert table.dtype.names[-4:] == ("quality", "red", "green", "blue")
    np.testing.assert_array_equal(np.array(table.tolist())[:, :-4], np.c_[VERTICES, features.stack(), features.valid])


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


def test_features_of_different_vertices_differ_though_their_values_are_the_same():
    flat = [sf.Features({"k": np.zeros((2, 1))}, {"k": ["k"]}, np.ones(2, bool), at) for at in (None, [0, 1], [1, 5])]
    assert [[a == b for b in flat] for a in flat] == np.eye(3, dtype=bool).tolist()


def test_numpy_sees_features_as_their_stacked_columns():
    features = named(["a", "b"])
    np.testing.assert_array_equal(np.asarray(features), np.c_[features["a"], features["b"]], strict=True)
    assert np.array(features, np.float64).dtype == np.float64
    with pytest.raises(ValueError, match="needs a copy"):
        np.asarray(features, copy=False)


def test_lengths_are_saved_loaded_and_cached(tmp_path, monkeypatch):
    kinds = {"shot": sf.SHOT(radius=0.9), "xyz": sf.XYZ()}
    sf.compute_features(MESH, kinds, cache=tmp_path / "cache").save(tmp_path / "a.npz")
    monkeypatch.setattr("surffeat.compute.Recipe._compute", None)

    for features in sf.load_features(tmp_path / "a.npz"), sf.compute_features(MESH, kinds, cache=tmp_path / "cache"):
        assert features.lengths == {"shot": pytest.approx(0.9)}


def test_several_lengths_of_one_kind_load_as_a_tuple(tmp_path):
    sf.Features({"k": VERTICES}, {"k": "abc"}, np.ones(80, bool), lengths={"k": [0.1, 2]}).save(tmp_path / "a.npz")
    assert sf.load_features(tmp_path / "a.npz").lengths == {"k": (0.1, 2)}


@pytest.mark.parametrize("suffix", ["npz", "csv", "ply", "vtp"])
def test_every_format_keeps_float32_and_float64_kinds_side_by_side(tmp_path, suffix):
    arrays = {"narrow": named("a")["a"], "wide": VERTICES[:, :1] + 5e6}
    path = tmp_path / f"a.{suffix}"
    sf.Features(arrays, {name: [name] for name in arrays}, np.ones(80, bool)).save(path, MESH)

    read = {
        "npz": lambda: sf.load_features(path),
        "csv": lambda: np.genfromtxt(path, "f4,f8,i1", delimiter=",", names=True),
        "ply": lambda: trimesh.load(path, process=False).metadata["_ply_raw"]["vertex"]["data"],
        "vtp": lambda: pytest.importorskip("pyvista").read(path).point_data,
    }[suffix]()

    for name, array in arrays.items():
        np.testing.assert_array_equal(np.ravel(read[name]), array[:, 0], strict=True)


@pytest.mark.parametrize(("column", "shown"), [(None, "quality"), ("height", "height"), (0, "confidence")])
@pytest.mark.parametrize(("mesh", "dtype"), [(MESH, np.float32), (VERTICES, np.float64)], ids=["mesh", "cloud"])
def test_meshlab_reads_the_chosen_column_as_quality_and_colours(tmp_path, mesh, dtype, column, shown):
    pymeshlab = pytest.importorskip("pymeshlab")
    names = ["confidence", "quality", "height", "intensity", "diffuse_red", "radius"]
    arrays = dict(zip(names, np.random.default_rng(0).normal(size=(6, 80, 1)).astype(dtype), strict=True))
    valid, values = np.arange(80) > 0, arrays[shown][:, 0]
    sf.Features(arrays, {name: [name] for name in names}, valid).save(tmp_path / "a.ply", mesh, column=column)

    meshes = pymeshlab.MeshSet()
    meshes.load_new_mesh(str(tmp_path / "a.ply"))

    np.testing.assert_array_equal(meshes.current_mesh().vertex_scalar_array(), values)
    red, green, blue, _ = meshes.current_mesh().vertex_color_matrix().T
    assert (red[0], green[0], blue[0]) == (1, 0, 1)
    is_clear = valid & (np.abs(values) > 0.1)
    np.testing.assert_array_equal((red > blue)[is_clear], values[is_clear] > 0)


def test_a_vtp_keeps_a_clouds_normals_and_has_vectors_as_vectors(tmp_path):
    pyvista = pytest.importorskip("pyvista")
    cloud = sf.Surface(VERTICES, normals=VERTICES / np.linalg.norm(VERTICES, axis=1, keepdims=True))
    features = sf.compute_features(MESH, {"xyz": sf.XYZ(), "d": sf.PrincipalDirections(rings=(2, 3))})
    features.save(tmp_path / "a.vtp", cloud, column="xyz_z")

    arrays = pyvista.read(tmp_path / "a.vtp").point_data

    np.testing.assert_array_equal(arrays.active_normals, cloud.normals)
    np.testing.assert_array_equal(sf.load(tmp_path / "a.vtp").normals, cloud.normals)
    vectors = ["xyz", "d_d1_rings2", "d_d2_rings2", "d_d1_rings3", "d_d2_rings3"]
    np.testing.assert_array_equal(np.hstack([arrays[name] for name in vectors]), features.stack())
    assert arrays.active_scalars_name == "xyz_z"
