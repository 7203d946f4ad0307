import os

import psutil
import pytest

import surffeat as sf

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    scratch = str(tmp_path_factory.mktemp("dask"))
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, local_directory=scratch, **loopback) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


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
