import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import surffeat as sf
from surffeat._files import read_npz, write_npz
from surffeat.examples import Config, evaluate, load_model, load_split, train, training
from surffeat.examples.cli import main
from surffeat.examples.config import NETWORKS
from surffeat.kinds.curvature import Curvature
from surffeat.shapes import blob

FIXTURE = Path(__file__).with_name("checkpoint_v1.npz")


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture(autouse=True)
def _leave_the_allocator_alone(monkeypatch):
    monkeypatch.setattr("surffeat.examples.cli.keep_freed_memory", lambda: None)


@pytest.mark.parametrize("network", NETWORKS)
def test_an_interrupted_run_resumes_to_the_same_weights(network, tmp_path, monkeypatch, write_off):
    for i in range(5):
        vertices, faces = blob(80, i)
        np.savetxt(write_off(tmp_path / f"data/{i}.off", vertices, faces).with_suffix(".txt"), vertices[:, 0] > 0)
    config = Config("folder", network, "xyz", tmp_path / "data", 3, batch_size=2, width=8)  # it has dropout
    save = training.save_checkpoint

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(training, "save_checkpoint", save_and_stop)
        for _ in range(3):
            with pytest.raises(KeyboardInterrupt):
                train(config, tmp_path / "run")
    resumed, unbroken = train(config, tmp_path / "run"), train(config)

    torch.testing.assert_close(resumed.model.state_dict(), unbroken.model.state_dict(), atol=0, rtol=0)
    assert [epoch[:3] for epoch in resumed.curve] == [epoch[:3] for epoch in unbroken.curve]

    np.savetxt(load_split(config).training[0].label_file, np.zeros(80))
    with pytest.raises(ValueError, match="other shapes or labels"):
        train(config, tmp_path / "run")


def test_a_checkpoint_holds_the_kinds_the_scale_and_the_standardiser(tmp_path):
    kinds = {"fine": Curvature(rings=2), "heat": sf.HKS(times=(0.1, 1.0), n_eigen=32)}
    result = train(Config("generated_parts", features=kinds, epochs=2, normalize="shared"), tmp_path)

    model = load_model(tmp_path)

    assert (model.kinds, model.view, model.sizes) == (kinds, result.model.view, result.model.sizes)
    assert model.standardizer.median.all()
    assert evaluate(model) == (result.metrics, result.per_shape, result.per_class)
    assert json.loads((tmp_path / "result.json").read_text())["metrics"] == result.metrics._asdict()


def test_another_runs_folder_is_left_as_it_is(tmp_path, workspace):
    config = Config(epochs=1)
    train(config, tmp_path, workspace=workspace)
    saved = (tmp_path / "checkpoint.npz").read_bytes()
    with pytest.raises(ValueError, match="differs in features, seed"):
        train(replace(config, features="xyz", seed=1), tmp_path)
    assert (tmp_path / "checkpoint.npz").read_bytes() == saved


def test_a_version_1_checkpoint_still_segments(workspace):
    assert evaluate(load_model(FIXTURE), workspace=workspace).metrics.balanced_accuracy > 70  # chance is 33


def test_a_version_1_checkpoint_with_five_rings_beside_a_radius_predicts_as_it_did_even_on_noise():
    path = FIXTURE.with_name("checkpoint_v1_radius.npz")  # on Curvature(radius=0.3), Curvature() and Multiscale()
    expected = np.loadtxt(path.with_suffix(".txt"))
    vertices, faces = blob(1000, 3)
    noisy = vertices + np.random.default_rng(0).normal(0, 0.02, vertices.shape), faces
    found = [load_model(path).probabilities(mesh)[:200:10] for mesh in (blob(200, 3), noisy)]
    np.testing.assert_allclose(np.vstack(found), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("metadata", "lost", "cause"),
    [
        ({"version": 3}, None, "version 3"),
        ({"format": "x"}, None, "not a surffeat checkpoint"),
        ({}, "record", "damaged"),
    ],
)
def test_a_file_that_is_no_readable_checkpoint_is_refused(tmp_path, metadata, lost, cause):
    arrays, original = read_npz(FIXTURE)
    arrays.pop(lost, None)
    with (tmp_path / "other.npz").open("wb") as file:
        write_npz(file, arrays, original | metadata)
    with pytest.raises(ValueError, match=cause):
        load_model(tmp_path / "other.npz")


def test_the_commands_train_evaluate_and_predict(tmp_path, write_off):
    pytest.importorskip("matplotlib")
    arguments = ["train", "--task", "generated", "--features", "angle_defect, xyz", "--epochs", "2", "--threads", "1"]
    program = [sys.executable, "-m", "surffeat.examples", *arguments, "--out", tmp_path]
    trained = subprocess.run(program, capture_output=True, text=True, check=True)
    mesh = write_off(tmp_path / "a.off", *blob(200))

    evaluated, predicted = command("evaluate", tmp_path), command("predict", tmp_path, mesh, "--out", tmp_path)

    assert evaluated.stdout.splitlines()[1].split()[-4:] == trained.stdout.splitlines()[1].split()[-4:]
    assert f"a.off: {load_model(tmp_path).predict(mesh)}" in predicted.stdout
    assert (tmp_path / "a.off.png").read_bytes().startswith(b"\x89PNG")


def test_predict_writes_a_label_for_each_of_the_files_vertices(tmp_path, write_off):
    pytest.importorskip("matplotlib")
    surface, truth = load_split(Config("generated_parts")).held_out[0].read()
    mesh = write_off(tmp_path / "a.off", np.vstack([[9, 9, 9], surface.vertices]), surface.faces + 1)

    assert command("predict", FIXTURE, mesh, "--out", tmp_path / "out").exit_code == 0

    assert np.mean(np.loadtxt(tmp_path / "out/a.off.labels.txt")[1:] == truth) > 0.8
    assert (tmp_path / "out/a.off.png").read_bytes().startswith(b"\x89PNG")


def test_compare_prints_a_row_for_each_input():
    result = command("compare", "--task", "generated", "--features", "xyz", "--features", "normals,xyz", "--epochs", 1)
    assert {line.split()[0] for line in result.stdout.splitlines()[1:3]} == {"xyz", "normals,xyz"}


def test_a_mistake_on_the_command_line_gets_one_line(tmp_path):
    result = command("train", "--task", "rna", "--data", tmp_path / "missing", "--out", tmp_path)
    assert (result.exit_code, result.stderr) == (1, f"Error: there is no folder {tmp_path / 'missing'}\n")
