import igl
import numpy as np
import pytest
from click.testing import CliRunner

from surffeat import Surface, compute_features
from surffeat.examples.cli import main
from surffeat.examples.config import hyperparameters_for
from surffeat.examples.paper import INPUTS, accuracy_table, cells, config_of, read_rows
from surffeat.examples.paper.digitizers import DIGITIZATIONS, Digitizer
from surffeat.examples.paper.inputs import GRID_KINDS
from surffeat.examples.paper.tables import leads
from surffeat.shapes import blob, icosphere


def test_the_presets_cover_72_cells_and_the_papers_schedules():
    assert len({cell[:3] for cell in cells("short")}) == 72
    assert len(set(cells("short"))) == 72 * 3
    assert len(set(cells("paper"))) == 72 * 5
    for cell in cells("paper"):
        epochs = hyperparameters_for(config_of(cell, "paper", "data"), cell.task != "shrec11").epochs
        assert epochs == (200 if cell.task == "rna" else 100)


def test_the_grids_curvatures_are_libigls():
    vertices, faces = blob(200)
    *_, k1, k2, _ = igl.principal_curvature(vertices, faces.astype(np.int64))
    features = compute_features((vertices, faces), {name: GRID_KINDS[name] for name in INPUTS[4:6]})
    np.testing.assert_allclose(features.stack(), np.column_stack([k1, k2, k1 * k2]), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", ["shot16", "shot64"])
def test_the_papers_shot_is_zero_where_its_radius_holds_too_few_points(name):
    coarse, fine = (compute_features(icosphere(level), [GRID_KINDS[name]]) for level in (2, 4))  # edges 0.3 and 0.08
    assert coarse.valid.all()
    assert not coarse[name].any()
    np.testing.assert_allclose(np.linalg.norm(fine[name], axis=1), 1, rtol=1e-5)


def test_an_input_leads_only_if_the_seeds_support_it():
    # With equal spreads of 1 and 3 seeds, t = gap * sqrt(1.5), and 4 degrees of freedom need 2.776: a gap of 2.27.
    base = np.array([89.0, 90, 91])
    assert leads(base + 2.3, base)
    assert not leads(base + 2.2, base)
    assert not leads(base, base + 10)
    assert not leads([99.0], base)
    assert leads([100.0] * 3, [99.0] * 3)


@pytest.mark.parametrize("name", DIGITIZATIONS)
def test_a_digitised_sphere_keeps_its_size_and_its_labels(name):
    pytest.importorskip("skimage")
    vertices, faces = icosphere(3)
    surface, labels, weights = Digitizer(Surface(vertices, faces), np.where(vertices[:, 2] > 0.5, 7, 2))(name)
    radii, noise = np.linalg.norm(surface.vertices, axis=1), {"noisy": 0.003, "noisy_cloud": 0.003, "very_noisy": 0.01}
    assert (surface.faces is None) == name.endswith("cloud")
    assert radii.mean() == pytest.approx(1, abs=0.004)  # the polyhedron lies 0.3% inside
    assert radii.std() == pytest.approx(noise.get(name, 0) * 12**0.5, abs=0.006 if name == "mask" else 0.001)
    assert weights @ (labels == 7) == pytest.approx(0.25, abs=0.03)  # Archimedes; twice the error of 1,024 samples
    assert surface.vertices[labels == 7, 2].mean() == pytest.approx(0.75, abs=0.03)


def test_the_digitisation_experiment_scores_each_model_once(tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    pytest.importorskip("skimage")
    monkeypatch.setattr("surffeat.examples.paper.digitizers._FINE_VERTICES", 500)
    monkeypatch.setattr("surffeat.examples.paper.digitizers._VOXELS_ON_THE_DIAGONAL", 30)
    monkeypatch.setattr("surffeat.examples.paper.digitization.in_processes", lambda calls, _: (c() for c in calls))
    for seed in range(5):
        vertices, faces = blob(60, seed)
        vertices = vertices * [1, 1, 3]
        for folder in ("seg", part := "train" if seed else "test"):
            (tmp_path / folder).mkdir(exist_ok=True)
        igl.writeOBJ(str(tmp_path / part / f"{seed}.obj"), vertices, faces)
        edges = list(dict.fromkeys(tuple(sorted(edge)) for a, b, c in faces for edge in ((a, b), (b, c), (c, a))))
        np.savetxt(tmp_path / "seg" / f"{seed}.eseg", 1 + (abs(vertices[edges, 2].mean(axis=1)) > 1.5), "%d")
    command = ["digitize", "--data", tmp_path, "--results", tmp_path / "out", "--features", "hks", "--seed", "0"]

    first, again = (CliRunner().invoke(main, command, catch_exceptions=False) for _ in range(2))

    rows = read_rows(tmp_path / "out" / "digitization.csv")
    assert [row["digitization"] for row in rows] == list(DIGITIZATIONS)
    assert rows[1]["accuracy"] > 75  # the ends and the middle have about half of the area each
    assert "trained on hks" in first.output
    assert "trained on hks" not in again.output
    assert (tmp_path / "out" / "digitization.png").read_bytes().startswith(b"\x89PNG")


def test_a_table_gives_the_mean_and_spread_over_seeds():
    runs = [("hks", 90), ("hks", 94), ("xyz", 50)]
    rows = [{"task": "rna", "network": "deltanet", "features": name, "accuracy": value} for name, value in runs]
    assert "| DeltaNet | ours | 50.0 |  |  | **92.0** ± 2.8 |" in accuracy_table(rows, "rna")


def test_the_grid_does_not_add_to_the_first_releases_results(tmp_path):
    (tmp_path / "paper.csv").write_text("task,network,features,seed,accuracy,preset\nrna,deltanet,hks,0,72.7,short\n")
    result = CliRunner().invoke(main, ["grid", "--data", tmp_path, "--results", tmp_path])
    assert "another release's inputs" in result.output


def test_the_grid_records_a_run_once_and_the_report_draws_it(tmp_path):
    pytest.importorskip("matplotlib")
    for seed in range(8):
        folder = tmp_path / "shrec_16" / "ab"[seed % 2] / "train"
        folder.mkdir(parents=True, exist_ok=True)
        vertices, faces = blob(40, seed)
        igl.writeOBJ(str(folder / f"T{seed}.obj"), vertices * [1, 1, 1 + 3 * (seed % 2)], faces)
    results = tmp_path / "results"
    command = ["grid", "--data", tmp_path, "--results", results, "--task", "shrec11", "--network", "diffusionnet"]
    command += ["--features", "hks", "--seed", "1"]

    first, again, other = (CliRunner().invoke(main, command + more) for more in ([], [], ["--preset", "paper"]))

    [row] = read_rows(results / "paper.csv")
    assert (row["features"], row["seed"], row["epochs"], row["accuracy"]) == ("hks", 1, 60, 100)
    assert "seed 1" in first.output
    assert "seed 1" not in again.output
    assert "holds results of the preset 'short'" in other.output
    assert "**100.0**" in CliRunner().invoke(main, ["report", str(results)]).output
    assert (results / "curves.png").read_bytes().startswith(b"\x89PNG")
