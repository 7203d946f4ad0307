"""What a host program can count on. Each test runs a fresh interpreter."""

import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from fresh import run

import surffeat
from surffeat.cache import kind_identity

PACKAGE = Path(surffeat.__file__).parent


def test_importing_loads_nothing_heavy():
    loaded = run("import sys, surffeat; print(*sys.modules)").split()
    assert not {"torch", "open3d", "matplotlib", "trimesh", "igl", "pyvista", "scipy.sparse"} & set(loaded)
    assert not {"nibabel", "nilearn", "pandas", "skimage"} & set(loaded)


@pytest.mark.skipif(sys.platform != "linux", reason="only there is it safe to fork")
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


@pytest.mark.parametrize("kind", ["sf.SHOT(5.0)", "sf.Curvature(rings=400)", "sf.HKS(n_eigen=1000)"])
def test_ctrl_c_stops_a_call_that_would_take_minutes(kind):
    # Python raises KeyboardInterrupt after any kernel, however long, so what counts is the work done meanwhile.
    code = f"""
        import os, signal, threading, time
        import surffeat as sf

        def wait_for_work(seconds):
            end = time.process_time() + seconds
            while time.process_time() < end:
                time.sleep(0.01)

        def press_ctrl_c():
            wait_for_work(1.5)
            signal.raise_signal(signal.SIGINT)
            wait_for_work(5)
            print("still running", flush=True)
            os._exit(0)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        sf.compute_features(sf.shapes.torus(40, 20), dict(compiled={kind}, by_lanczos=sf.HKS()))
        mesh = sf.shapes.torus(600, 300)
        threading.Thread(target=press_ctrl_c, daemon=True).start()
        try:
            sf.compute_features(mesh, {kind}, workers=2)
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run(code).strip() == "stopped"


def test_the_package_runs_and_caches_from_a_zip_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "library.zip", "w") as archive:
        for path in PACKAGE.rglob("*.py"):
            archive.write(path, path.relative_to(PACKAGE.parent))
    code = """
        import surffeat as sf
        from surffeat.cache import kind_identity
        features = sf.compute_features([[1, 2, 3]], "xyz", cache="cache")
        print(sf.__file__, features.stack().sum(), kind_identity(sf.XYZ()))
    """
    source, total, identity = run(code, tmp_path, PYTHONPATH="library.zip", XDG_CACHE_HOME=str(tmp_path)).split()
    assert ("library.zip" in source, total, identity) == (True, "6.0", kind_identity(surffeat.XYZ()))
