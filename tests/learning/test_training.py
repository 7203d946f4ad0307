from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch

from surffeat import Surface
from surffeat.adapters import IGNORED
from surffeat.examples import Config, compare, evaluate, load_model, load_split, train
from surffeat.examples.config import NETWORKS, hyperparameters_for
from surffeat.examples.descent import Descent, augmented, learning_rate
from surffeat.examples.evaluation import with_noise
from surffeat.examples.metrics import metrics_of
from surffeat.examples.networks.layers import HalfDropout
from surffeat.shapes import blob


@dataclass(frozen=True)
class UpperHalf:
    name = "upper"

    def compute(self, surface):
        return np.where(surface.vertices[:, 2] > 0, surface.vertices[:, 0], np.nan)


@pytest.fixture
def folder(tmp_path, write_off):
    """A run on a user's folder, whose test labels cannot be read."""
    for i in range(7):
        vertices, faces = blob(60, i)
        path = write_off(tmp_path / "data" / ("train" if i < 5 else "test") / f"{i}.off", vertices, faces)
        path.with_suffix(".txt").write_text("\n".join(np.where(vertices[:, 0] > 0, "7", "-1")) if i < 5 else "sealed")
    return Config("folder", data=tmp_path / "data", epochs=2, width=8, depth=1, n_eigen=8, validation=0.2)


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("task", ["generated", "generated_parts"])
def test_each_network_learns_the_generated_tasks_on_held_out_shapes(task, network, workspace):
    result = train(Config(task, network, ["angle_defect", "curvature"]), workspace=workspace)
    assert result.metrics.balanced_accuracy > 70  # chance is 33
    assert (result.held_out, len(result.per_shape)) == ("test", 18)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("network", NETWORKS)
def test_a_run_on_cuda_resumes_and_loads_on_the_cpu(network, workspace, tmp_path, monkeypatch):
    config = Config("generated_parts", network, ["angle_defect", "curvature"], device="cuda")
    run_epoch = Descent.run_epoch
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(Descent, "run_epoch", lambda self, epoch, f: run_epoch(self, epoch, f) if epoch < 3 else 1 / 0)
        train(config, tmp_path, workspace=workspace)

    result = train(config, tmp_path, workspace=workspace)

    assert result.metrics.balanced_accuracy > 70  # chance is 33
    on_cpu = evaluate(load_model(tmp_path), workspace=workspace)
    assert on_cpu.metrics.accuracy == pytest.approx(result.metrics.accuracy, abs=0.1)


def test_shrec11_is_learned_from_the_angle_defect_in_a_few_epochs(dataset):
    config = Config("shrec11", "diffusionnet", "angle_defect", dataset("shrec_16"), 8, validation=0.2, n_eigen=32)
    assert (
        train(replace(config, width=32, depth=2, learning_rate=1e-2, batch_size=4)).metrics.accuracy > 33
    )  # 10x chance


@pytest.mark.parametrize("network", NETWORKS)
def test_a_run_depends_on_its_seed_and_not_on_what_shared_its_workspace(network, workspace):
    config = Config("generated_parts", network, "xyz", epochs=1, validation=0.5)
    train(replace(config, features=[UpperHalf()]), workspace=workspace)
    state = torch.get_rng_state()

    shared, alone = (train(config, workspace=each) for each in (workspace, None))

    torch.testing.assert_close(shared.model.state_dict(), alone.model.state_dict(), atol=0, rtol=0)
    assert train(replace(config, seed=1), workspace=workspace).curve[0].loss != alone.curve[0].loss
    assert torch.get_rng_state().equal(state)


def test_validation_and_compare_never_open_a_test_shape(folder, tmp_path):
    config = replace(folder, validation=0, epochs=10, learning_rate=0.02, rotate=False)
    best, worst = compare(config, ["angle_defect", "xyz"], tmp_path / "runs")

    assert list(best.config.features) == ["xyz"]  # the label is the sign of x
    assert best.metrics.accuracy > worst.metrics.accuracy
    assert all(name.startswith("train/") for name in best.per_shape)
    with pytest.raises(ValueError, match="sealed"):
        train(config)


@pytest.mark.filterwarnings("ignore:.*far outside the training range")
def test_held_out_shapes_do_not_shape_the_model(folder, write_off):
    config = replace(folder, normalize="shared", score_every=1)
    before = train(config)
    vertices, faces = blob(60, 99)
    write_off(load_split(config).held_out[0].path, 50 * vertices, faces)

    torch.testing.assert_close(train(config).model.state_dict(), before.model.state_dict(), atol=0, rtol=0)
    assert before.curve[-1].held_out_accuracy == before.metrics.accuracy


def test_a_copy_of_a_held_out_shape_is_not_trained_on(folder):
    training, held_out = load_split(folder)
    training[0].path.write_bytes(held_out[0].path.read_bytes())
    with pytest.warns(UserWarning, match="1 of 4 shapes.*left out of training"):
        assert len(train(folder).model.trained_on) == 3


def test_a_shape_that_was_trained_on_is_never_scored(folder):
    model = train(folder).model
    training, held_out = load_split(folder)
    held_out[0].path.write_bytes(training[0].path.read_bytes())
    with pytest.raises(ValueError, match="the model was trained on them"):
        evaluate(model)


def test_invalid_rows_enter_no_loss_and_are_still_predicted(folder, tmp_path, workspace):
    train(replace(folder, features=[UpperHalf()]), tmp_path / "run")
    with pytest.raises(ValueError, match="your own kind UpperHalf"):
        load_model(tmp_path / "run")
    model, shape = load_model(tmp_path / "run", [UpperHalf()]), load_split(folder).training[0]
    prepared, labels = workspace.prepare(shape, model.view, model.kinds, None), shape.read()[1]

    [targets] = Descent(model, [prepared], [labels]).targets

    assert 20 < prepared.valid.sum() < 40
    assert (targets != IGNORED).equal(prepared.valid)
    assert np.isin(model.predict(shape.path), [-1, 7]).sum() == 60


def test_rotation_turns_only_the_vectors_and_all_of_them_alike(workspace):
    config = Config(features=["curvature", "xyz", "normals"], epochs=1)
    model = train(config, workspace=workspace).model
    shape = workspace.prepare(load_split(config).training[0], model.view, model.kinds, None)

    [turned] = augmented(model, [shape], np.random.default_rng(0))

    before, after = (x[:, 2:].reshape(-1, 3) for x in (shape.x, turned))
    assert turned[:, :2].equal(shape.x[:, :2])
    assert (after - before).abs().max() > 0.1
    torch.testing.assert_close(after @ after.T, before @ before.T)


def test_noise_is_a_share_of_the_diagonal_and_tears_no_seam():
    vertices, faces = blob(3000)
    soup = Surface(vertices[faces].reshape(-1, 3), np.arange(faces.size).reshape(-1, 3))
    noisy = with_noise(soup, 0.01, np.random.default_rng(0))
    diagonal = np.linalg.norm(np.ptp(vertices, axis=0))
    assert np.std(noisy.vertices - soup.vertices) == pytest.approx(0.01 * diagonal, rel=0.03)  # 4 standard errors
    assert len(np.unique(noisy.vertices, axis=0)) == 3000


def test_noise_lowers_the_score_repeatably(workspace):
    result = train(Config("generated_parts"), workspace=workspace)
    clean, noisy, again = (evaluate(result.model, noise=noise, workspace=workspace) for noise in (0, 0.1, 0.1))
    assert clean == (result.metrics, result.per_shape, result.per_class)
    assert noisy == again
    assert noisy.metrics.balanced_accuracy < clean.metrics.balanced_accuracy - 10


def test_the_step_schedule_stretches_with_the_run():
    recipe = hyperparameters_for(Config("rna"), segment=True)  # 1e-3, halved every 50 of 200 epochs
    assert [learning_rate(recipe, "step", epoch / 200) for epoch in (0, 49, 51, 199)] == [1e-3, 1e-3, 5e-4, 1.25e-4]


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("seed", range(3))
def test_the_metrics_are_scikit_learns(seed):
    theirs = pytest.importorskip("sklearn.metrics")
    rng = np.random.default_rng(seed)
    truth = rng.choice([-1, 3, 4, 9], 200, p=[0.6, 0.2, 0.15, 0.05])
    predicted = np.where(rng.random(200) < 0.6, truth, rng.choice([-1, 3, 5], 200))
    negatives = theirs.multilabel_confusion_matrix(truth, predicted)[:, 0]
    expected = [
        theirs.accuracy_score(truth, predicted),
        theirs.balanced_accuracy_score(truth, predicted),
        theirs.f1_score(truth, predicted, average="macro"),
        np.mean(negatives[:, 0] / negatives.sum(axis=1)),
    ]
    np.testing.assert_allclose(metrics_of(truth, predicted), 100 * np.array(expected))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"task": "mnist"}, "task must be one of"),
        ({"epochs": 0}, "epochs must be"),
        ({"seed": -1}, "seed must be"),
        ({"validation": 20}, "validation must be"),
        ({"features": "curvatur"}, "unknown kind"),
        ({"task": "rna"}, "needs data"),
        ({"device": "abacus"}, "cannot be used"),
        ({"network": "pointnet2", "batch_size": 1}, "at least 2 shapes"),
        ({"learning_rate": 1e30}, "not finite"),
    ],
)
def test_bad_options_are_refused_with_their_cause(options, cause, workspace):
    with pytest.raises(ValueError, match=cause):
        train(Config(**options), workspace=workspace)


def test_a_high_rate_moves_the_weights_further_than_the_diffusion_times(folder):
    config = replace(folder, epochs=1, batch_size=4, schedule="step")  # one step, at a quarter of the rate
    start, end = (train(replace(config, learning_rate=rate)).model.network for rate in (1e-12, 0.1))
    assert (end.first.weight - start.first.weight).abs().max().item() == pytest.approx(0.1 / 4, rel=0.01)
    assert (end.blocks[0].time - start.blocks[0].time).abs().max().item() == pytest.approx(0.002 / 4, rel=0.01)


@pytest.mark.parametrize("dropout", [True, False])
def test_dropout_is_an_option_that_a_checkpoint_keeps(folder, tmp_path, dropout):
    train(replace(folder, dropout=dropout), tmp_path / "run")
    assert any(isinstance(layer, HalfDropout) for layer in load_model(tmp_path / "run").modules()) == dropout
