import sys
from pathlib import Path

import pytest

import surffeat as sf
from surffeat.cli import parse_kinds
from surffeat.kinds import BUILTIN_KINDS
from surffeat.kinds.curvature import Curvature, MeanCurvature


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_kinds_are_read_with_names_options_and_lists():
    assert parse_kinds("a=curvature:rings=2/4:method=jet, mean_curvature:radius=1e+2,") == {
        "a": Curvature(rings=(2, 4), method="jet"),
        "mean_curvature": MeanCurvature(radius=100.0),
    }
    assert parse_kinds(",".join(BUILTIN_KINDS)) == {name: kind() for name, kind in BUILTIN_KINDS.items()}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("curvy", "unknown kind 'curvy'"),
        ("curvature:ring=3", "its options are: rings, radius, method"),
        ("curvature:rings", "one value"),
        ("curvature:rings=2:rings=3", "one value"),
        ("curvature:rings=1+2", "positive integer"),
        ("curvature:radius=nan", "finite"),
        ("curvature,curvature:rings=2", "two kinds are named"),
    ],
)
def test_a_mistake_in_the_kinds_is_a_usage_error_that_names_it(invoke, text, cause):
    result = invoke("compute", ".", "--kinds", text, "--out", "out")
    assert result.exit_code == 2
    assert cause in result.stderr


def test_info_gives_counts_and_repairs_and_goes_on_past_a_bad_file(invoke):
    Path("square.obj").write_text("v 0 0 0\nv 2 0 0\nv 2 3 0\nv 0 3 0\nv 9 9 9\nf 1 2 3 4\n")
    Path("cloud.xyz").write_text("0 0 0\n1 0 0\n0 1 0\n")
    sf.compute_features("cloud.xyz", "xyz").save("cloud.npz")

    result = invoke("info", "missing.obj", "square.obj", "cloud.xyz", "cloud.npz")

    assert result.exit_code == 1
    assert "missing.obj" in result.stderr
    facts = {" ".join(line.split()) for line in result.stdout.splitlines()}
    assert {"vertices 5", "triangles 2", "boundary 4 vertices", "size 2 x 3 x 0", "repairs unused vertices: 1"} <= facts
    assert {"points 3", "xyz 3 x 3 float32, from 0 to 1", "valid 3 of 3 rows"} <= facts


def test_plot_draws_saved_features_as_it_draws_computed_ones(invoke, write_blob):
    pytest.importorskip("matplotlib")
    sf.compute_features(write_blob(Path("a.obj")), Curvature(rings=2)).save("a.npz")

    invoke("plot", "a.obj", "--kinds", "curvature:rings=2", "--column", "curvature_k2")
    invoke("plot", "a.obj", "--features", "a.npz", "--column", "1", "--out", "saved.png")

    assert Path("a.obj.png").read_bytes() == Path("saved.png").read_bytes()
    assert "is an input" in invoke("plot", "a.obj", "--out", "a.obj").stderr
    assert "there is no column 'k3'" in invoke("plot", "a.obj", "--column", "k3").stderr


def test_the_demo_prints_a_summary_and_saves_a_picture(invoke):
    pytest.importorskip("matplotlib")
    result = invoke("demo")
    assert all(text in result.stdout for text in ("6000 x 2 ", "6000 x 16 ", "6000 x 352 ", "6000 of 6000 rows"))
    assert Path("surffeat-demo.png").read_bytes().startswith(b"\x89PNG")


def test_the_demo_prints_its_summary_without_matplotlib(invoke, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = invoke("demo")
    assert result.exit_code == 0
    assert "6000 x 352 " in result.stdout
    assert "[plot]" in result.stdout
    assert not Path("surffeat-demo.png").exists()


def test_info_gives_the_support_of_saved_features(invoke, write_blob):
    sf.compute_features(write_blob(Path("a.obj")), sf.SHOT(radius=0.75)).save("a.npz")
    assert "; support radius 0.75\n" in invoke("info", "a.npz").stdout


def test_info_and_plot_take_the_side_that_a_surface_faces(invoke):
    pytest.importorskip("matplotlib")
    Path("a.obj").write_text("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4\n")

    def picture(*side):
        assert invoke("plot", "a.obj", "-k", "normals", "-c", 2, "--size", 40, *side).exit_code == 0
        return Path("a.obj.png").read_bytes()

    assert picture("--up", "y") == picture("--up", "0,0,1") != picture("--up", "0,0,-1")
    assert picture("--viewpoint", "0,0,-5") == picture("--up", "0,0,-1")
    assert str(sf.load("a.obj", up=(0, 0, -1)).repairs) in invoke("info", "a.obj", "--up", "0,0,-1").stdout
    assert invoke("info", "a.obj").stdout != invoke("info", "a.obj", "--up", "0,0,-1").stdout
