import igl
import pytest
from click.testing import CliRunner

from surffeat.examples.cli import main
from surffeat.examples.config import hyperparameters_for
from surffeat.examples.paper import INPUTS, accuracy_table, cells, config_of, read_rows
from surffeat.shapes import blob


def test_the_presets_cover_72_cells_and_the_papers_schedules():
    assert len({cell[:3] for cell in cells("short")}) == 72
    assert len(set(cells("paper"))) == 72 * 5
    for cell in cells("paper"):
        epochs = hyperparameters_for(config_of(cell, "paper", "data"), cell.task != "shrec11").epochs
        assert epochs == (200 if cell.task == "rna" else 100)


def test_the_grids_curvatures_are_the_papers_five_rings():
    kinds = {name: kind for cell in cells("short") for name, kind in config_of(cell, "short", "data").features.items()}
    assert tuple(kinds) == INPUTS
    assert kinds["curvature"].rings == kinds["gaussian_curvature"].rings == 5


def test_a_table_gives_the_mean_and_spread_over_seeds():
    runs = [("hks", 90), ("hks", 94), ("xyz", 50)]
    rows = [{"task": "rna", "network": "deltanet", "features": name, "accuracy": value} for name, value in runs]
    assert "| DeltaNet | ours | 50.0 |  |  | **92.0** ± 2.8 |" in accuracy_table(rows, "rna")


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
