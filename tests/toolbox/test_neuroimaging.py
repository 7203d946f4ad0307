import numpy as np
import pytest

import surffeat as sf
from surffeat import shapes
from surffeat.io import as_surface

nibabel = pytest.importorskip("nibabel")
VERTICES, FACES = shapes.blob(150)


@pytest.fixture(scope="module")
def features():
    return sf.compute_features((VERTICES, FACES), "curvature")


def test_a_gifti_file_reads_back_in_nibabel_with_its_names(tmp_path, features):
    features.save(tmp_path / "a.shape.gii")
    image = nibabel.load(tmp_path / "a.shape.gii")
    assert [array.meta["Name"] for array in image.darrays] == ["curvature_k1", "curvature_k2"]
    np.testing.assert_array_equal(np.transpose(image.agg_data("shape")), features["curvature"])


def test_a_curv_file_reads_back_in_nibabel_with_freesurfers_sign_on_request(tmp_path, features):
    features.save(tmp_path / "lh.curv", column="curvature_k2", negate=True)
    np.testing.assert_array_equal(
        nibabel.freesurfer.read_morph_data(tmp_path / "lh.curv"), -features["curvature"][:, 1]
    )


@pytest.mark.parametrize(("name", "negate", "message"), [("a.curv", False, "one column"), ("a.csv", True, "negate")])
def test_what_a_format_cannot_do_is_refused(tmp_path, features, name, negate, message):
    with pytest.raises(ValueError, match=message):
        features.save(tmp_path / name, negate=negate)
    assert list(tmp_path.iterdir()) == []


def test_the_command_writes_both_formats(tmp_path, invoke, write_blob, features):
    for format in ("gii", "curv"):
        invoke("compute", write_blob(tmp_path / "a.obj"), "--format", format, "--column", 0, "--out", tmp_path)
    k1 = features["curvature"][:, 0]
    np.testing.assert_array_equal(nibabel.load(tmp_path / "a.obj.shape.gii").agg_data(), k1)
    np.testing.assert_array_equal(nibabel.freesurfer.read_morph_data(tmp_path / "a.obj.curv"), k1)


def test_nibabels_surfaces_are_meshes(tmp_path):
    arrays = [(VERTICES.astype(np.float32), "pointset"), (FACES.astype(np.int32), "triangle")]
    image = nibabel.GiftiImage(darrays=[nibabel.gifti.GiftiDataArray(*pair) for pair in arrays])
    nibabel.freesurfer.write_geometry(tmp_path / "lh.pial", VERTICES, FACES)
    for mesh in (image, nibabel.freesurfer.read_geometry(tmp_path / "lh.pial")):
        np.testing.assert_array_equal(as_surface(mesh).vertices, arrays[0][0])
        np.testing.assert_array_equal(as_surface(mesh).faces, FACES)


def test_nilearns_hemispheres_come_left_then_right():
    surface = pytest.importorskip("nilearn.surface")
    right, left = surface.InMemoryMesh(VERTICES + 5, FACES), surface.InMemoryMesh(VERTICES, FACES)
    both = surface.PolyMesh(right=right, left=left)
    image = surface.SurfaceImage(both, {"left": np.zeros(150), "right": np.zeros(150)})
    np.testing.assert_array_equal(as_surface(left).vertices, VERTICES)
    for mesh in (both, image):
        np.testing.assert_array_equal(as_surface(mesh).vertices, np.vstack([VERTICES, VERTICES + 5]))
        np.testing.assert_array_equal(as_surface(mesh).faces, np.vstack([FACES, FACES + 150]))


def test_regions_are_read_by_name_from_annot_and_gifti(tmp_path):
    keys, table = np.array([1, 0, -1, 1], np.int32), nibabel.gifti.GiftiLabelTable()
    nibabel.freesurfer.write_annot(tmp_path / "a.annot", keys, np.array([[1, 0, 0, 0], [2, 0, 0, 0]]), ["a", "b"])
    for key, name in enumerate("ab"):
        table.labels.append(nibabel.gifti.GiftiLabel(key))
        table.labels[-1].label = name
    image = nibabel.GiftiImage(labeltable=table, darrays=[nibabel.gifti.GiftiDataArray(keys, "label")])
    image.to_filename(tmp_path / "a.label.gii")
    for name in ("a.annot", "a.label.gii"):
        assert sf.load_regions(tmp_path / name).tolist() == ["b", "a", "unlabelled", "b"]
