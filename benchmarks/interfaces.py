"""Curvature, HKS and SHOT through each way of calling them, and the costs of starting up."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import igl
import numpy as np

import surffeat as sf
from benchmarks.measure import best_seconds, shape

_KINDS = ["curvature", "hks", "shot"]


def run(quick):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for size in (3_000,) if quick else (3_000, 15_000, 135_000):
            mesh, path = shape(size), folder / f"{size}.obj"
            igl.writeOBJ(str(path), *mesh)
            for case, call in _calls(mesh, path, folder).items():
                call()
                yield {"case": case, "n_vertices": size, "seconds": best_seconds(call, 0 if quick else 2)}
        yield {"case": "import surffeat", "seconds": best_seconds(partial(_python, "-c", "import surffeat"), 2)}
        cold = partial(_python, "-c", _program(folder / "3000.obj"), NUMBA_CACHE_DIR=str(folder / "empty"))
        yield {"case": "new process, compiling", "n_vertices": 3000, "seconds": best_seconds(cold, 0)}


def _calls(mesh, path, folder):
    rows, values = np.arange(1024) * (len(mesh[0]) // 1024), sf.compute_features(mesh, "mean_curvature").stack()
    command = ["-m", "surffeat", "compute", path, "--kinds", ",".join(_KINDS), "--out"]
    calls = {
        "arrays": lambda: sf.compute_features(mesh, _KINDS),
        "file": lambda: sf.compute_features(path, _KINDS),
        "at 1,024 rows": lambda: sf.compute_features(mesh, _KINDS, at=rows),
        "from the cache": lambda: sf.compute_features(path, _KINDS, cache=folder / "cache"),
        "compute_batch of 8 files": lambda: [
            item.error for item in sf.compute_batch([path] * 8, _KINDS, progress=False)
        ],
        "loop over 8 files": lambda: [sf.compute_features(path, _KINDS) for _ in range(8)],
        "new process": lambda: _python("-c", _program(path)),
        "command line": lambda: _python(*command, tempfile.mkdtemp(dir=folder)),
        "plot": lambda: sf.plot(mesh, values, path=folder / "picture.png"),
        "hks alone": lambda: sf.compute_features(mesh, "hks"),
    }
    if importlib.util.find_spec("torch"):
        from surffeat import adapters

        calls["diffusionnet_inputs, hks"] = lambda: adapters.diffusionnet_inputs(mesh, "hks")
        calls["pointnet2_inputs, curvature"] = lambda: adapters.pointnet2_inputs(mesh, "curvature")
        calls["deltanet_inputs, shot"] = lambda: adapters.deltanet_inputs(mesh, "shot")
    return calls


def _program(path):
    return f"import surffeat; surffeat.compute_features({str(path)!r}, {_KINDS})"


def _python(*arguments, **environment):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=os.environ | environment)
