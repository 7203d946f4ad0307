import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import surffeat as sf
from surffeat._kernels.threads import in_chunks, limited_to, reporting_to

MESH = sf.shapes.icosphere(1)


class Halting:
    """A kind that stops three quarters through a loop, until the line says so."""

    name = "halting"

    def __init__(self, capsys):
        self.capsys, self.shown = capsys, ""

    def compute(self, surface):
        in_chunks(self.chunk, 4, 1)
        return surface.vertices[:, 0]

    def chunk(self, start, stop):
        deadline = time.monotonic() + 20
        while start == 3 and "75%" not in self.shown and time.monotonic() < deadline:
            time.sleep(0.02)
            self.shown += self.capsys.readouterr().err


def test_the_line_names_the_kind_and_the_share_done_while_the_call_runs(capsys):
    kind = Halting(capsys)
    features = sf.compute_features(MESH, {"xyz": "xyz", "slow": kind}, progress=True, workers=1)
    assert "slow (2 of 2): step 1, 75%" in kind.shown
    np.testing.assert_allclose(features["slow"][:, 0], MESH[0][:, 0], rtol=1e-6)


def test_nothing_is_shown_unasked_or_before_the_delay(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    sf.compute_features(MESH, "xyz")
    with sf.show_progress(delay=600):
        sf.compute_features(MESH, "xyz", progress=True)
    assert capsys.readouterr() == ("", "")


def test_a_failure_ends_the_line_and_its_thread(capsys):
    with pytest.raises(sf.SurfaceError):
        sf.compute_features(np.zeros((4, 7)), progress=True)
    assert capsys.readouterr().err.endswith("\r")
    assert not any("repeat" in thread.name for thread in threading.enumerate())


@pytest.mark.parametrize("workers", [1, 3])
def test_each_chunk_is_reported_once_and_inner_loops_are_not(workers):
    shares = []
    with limited_to(workers), reporting_to(shares.append):
        in_chunks(lambda *_: in_chunks(lambda *_: None, 3, 1), 10, 3)
    assert sorted(shares) == [0, 0.25, 0.5, 0.75, 1]


def test_showing_progress_leaves_no_thread_and_the_start_method_open():
    script = """
import multiprocessing, threading, surffeat
with surffeat.show_progress():
    pass
assert threading.active_count() == 1
multiprocessing.set_start_method("spawn")
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_worker_of_a_single_file_shows_its_own_progress(tmp_path):
    np.savetxt(tmp_path / "points.xyz", MESH[0])
    # Workers import afresh, so the delay is taken away at the start of every interpreter.
    (tmp_path / "sitecustomize.py").write_text("import surffeat._progress as p; p.PATIENCE = 0")
    command = [sys.executable, "-c", "from surffeat.cli import main; main()", "compute", "points.xyz", "-o", "out"]
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": paths}, "capture_output": True, "check": True}

    shown = subprocess.run([*command, "--kinds", "xyz", "--progress"], **options).stderr

    assert b"] working" in shown
    assert b"1/1" in shown
    assert b"Warning" not in shown
