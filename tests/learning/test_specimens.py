"""The harness on a user's own shapes: their unit, their size, and the files that `predict` writes."""

import json
import shutil
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import surffeat as sf
from surffeat._files import read_npz, write_npz
from surffeat.examples import Config, compare, load_model, load_split, train
from surffeat.examples.checkpoint import load_checkpoint
from surffeat.examples.cli import main
from surffeat.examples.metrics import overlaps_of
from surffeat.examples.paper import cells, config_of
from surffeat.examples.scaling import choose_scale
from surffeat.geometry.extent import normalized
from surffeat.shapes import blob, torus

STOPPED_RUNS = Path(__file__).with_name("stopped_runs_v1")  # by 0.1.0's compare, after one of two epochs


@pytest.fixture(autouse=True)
def _leave_the_allocator_alone(monkeypatch):
    monkeypatch.setattr("surffeat.examples.cli.keep_freed_memory", lambda: None)


def tube(n_branches, seed):
    """A closed tube of radius 1, and labels that are 1 on its side branches."""
    rng, major = np.random.default_rng(seed), n_branches
    vertices, faces = torus(12 * n_branches, 12, major, 1.0)
    axis = vertices * [1, 1, 0] * major / np.hypot(*vertices.T[:2])[:, None]
    around = 2 * np.pi * (np.arange(n_branches) + rng.uniform(0, 0.4, n_branches)) / n_branches
    roots = np.column_stack([major * np.cos(around), major * np.sin(around), rng.choice([-1, 1], n_branches)])
    nearness = np.maximum(1 - np.linalg.norm(vertices[:, None] - roots, axis=2).min(axis=1) / 1.4, 0)
    return (vertices + (vertices - axis) * 2 * nearness[:, None], faces), (nearness > 0).astype(int)


@pytest.fixture(scope="module")
def run(tmp_path_factory, write_off):
    """The folder and result of a small run on short tubes, with the default features and scaling."""
    folder = tmp_path_factory.mktemp("tubes")
    for seed in range(6):
        mesh, labels = tube(4, seed)
        np.savetxt(write_off(folder / f"data/{seed}.off", *mesh).with_suffix(".txt"), 5 + 2 * labels)
    config = Config("folder", data=folder / "data", epochs=12, width=16, depth=2, learning_rate=1e-2, dropout=False)
    return folder / "run", train(config, folder / "run")


def test_a_model_of_short_tubes_labels_one_four_times_as_long(run):
    mesh, labels = tube(16, 99)
    with pytest.warns(UserWarning, match="far outside the training range"):
        predicted = load_model(run[0]).predict(mesh)
    assert min(np.mean(predicted[labels == label] == 5 + 2 * label) for label in (0, 1)) > 0.9


def test_only_a_size_far_outside_the_training_range_gets_a_warning(run):
    (vertices, faces), model = tube(4, 99)[0], load_model(run[0])
    with warnings.catch_warnings(action="error"):
        model.predict((1.5 * vertices, faces))
    with pytest.warns(UserWarning, match="radius of 0.00.*one unit"):
        model.predict((vertices / 1000, faces))


def test_shapes_are_scaled_alike_only_in_a_folder_where_they_share_a_unit():
    vertices, faces = blob(100)
    pieces = [sf.Surface(*torus(10 * times, 6, 3.0 * times, 1.0)) for times in (1, 30)]
    similar, mixed = ([sf.Surface(vertices * unit, faces) for unit in (1, other)] for other in (2, 10))
    prescaled = [normalized(surface, "radius") for surface in similar]

    assert all(choose_scale(Config("folder"), shapes)[1] for shapes in (pieces, similar))
    assert all(choose_scale(Config("folder"), shapes) == ("radius", None) for shapes in (mixed, prescaled))
    for preset in ("short", "paper"):
        assert {choose_scale(config_of(cell, preset, "."), similar)[1] for cell in cells(preset)} == {None}


def test_a_shared_scale_fills_in_only_the_lengths_that_were_left_out(tmp_path):
    kinds = {"own": sf.HKS(length=0.9), "timed": sf.HKS(times=0.1), "wks": "wks", "shot16": "shot16"}
    train(Config(features=kinds, normalize="shared", epochs=1, validation=0.5), tmp_path)
    model = load_model(tmp_path)
    surfaces = [shape.read()[0] for shape in load_split(model.config).training]

    assert (model.kinds["own"], model.kinds["timed"]) == (kinds["own"], kinds["timed"])
    largest = max(surface.vertex_areas.sum() for surface in surfaces)
    assert model.kinds["wks"].length * model.view.normalize == pytest.approx(largest**0.5, rel=1e-3)
    widest = max(sf.compute_features(surface, "shot16", at=[0]).lengths["shot16"] for surface in surfaces)
    assert model.kinds["shot16"].radius * model.view.normalize == pytest.approx(widest)


def test_predict_takes_a_folder_and_goes_on_after_a_bad_file(run, tmp_path, write_off):
    pyvista = pytest.importorskip("pyvista")
    path = write_off(tmp_path / "deep/b.off", *tube(4, 7)[0])
    (tmp_path / "a.off").write_text("OFF\n3 1 0\n")
    command = list(map(str, ["predict", run[0], tmp_path, "--out", tmp_path / "out", "--no-picture"]))

    results = [CliRunner().invoke(main, command) for _ in range(2)]

    assert all(each.exit_code == 1 and "a.off" in each.stderr and "1 of 2 meshes" in each.stderr for each in results)
    table = np.genfromtxt(tmp_path / "out/deep/b.off.probabilities.csv", delimiter=",", names=True)
    labels, shown = (
        np.loadtxt(tmp_path / "out/deep/b.off.labels.txt"),
        pyvista.read(tmp_path / "out/deep/b.off.labels.vtp"),
    )
    np.testing.assert_allclose(table["probability_5"] + table["probability_7"], 1, rtol=1e-6)
    np.testing.assert_array_equal(labels, np.where(table["probability_7"] > 0.5, 7, 5))
    np.testing.assert_array_equal(labels, run[1].model.predict(path))
    np.testing.assert_array_equal(shown["label"], labels)
    np.testing.assert_allclose(shown["probability_7"], table["probability_7"], rtol=1e-6)


def test_each_classs_iou_and_dice_are_scikit_learns_and_are_recorded(run):
    theirs = pytest.importorskip("sklearn.metrics")
    truth, predicted = np.random.default_rng(0).choice([-1, 3, 4], (2, 200))
    predicted[:5] = 9
    expected = [score(truth, predicted, average=None) for score in (theirs.jaccard_score, theirs.f1_score)]

    overlaps = overlaps_of(truth, predicted)

    assert list(overlaps) == [-1, 3, 4, 9]
    np.testing.assert_allclose(list(overlaps.values()), 100 * np.transpose(expected))
    assert json.loads((run[0] / "result.json").read_text())["per_class"]["7"] == run[1].per_class[7]._asdict()


def test_a_version_1_run_with_a_shared_scale_keeps_each_shapes_own_length(run, tmp_path):
    arrays, metadata = read_npz(run[0] / "checkpoint.npz")
    record = json.loads(arrays["record"].tobytes())
    del record["sizes"], record["first_version"], record["view"]["length"]
    record["config"] |= {"normalize": "shared", "features": [["multiscale", {"kind": "multiscale", "options": {}}]]}
    arrays["record"] = np.frombuffer(json.dumps(record).encode(), np.uint8)
    with (tmp_path / "checkpoint.npz").open("wb") as file:
        write_npz(file, arrays, metadata | {"version": 1})

    with pytest.warns(UserWarning, match="denoise=False"):
        model = train(replace(run[1].config, normalize="shared"), tmp_path).model

    assert metadata["version"] == 2
    assert (model.kinds, model.view.length) == ({"multiscale": sf.Multiscale(denoise=False)}, None)


def test_a_comparison_that_version_1_began_resumes_under_its_defaults(tmp_path):
    shutil.copytree(STOPPED_RUNS, tmp_path, dirs_exist_ok=True)
    before = {path.name: load_checkpoint(path) for path in tmp_path.iterdir()}
    config = Config("generated_parts", epochs=2, width=4, depth=1)

    for _ in range(2):  # the second time, the files are of today's version
        with pytest.warns(UserWarning, match="5 rings"):
            [result] = compare(config, [["curvature", "hks", "wks", "normals"]], tmp_path)

    [(name, stopped)] = before.items()
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert (len(stopped.curve), len(result.curve), result.curve[0]) == (1, 2, stopped.curve[0])
    assert result.config.features["curvature"] == sf.Curvature(rings=5)


def test_compare_finds_a_run_by_its_features_whatever_its_folder_is_named(tmp_path):
    config = Config(epochs=1, validation=0.5)
    [first] = compare(config, ["hks"], tmp_path)
    next(tmp_path.iterdir()).rename(tmp_path / "renamed")

    [again] = compare(config, ["hks"], tmp_path)

    assert again.curve == first.curve  # with the very same seconds
    assert [path.name for path in tmp_path.iterdir()] == ["renamed"]
