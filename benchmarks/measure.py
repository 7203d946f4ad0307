"""Timing and peak memory, and the shapes to measure on."""

import multiprocessing
import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np

from surffeat import load, shapes


def best_seconds(call, budget=1.0, first=None):
    """The shortest of as many calls as fit in `budget` seconds, 25 at most. `first` is one already timed."""
    times = [] if first is None else [first]
    while not times or (sum(times) < budget and len(times) < 25):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def new_process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def in_new_process(function, *arguments):
    with new_process() as pool:
        return pool.submit(function, *arguments).result()


def seconds_and_peak(call, budget):
    """The best time, and the most that resident memory rose in the first call. It needs Linux, and a new process."""
    Path("/proc/self/clear_refs").write_text("5")
    before, first = _status_bytes("VmRSS"), best_seconds(call, 0)
    peak = _status_bytes("VmHWM") - before
    return best_seconds(call, budget, first), peak


def _status_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def at_unit_radius(vertices, faces):
    """The used vertices, centred and scaled: the peers need that."""
    used, faces = np.unique(faces, return_inverse=True)
    vertices = vertices[used] - vertices[used].mean(axis=0)
    return vertices / np.linalg.norm(vertices, axis=1).max(), faces.reshape(-1, 3)


@cache
def shape(n_vertices):
    """A blob of radius 1 with about that many vertices."""
    if n_vertices > 150_000:
        return shapes.subdivide(*shape(n_vertices // 4))
    return at_unit_radius(*shapes.blob(n_vertices, seed=n_vertices))


def real_meshes(names):
    """(name, mesh) pairs from the folder meshes/ of SURFFEAT_DATA, or none without it."""
    folder = os.environ.get("SURFFEAT_DATA")
    surfaces = {Path(name).stem: load(Path(folder, "meshes", name)) for name in names} if folder else {}
    return [(name, at_unit_radius(surface.vertices, surface.faces.astype(int))) for name, surface in surfaces.items()]
