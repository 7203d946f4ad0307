import gzip
import json
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import trimesh

import surffeat as sf
from surffeat.cli import outputs
from surffeat.kinds.curvature import Curvature


@pytest.fixture
def compute(invoke, write_blob, tmp_path, monkeypatch):
    """The command, in a folder that holds in/a/cow.obj and in/pig.obj. Threads spare it starting processes."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("surffeat.batch.streaming.Workers", ThreadPoolExecutor)
    write_blob(Path("in/a/cow.obj"), 0)
    write_blob(Path("in/pig.obj"), 1)
    return lambda line: invoke("compute", *line.split())


def test_outputs_mirror_the_folder_with_one_array_per_kind(compute):
    result = compute("in --kinds fine=curvature:rings=2,xyz --normalize area --dtype float64 --out out")

    assert result.exit_code == 0
    assert sorted(Path("out").rglob("*.npz")) == [Path("out/a/cow.obj.npz"), Path("out/pig.obj.npz")]
    expected = sf.compute_features("in/a/cow.obj", Curvature(rings=2), normalize="area", dtype=np.float64)
    with np.load("out/a/cow.obj.npz") as saved:
        assert saved.files == ["fine", "xyz", "valid"]
        np.testing.assert_array_equal(saved["fine"], expected["curvature"])


@pytest.mark.parametrize("format", ["npz", "ply", "vtp", "csv"])
def test_only_changed_content_is_computed_again(compute, format):
    command = f"in --out out --format {format}"
    assert "2 computed" in compute(command).output
    os.utime("in/a/cow.obj", (0, 0))
    os.utime(f"out/a/cow.obj.{format}", (0, 0))
    assert "0 computed, 2 up to date" in compute(command).output
    before = Path("in/pig.obj").stat()
    Path("in/pig.obj").write_text(Path("in/pig.obj").read_text().replace("v 0.1", "v 0.2", 1))
    os.utime("in/pig.obj", ns=(before.st_atime_ns, before.st_mtime_ns))

    assert "1 computed, 1 up to date" in compute(command).output


@pytest.mark.parametrize(
    "change", ["-k curvature:rings=3", "-k k=curvature", "--normalize radius", "--dtype float64", "--force"]
)
def test_changed_options_compute_everything_again(compute, change):
    compute("in --out out")
    assert "2 computed" in compute(f"in --out out {change}").output


def test_a_new_algorithm_version_computes_everything_again(compute, monkeypatch):
    compute("in --out out")
    monkeypatch.setattr(Curvature, "version", Curvature.version + 1)
    monkeypatch.setattr(outputs, "_settings", outputs._settings.__wrapped__)
    assert "2 computed" in compute("in --out out").output


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:500] + b"oops" + data[504:]])
def test_a_damaged_output_or_record_is_written_again(compute, damage):
    compute("in --out out")
    path = Path("out/pig.obj.npz")
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    os.utime(path, (1, 1))  # a coarse clock may not have moved
    assert "1 computed" in compute("in --out out").output
    assert path.read_bytes() == whole
    for record in Path("out/.surffeat").iterdir():
        record.write_bytes(damage(record.read_bytes()))
    assert "2 computed" in compute("in --out out").output


def test_a_version_1_record_still_identifies_its_output(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "fixtures/outputs_v1", tmp_path / "out")
    assert outputs.Outputs(folder, None, "csv").record_of(Path("corner.obj.csv")).source == "/meshes/corner.obj"


def test_failures_are_listed_with_their_causes_and_the_rest_is_written(compute):
    compute("in --out out")
    Path("in/pig.obj").write_text("")
    Path("in/bad\x1b[2J.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n")
    Path("in/gone.ply").symlink_to("nowhere")
    shutil.copy("in/a/cow.obj", "in/z.obj")

    result = compute("in --out out")

    assert result.exit_code == 1
    assert "1 computed, 1 up to date, 3 failed" in result.stdout
    bad, gone, pig = result.stderr.splitlines()
    assert r"bad\x1b[2J.obj" in bad
    assert "No such file" in gone
    assert "pig.obj: the file is empty (its earlier output is left" in pig


def test_two_inputs_never_share_an_output(compute, write_blob):
    write_blob(Path("other/pig.obj"), 2)

    together = compute("in other --out out")

    assert together.exit_code == 1
    assert "would both be written" in together.stderr
    assert not list(Path("out").rglob("*.npz"))
    assert "2 computed" in compute("in in/pig.obj --out out").output
    assert "holds the features of" in compute("other --out out").stderr
    assert sf.load_features("out/pig.obj.npz") == sf.compute_features("in/pig.obj")


def test_a_moved_input_folder_stays_up_to_date(compute):
    compute("in --out out")
    Path("in").rename("moved")
    assert "0 computed, 2 up to date" in compute("moved --out out").output


@pytest.mark.parametrize("out", ["in", "link"])
def test_an_input_is_never_overwritten(compute, out):
    sf.compute_features("in/a/cow.obj").save("in/pig.obj.ply", "in/a/cow.obj")
    before = Path("in/pig.obj.ply").read_bytes()
    Path("link").symlink_to("in")

    result = compute(f"in --out {out} --format ply --force")

    assert result.exit_code == 1
    assert "which is an input" in result.stderr
    assert Path("in/pig.obj.ply").read_bytes() == before


@pytest.mark.parametrize("out", ["in", "in/features"])
def test_outputs_inside_the_input_folder_do_not_become_inputs(compute, out):
    compute(f"in --out {out} --format ply")
    assert "0 computed, 2 up to date, 0 failed" in compute(f"in --out {out} --format ply").output


def test_a_folder_without_meshes_is_an_error(compute):
    Path("empty").mkdir()
    result = compute("empty --out out")
    assert result.exit_code == 1
    assert "no meshes" in result.stderr


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_run_stopped_halfway_resumes_to_the_same_files(many, started, invoke, tmp_path, how):
    folder, options, expected = many
    process = started(tmp_path, folder, *options)
    workers = psutil.Process(process.pid).children()
    (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)  # Ctrl-C goes to the workers too
    output = process.communicate(timeout=60)[0]  # the pipe closes once the workers have gone too
    assert (process.returncode, output.strip()) == ((1, "Aborted!") if how == signal.SIGINT else (-how, ""))
    n_done = len(list(tmp_path.glob("*.npz")))
    (tmp_path / ".surffeat-0123.part").write_text("half")
    os.utime(tmp_path / ".surffeat-0123.part", (0, 0))

    result = invoke("compute", folder, *options, "--out", tmp_path)

    assert workers
    assert n_done < len(expected)
    assert f"{n_done} up to date, 0 failed" in result.output
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == expected


@pytest.mark.parametrize("field", outputs.Record._fields)
def test_a_record_with_a_wrongly_typed_field_is_written_again(compute, write_blob, field):
    compute("in/pig.obj --out out")
    (record,) = Path("out/.surffeat").iterdir()
    for seed, value in enumerate([None, [1], 1.5, "x" * 5000, "\0"], 2):
        record.write_text(json.dumps(json.loads(record.read_text()) | {field: value}))
        write_blob(Path("in/pig.obj"), seed)
        assert "1 computed, 0 up to date, 0 failed" in compute("in/pig.obj --out out -k xyz").output


def test_a_run_counts_the_files_that_it_passed_over_but_not_its_own_outputs(compute):
    for name in "notes.txt", "a/more.TXT", "lh.sulc.shape.gii", "brain.v2.tar.gz", "README", ".hidden":
        Path("in", name).touch()
    for _ in range(2):
        tally = compute("in --out in").stdout.splitlines()[0]
        assert tally == "passed over 5 files: 2 .txt, 1 without extension, 1 .tar.gz, 1 .shape.gii"


def test_an_output_that_is_a_link_stays_one_and_does_not_become_an_input(compute):
    compute("in --out in --format ply")
    Path("in/pig.obj.ply").rename("elsewhere.ply")
    Path("in/pig.obj.ply").symlink_to("../elsewhere.ply")

    assert "2 computed, 0 up to date, 0 failed" in compute("in --out in --format ply -k xyz").output
    assert b"xyz_x" in Path("elsewhere.ply").read_bytes()


def test_the_shown_column_is_chosen_by_name_or_index_and_counts_as_an_option(compute):
    sf.compute_features("in/pig.obj").save("expected.ply", "in/pig.obj", column=1)
    compute("in --out out --format ply")
    for column in "curvature_k2", "1":
        assert "2 computed" in compute(f"in --out out --format ply --column {column}").output
        assert Path("out/pig.obj.ply").read_bytes() == Path("expected.ply").read_bytes()
    assert compute("in --out out --column 1").exit_code == 2


@pytest.mark.parametrize("side", ["--up 0,0", "--up 0,0,0", "--viewpoint 0,nan,0", "--up 0,0,1 --viewpoint 0,0,1"])
def test_an_impossible_side_is_a_usage_error(compute, side):
    result = compute(f"in --out out {side}")
    assert result.exit_code == 2
    assert side.split()[0] in result.stderr


def test_map_coordinates_come_through_a_command_and_a_batch_whole_by_default(compute):
    points = sf.load("in/pig.obj").vertices + np.array([5e5, 5e6, 0])
    np.savetxt("map.xyz", points)

    compute("map.xyz -k xyz,normals --out out")

    for features in sf.load_features("out/map.xyz.npz"), next(sf.compute_batch("map.xyz", ["xyz", "normals"])).features:
        np.testing.assert_array_equal(features["xyz"], points)
        assert features["normals"].dtype == np.float32


def test_viewpoint_and_up_choose_the_side_and_count_as_options(compute):
    Path("sheet.obj").write_text("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4\n")
    for side, z in {
        "": 1,
        "--up 0,0,-1": -1,
        "--up 0,0,1": 1,
        "--viewpoint 0,0,1": 1,
        "--viewpoint -1,0,-9": -1,
    }.items():
        for expected in "1 computed", "1 up to date":
            assert expected in compute(f"sheet.obj -k normals --out out {side}").output
        np.testing.assert_allclose(sf.load_features("out/sheet.obj.npz")["normals"], [[0, 0, z]] * 4, atol=1e-6)


def test_a_zipped_input_keeps_its_whole_name_and_gifti_values_are_passed_over(compute, invoke):
    Path("in/pig.obj.gz").write_bytes(gzip.compress(Path("in/a/cow.obj").read_bytes()))
    Path("in/lh.aparc.annot.gii").touch()

    result = compute("in -k xyz --out out")

    assert result.stdout.startswith("passed over 1 file: 1 .annot.gii\n3 computed, 0 up to date, 0 failed")
    assert sf.load_features("out/pig.obj.gz.npz") == sf.load_features("out/a/cow.obj.npz")
    zipped, plain = (invoke("info", path).stdout.splitlines()[1:] for path in ("in/pig.obj.gz", "in/a/cow.obj"))
    assert zipped == plain != []


def test_a_gltf_is_computed_again_when_only_its_buffers_change(compute):
    files = trimesh.exchange.gltf.export_gltf(trimesh.load("in/pig.obj", process=False))
    for name, content in files.items():
        Path(name).write_bytes(content)
    for expected in "1 computed", "1 up to date":
        assert expected in compute("model.gltf -k xyz --out out").output
    points = sf.load("model.gltf").vertices.astype("<f4")
    for name, content in files.items():
        Path(name).write_bytes(content.replace(points.tobytes(), (points / 2).tobytes()))

    compute("model.gltf -k xyz --out out")

    np.testing.assert_array_equal(sf.load_features("out/model.gltf.npz")["xyz"], points / 2)
