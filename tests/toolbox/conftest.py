import signal
import subprocess
import sys
import time
from functools import partial

import pytest
from click.testing import CliRunner

from surffeat import shapes
from surffeat.cli import main


@pytest.fixture(scope="session")
def write_blob():
    """A function that saves a generated shape as an OBJ file."""

    def write(path, seed=0, n_vertices=150):
        vertices, faces = shapes.blob(n_vertices, seed)
        lines = [f"v {x!r} {y!r} {z!r}\n" for x, y, z in vertices.tolist()]
        lines += [f"f {a} {b} {c}\n" for a, b, c in (faces + 1).tolist()]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(lines))
        return path

    return write


@pytest.fixture(scope="session")
def invoke():
    """A function that runs the command in this process."""
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="session")
def many(tmp_path_factory, write_blob, invoke):
    """A folder of meshes, the options to compute them with, and the files that an undisturbed local run writes."""
    folder, out = tmp_path_factory.mktemp("many"), tmp_path_factory.mktemp("expected")
    for seed in range(80):
        write_blob(folder / f"{seed:02}.obj", seed, 250)
    options = ["--kinds", "curvature,hks,shot"]
    assert invoke("compute", folder, *options, "--out", out).exit_code == 0
    return folder, options, {path.name: path.read_bytes() for path in out.glob("*.npz")}


@pytest.fixture
def started():
    """A function that starts `surffeat compute` in a new process, and returns it once it has written some files."""
    processes = []

    def start(out, *arguments):
        command = [sys.executable, "-m", "surffeat", "compute", "--out", out, *arguments]
        # As in a terminal: a process group of its own, which does not ignore Ctrl-C even if the test runner does.
        terminal = {"process_group": 0, "preexec_fn": partial(signal.signal, signal.SIGINT, signal.SIG_DFL)}
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **terminal)
        processes.append(process)
        while len(list(out.glob("*.npz"))) < 6:
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.005)
        return process

    yield start
    for process in processes:
        with process:
            process.kill()
