"""What a host program can count on. Each test runs a fresh interpreter."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import surffeat

PACKAGE = Path(surffeat.__file__).parent


def run(code, folder=None, **environment):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(
        command, env=os.environ | environment, cwd=folder, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_loads_nothing_heavy():
    loaded = run("import sys, surffeat; print(*sys.modules)").split()
    assert not {"torch", "open3d", "matplotlib", "trimesh", "igl", "pyvista", "scipy.sparse"} & set(loaded)


@pytest.mark.parametrize("layer", ["omp", "workqueue"])
def test_threads_and_forked_loaders_give_the_parents_bits(layer):
    pytest.importorskip("torch")
    code = """
        import hashlib
        from concurrent.futures import ThreadPoolExecutor
        import surffeat as sf
        from torch.utils.data import DataLoader

        kinds = ["curvature", "hks", "shot"]
        try:
            import open3d
            kinds.append("fpfh")
        except ImportError:
            pass
        vertices, faces = sf.shapes.blob(11_000)
        inputs = [(vertices, faces), sf.shapes.blob(300), vertices[::5]]

        def digest(_):
            return hashlib.sha256(b"".join(sf.compute_features(x, kinds).stack().tobytes() for x in inputs)).hexdigest()

        print(digest(0), *ThreadPoolExecutor(3).map(digest, range(3)))
        print(*DataLoader(range(2), collate_fn=digest, num_workers=2, multiprocessing_context="fork", timeout=200))
    """
    digests = run(code, NUMBA_THREADING_LAYER=layer).split()
    assert digests == digests[:1] * 6


def test_a_read_only_install_works(tmp_path):
    # Files in place of the folders stop even root from writing.
    shutil.copytree(PACKAGE, tmp_path / "surffeat", ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(tmp_path.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    blocked = str(tmp_path / "surffeat" / "__pycache__" / "home")
    code = "import surffeat as sf; print(sf.__file__, sf.compute_features([[1, 2, 3]], 'xyz').stack().sum())"
    output = run(code, tmp_path, HOME=blocked, XDG_CACHE_HOME=blocked, NUMBA_CACHE_DIR=blocked)
    assert output.split() == [str(tmp_path / "surffeat" / "__init__.py"), "6.0"]


def test_a_change_to_a_helper_in_another_file_recompiles_the_kernel(tmp_path):
    package = tmp_path / "demo"
    package.mkdir()
    (package / "outer.py").write_text(
        "from surffeat._kernels.jit import kernel\n"
        "from demo.inner import value\n@kernel\ndef answer():\n    return value()\n"
    )
    for value in ("1", "22"):
        (package / "inner.py").write_text(
            f"from surffeat._kernels.jit import step\n@step\ndef value():\n    return {value}\n"
        )
        assert run("from demo.outer import answer; print(answer())", tmp_path).strip() == value


@pytest.mark.parametrize("kind", ["sf.SHOT(5.0)", "sf.Curvature(rings=400)", "sf.HKS(n_eigen=1000)"])
def test_ctrl_c_stops_a_call_that_would_take_minutes(kind):
    code = f"""
        import os, signal, threading
        import surffeat as sf
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sf.compute_features(sf.shapes.blob(900), ["curvature", "hks", "shot"])
        mesh = sf.shapes.torus(600, 300)
        threading.Timer(1, os.kill, [os.getpid(), {signal.SIGINT}]).start()
        try:
            sf.compute_features(mesh, {kind})
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run(code).strip() == "stopped"
