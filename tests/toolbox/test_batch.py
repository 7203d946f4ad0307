import importlib.util
import itertools
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import numpy as np
import psutil
import pytest

import surffeat as sf
from surffeat import shapes


@dataclass
class Fatal:
    """Ends its process on the mesh with 101 vertices: every time, or only until `marker` exists."""

    marker: Path | None = None
    name = "height"

    def compute(self, surface):
        if surface.n_vertices == 101 and not (self.marker and self.marker.exists()):
            if self.marker:
                self.marker.touch()
            psutil.Process().kill()
        return surface.vertices[:, 2]


@pytest.fixture
def threads():
    with ThreadPoolExecutor(2) as executor:
        yield executor


@pytest.mark.parametrize("most_bytes", [0, 10**7], ids=["workers", "here"])
def test_results_come_in_input_order_and_bad_inputs_fail_alone(tmp_path, write_blob, capfd, monkeypatch, most_bytes):
    monkeypatch.setattr("surffeat.batch.small._MOST_BYTES", most_bytes)
    (tmp_path / "bad.obj").write_text("v 0 0 zero\n")
    large, cloud, path = shapes.blob(5000), shapes.blob(300)[0], str(write_blob(tmp_path / "good.obj"))
    meshes = [large, tmp_path / "bad.obj", path, tmp_path / "missing.obj", np.zeros((4, 7)), cloud]
    options = {"kinds": ["curvature", "xyz"], "normalize": "radius", "dtype": np.float64}

    items = list(sf.compute_batch(meshes, **options))

    assert all(item.source is mesh for item, mesh in zip(items, meshes, strict=True))
    for item in items[0], items[2], items[5]:
        assert item.error is None
        assert item.features == sf.compute_features(item.source, **options)
    failed = [items[1], items[3], items[4]]
    assert [type(item.error) for item in failed] == [sf.SurfaceError, FileNotFoundError, sf.SurfaceError]
    assert all(item.features is None for item in failed)
    assert "bad.obj" in str(items[1].error)
    assert capfd.readouterr() == ("", "")


def test_a_mesh_that_kills_its_worker_fails_alone():
    meshes = [shapes.blob(n) for n in range(100, 106)]

    items = list(sf.compute_batch(meshes, [Fatal()], dtype=np.float64))

    assert "worker process" in str(items.pop(1).error)
    for item in items:
        np.testing.assert_array_equal(item.features["height"][:, 0], item.source[0][:, 2])


def test_a_worker_killed_once_costs_no_mesh(tmp_path):
    items = list(sf.compute_batch([shapes.blob(n) for n in range(100, 104)], [Fatal(tmp_path / "killed")], workers=1))

    assert (tmp_path / "killed").exists()
    assert [len(item.features.valid) for item in items] == [100, 101, 102, 103]


def test_local_workers_take_over_from_a_broken_process_pool(tmp_path):
    meshes = [shapes.blob(n) for n in range(100, 108)]
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor,
        pytest.warns(UserWarning, match="broke down"),
    ):
        items = list(sf.compute_batch(meshes, [Fatal(tmp_path / "killed")], executor=executor))

    assert [len(item.features.valid) for item in items] == list(range(100, 108))


def test_a_script_needs_no_main_guard_and_its_own_kinds_may_print_and_raise(tmp_path):
    script = """
import surffeat as sf
from surffeat import shapes

class Odd(Exception):
    def __init__(self, count, unit):
        super().__init__(f"{count} {unit}")

class Count:
    name = "count"
    def compute(self, surface):
        print("chatter")
        if surface.n_vertices % 2:
            raise Odd(surface.n_vertices, "vertices")
        return [surface.n_vertices] * surface.n_vertices

print("start")
for item in sf.compute_batch([shapes.blob(50), shapes.blob(51)], [Count()], workers=1):
    print(item.error or item.features["count"].max())
"""
    (tmp_path / "script.py").write_text(script)

    result = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True, check=True)

    assert result.stdout.splitlines() == ["start", "50.0", "Odd: 51 vertices"]


def test_an_endless_input_is_read_a_few_ahead_and_closing_ends_the_workers():
    before, counter, mesh = set(psutil.Process().children()), itertools.count(), shapes.blob(60)
    batch = sf.compute_batch((mesh for _ in counter), "xyz", workers=2)

    assert all(item.error is None for item in itertools.islice(batch, 30))
    assert next(counter) <= 30 + 2 * 4
    workers = set(psutil.Process().children()) - before
    assert [worker.environ()["OPENBLAS_NUM_THREADS"] for worker in workers] == ["1", "1"]
    batch.close()
    assert not any(worker.is_running() for worker in workers)


def test_an_input_that_reuses_its_array_gives_each_state_its_own_result(threads):
    vertices, faces = shapes.icosphere(2)

    def growing():
        for _ in range(6):
            vertices[:] *= 2
            yield vertices, faces

    radii = [1 / item.features["curvature"].mean() for item in sf.compute_batch(growing(), executor=threads)]

    np.testing.assert_allclose(radii, 2.0 ** np.arange(1, 7), rtol=0.01)


def test_a_folder_is_walked_in_order_without_hidden_files_or_loops(tmp_path, write_blob, threads, capsys):
    paths = [write_blob(tmp_path / name) for name in ("a/z.obj", "b.OBJ", ".hidden/c.obj", "._b.obj", "notes.txt")]
    (tmp_path / "a/loop").symlink_to(tmp_path)

    items = list(sf.compute_batch(os.fspath(tmp_path), executor=threads, progress=True))

    assert [item.source for item in items] == paths[:2]
    shown = capsys.readouterr().err
    assert "2/2" in shown
    assert "passed over 1 file: 1 .txt" in shown


def test_invalid_rows_warn_in_the_caller_and_name_the_mesh(threads):
    vertices, faces = shapes.blob(60)
    with pytest.warns(sf.InvalidRowsWarning, match="mesh 1: 1 of 61 rows"):
        list(sf.compute_batch([(vertices, faces), (np.vstack([vertices, [9, 9, 9]]), faces)], executor=threads))


def test_no_meshes_give_no_items():
    assert list(sf.compute_batch([])) == []


@pytest.mark.parametrize("options", [{"kinds": "curvy"}, {"workers": 0}, {"normalize": "size"}, {"executor": 4}])
def test_bad_options_raise_before_iterating(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        sf.compute_batch([], **options)


def test_only_a_few_small_meshes_with_our_own_code_are_computed_without_workers(tmp_path, write_blob, monkeypatch):
    def starts_workers(meshes, kinds="xyz"):
        started = []
        monkeypatch.setattr("surffeat.batch.streaming.Workers", lambda n: started.append(n) or ThreadPoolExecutor(n))
        assert [item.error for item in sf.compute_batch(meshes, kinds, workers=1) if item.error] == []
        return bool(started)

    path = write_blob(tmp_path / "a.obj")
    assert not any(map(starts_workers, [[path] * 20, tmp_path, tmp_path.glob("*.obj"), [shapes.blob(60)]]))
    assert all(map(starts_workers, [[path] * 101, iter([path] * 5), [np.random.default_rng(0).random((10**5, 3))]]))
    assert all(starts_workers([path], [kind]) for kind in (Fatal(), sf.Curvature(method="libigl")))


@pytest.mark.parametrize("was_registered", [False, True])
def test_a_kind_that_workers_cannot_import_reaches_them_and_cloudpickle_is_left_as_it_was(
    tmp_path, monkeypatch, request, was_registered
):
    source = tmp_path / "far_away.py"
    source.write_text("class Seven:\n name = 'seven'\n def compute(self, surface): return [7] * surface.n_vertices")
    spec = importlib.util.spec_from_file_location("far_away", source)
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "far_away", module)
    spec.loader.exec_module(module)
    if was_registered:
        cloudpickle.register_pickle_by_value(module)
        request.addfinalizer(lambda: cloudpickle.unregister_pickle_by_value(module))

    (item,) = sf.compute_batch([shapes.blob(60)], [module.Seven()])

    assert item.features["seven"].tolist() == [[7]] * 60
    assert ("far_away" in cloudpickle.list_registry_pickle_by_value()) == was_registered
