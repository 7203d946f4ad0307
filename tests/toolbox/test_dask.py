import os
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

import surffeat as sf
from surffeat import shapes
from surffeat.cli.outputs import Outputs

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


@contextmanager
def cluster_in(scratch, **options):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(threads_per_worker=1, local_directory=str(scratch), **loopback, **options) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        cluster_in(tmp_path_factory.mktemp("dask"), n_workers=2) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def doomed(tmp_path, monkeypatch):
    """A cluster inside this process, for the test to close."""
    monkeypatch.setattr("surffeat.batch.cluster._ANSWER_SECONDS", 3)
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),  # or closing it a second time takes 30 s
        cluster_in(tmp_path / "dask", n_workers=1, processes=False, protocol="tcp://") as cluster,
    ):
        yield cluster


@dataclass
class FailsItsTaskOnce:
    """Raises what a batch does not catch, so that Dask stores an error as it does for a task that kills workers."""

    marker: Path
    name = "height"

    def compute(self, surface):
        if not self.marker.exists():
            self.marker.touch()
            raise GeneratorExit
        return surface.vertices[:, 2]


def test_a_batch_on_a_cluster_gives_the_local_arrays_and_sees_a_changed_file(client, tmp_path, write_blob):
    path, executor = write_blob(tmp_path / "a.obj", seed=0), client.get_executor()
    held = sf.compute_batch([path] * 3, executor=executor)
    assert next(held).features == sf.compute_features(path)
    write_blob(path, seed=1)

    changed, missing = sf.compute_batch([path, tmp_path / "missing.obj"], executor=executor)

    assert changed.features == sf.compute_features(path)
    assert isinstance(missing.error, FileNotFoundError)
    held.close()


def test_a_cluster_that_loses_a_worker_writes_the_local_files(client, many, started, invoke, tmp_path):
    folder, options, expected = many
    victim = psutil.Process(min(client.run(os.getpid).values()))
    arguments = [folder, *options, "--scheduler", client.scheduler.address]
    process = started(tmp_path, *arguments)

    victim.kill()

    assert len(list(tmp_path.glob("*.npz"))) < len(expected)
    assert " 0 failed" in process.communicate(timeout=300)[0]
    assert process.returncode == 0
    assert {path.name: path.read_bytes() for path in tmp_path.glob("*.npz")} == expected
    assert "0 computed, 80 up to date" in invoke("compute", *arguments, "--out", tmp_path).output


def test_a_failed_task_really_runs_again(client, tmp_path):
    (item,) = sf.compute_batch([shapes.blob(60)], [FailsItsTaskOnce(tmp_path / "ran")], executor=client.get_executor())

    assert (tmp_path / "ran").exists()
    assert item.error is None


@pytest.mark.parametrize("closes", ["cluster", "client"])
def test_a_batch_ends_with_an_error_once_its_scheduler_has_gone(doomed, closes):
    mesh = shapes.blob(60)
    with distributed.Client(doomed.scheduler_address, set_as_default=False) as client:
        batch = sf.compute_batch([mesh] * 100, "xyz", executor=client.get_executor())
        assert next(batch).error is None
        {"cluster": doomed, "client": client}[closes].close()
        start, items = time.monotonic(), []

        with pytest.raises(ConnectionError, match="scheduler has closed"):
            items.extend(batch)

    assert time.monotonic() - start < 20
    assert all(item.error is None for item in items)


def test_a_command_whose_scheduler_closes_says_so_and_can_resume(doomed, invoke, write_blob, tmp_path, monkeypatch):
    for seed in range(3):
        write_blob(tmp_path / f"in/{seed}.obj", seed)
    arguments, record_of = ["compute", tmp_path / "in", "-k", "xyz", "--out", tmp_path / "out"], Outputs.record_of

    def close_at_the_second_mesh(outputs, name):
        if list(outputs.folder.glob("*.npz")):
            doomed.loop.add_callback(doomed.scheduler.close)
            time.sleep(0.5)
        return record_of(outputs, name)

    with monkeypatch.context() as patch:
        patch.setattr(Outputs, "record_of", close_at_the_second_mesh)
        result = invoke(*arguments, "--scheduler", doomed.scheduler_address)

    assert result.exit_code == 1
    assert "scheduler has closed or stopped answering. The finished outputs stay" in result.stderr
    assert " 0 up to date" not in invoke(*arguments).output
