from collections import Counter

import numpy as np
import pytest
from scipy.spatial import KDTree

from surffeat import Surface, SurfaceError
from surffeat.adapters import IGNORED
from surffeat.examples import Config, load_split
from surffeat.examples.datasets.label_files import vertex_labels
from surffeat.shapes import blob

# A fan of three triangles about vertex 0, and an unused vertex.
FAN = Surface([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [-1, 1, 0], [5, 5, 5]], [[0, 1, 2], [0, 2, 3], [0, 3, 4]])


def names(shapes):
    return {shape.name for shape in shapes}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("vertices.txt", "\ufeff-1\r\n2.0\r\n3\r\n4\r\n5\r\n6\r\n\r\n", [-1, 2, 3, 4, 5]),
        ("faces.txt", "8\n8\n2\n", [8, 8, 8, 2, 2]),
        ("edges.eseg", "1\n1\n7\n7\n7\n3\n7\n", [7, 1, 7, 7, 3]),  # 01, 12, 20, 23, 30, 34, 40
    ],
)
def test_a_vertex_takes_its_own_label_or_the_majority_around_it(tmp_path, name, text, expected):
    (tmp_path / name).write_bytes(text.encode())
    assert vertex_labels(tmp_path / name, FAN).tolist() == [*expected, IGNORED]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1\n2\n", "2 labels"), ("1\nleg\n3\n", "leg"), ("1\n2.5\n3\n", "label 2 is 2.5"), ("0 1\n1 1\n2 1\n", "column")],
)
def test_a_bad_label_file_is_named_with_its_fault(tmp_path, text, cause):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(SurfaceError, match=rf"a\.txt.*{cause}"):
        vertex_labels(tmp_path / "a.txt", FAN)


@pytest.mark.parametrize("layout", ["{split}/{category}/{i}.off", "{category}/{split}/{i}.off"])
def test_a_users_folders_give_the_classes_and_the_split(tmp_path, write_off, layout):
    for i in range(6):
        write_off(tmp_path / layout.format(split=["train", "Test"][i > 3], category="ab"[i % 2], i=i), *blob(20, i))
    training, test = load_split(Config("folder", data=tmp_path))
    assert {shape.path.stem: shape.category for shape in test} == {"4": "a", "5": "b"}
    assert len(training) == 4


@pytest.mark.parametrize(
    ("mesh", "labels"), [("", ""), ("meshes", "labels"), ("meshes/x", "labels/x"), ("x", "labels/x")]
)
def test_label_files_are_found_beside_the_meshes_or_in_labels(tmp_path, write_off, mesh, labels):
    (tmp_path / labels).mkdir(parents=True, exist_ok=True)
    for i in range(5):
        write_off(tmp_path / mesh / f"{i}.off", *blob(20, i))
        np.save(tmp_path / labels / f"{i}.npy", np.full(20, i))
    training, test = load_split(Config("folder", data=tmp_path))
    assert (len(training), len(test)) == (4, 1)
    assert all(set(shape.read()[1]) == {int(shape.path.stem)} for shape in training + test)

    (tmp_path / labels / "3.npy").unlink()
    with pytest.raises(FileNotFoundError, match=r"1 of 5 meshes have no label file.*3\.off"):
        load_split(Config("folder", data=tmp_path))


def test_the_full_resolution_human_layout_pairs_meshes_with_their_labels(tmp_path, write_off):
    pairs = {
        "train/adobe/Man.off": "train/adobe/Man.txt",
        "train/faust/tr_reg_000.off": "train/faust/faust_corrected.txt",
        "train/scape/mesh000.off": "train/scape/scape_corrected.txt",
        "train/MIT_animation/meshes_march1/meshes/mesh_0000.off": "train/mit/mit_march1_corrected.txt",
        "test/shrec/1.off": "test/shrec/shrec_1_full.txt",
        "test/shrec/12_fix_orientation.off": "test/shrec/shrec_12_full.txt",
    }
    for mesh in [*pairs, "test/shrec/12.off", "test/shrec/16.off"]:
        write_off(tmp_path / "meshes" / mesh, *blob(20))
    (tmp_path / "segs").mkdir()

    training, test = load_split(Config("human", data=tmp_path))

    assert len(test) == 2
    assert [(shape.path, shape.label_file) for shape in training + test] == [
        (tmp_path / "meshes" / mesh, tmp_path / "segs" / labels) for mesh, labels in pairs.items()
    ]


def test_shrec11_is_split_ten_and_ten_in_each_class_by_the_seed(dataset):
    first, second = (load_split(Config("shrec11", data=dataset("shrec_16"), seed=seed)) for seed in (0, 1))
    for side in first:
        assert list(Counter(shape.category for shape in side).values()) == [10] * 30
    assert not names(first.training) & names(first.held_out)
    assert names(first.training) != names(second.training)


def test_human_validation_shapes_are_other_bodies_of_the_training_set(dataset):
    whole, part = (load_split(Config("human", data=dataset("human_seg"), validation=share)) for share in (0, 0.2))
    assert tuple(map(len, whole)) == (381, 18)
    assert names(part.training) | names(part.held_out) == names(whole.training)
    assert not {shape.group for shape in part.training} & {shape.group for shape in part.held_out}
    assert 0.1 < len(part.held_out) / 381 < 0.3


def test_human_labels_from_edges_are_constant_over_whole_body_parts(dataset):
    surface, labels = load_split(Config("human", data=dataset("human_seg"))).held_out[0].read()
    nearest = KDTree(surface.vertices).query(surface.vertices, [2])[1][:, 0]
    assert set(labels) == set(range(1, 9))
    assert np.mean(labels == labels[nearest]) > 0.85  # misnumbered edges would give about 0.2


def test_rna_has_its_listed_split_or_a_random_one_and_a_label_for_each_vertex(dataset):
    listed, random = (load_split(Config("rna", data=dataset("rna"), split=split)) for split in (None, 1))
    surface, labels = listed.training[0].read()
    assert tuple(map(len, listed)) == tuple(map(len, random)) == (96, 24)
    assert names(listed.held_out) != names(random.held_out)
    assert set(labels[surface.used]) <= set(range(-1, 259))
