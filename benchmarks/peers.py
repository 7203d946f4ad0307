"""The tools that surffeat is measured against, each called as its users call it."""

import hashlib
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

HKS_TIMES = np.geomspace(0.01, 1, 16)


def libigl_curvature(vertices, faces):
    """(n, 2) principal curvatures over 5 rings."""
    import igl

    return np.column_stack(igl.principal_curvature(vertices, faces, 5)[2:4])


def arpack_hks(vertices, faces=None, times=HKS_TIMES, n_eigen=128):
    """HKS from robust-laplacian and ARPACK's shift-invert mode."""
    import robust_laplacian
    from scipy.sparse.linalg import eigsh

    if faces is None:
        stiffness, mass = robust_laplacian.point_cloud_laplacian(vertices)
    else:
        stiffness, mass = robust_laplacian.mesh_laplacian(vertices, faces)
    values, vectors = eigsh(stiffness, n_eigen, mass, sigma=-1e-2 / mass.sum())
    return vectors**2 @ np.exp(-np.outer(values, times))


def pcl_available():
    """Whether PCL and a C++ compiler are installed, as by `apt-get install libpcl-dev g++`."""
    return _pcl_driver() is not None


def pcl_shot(vertices, normals, radius):
    """PCL's (n, 352) descriptors, NaN where it has none; its seconds, without reading or writing; its peak bytes."""
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "points"), Path(folder, "descriptors")
        np.hstack([vertices, normals]).astype(np.float32).tofile(source)
        run = subprocess.run([_pcl_driver(), source, str(float(radius)), result], check=True, capture_output=True)
        seconds, kilobytes = run.stdout.split()
        return np.fromfile(result, np.float32).reshape(-1, 352), float(seconds), 1024 * int(kilobytes)


@cache
def _pcl_driver():
    source = Path(__file__).with_name("pcl_shot.cpp")
    headers = sorted(Path("/usr/include").glob("pcl-*"))
    if not headers or not shutil.which("g++"):
        return None
    program = source.parents[1] / "build" / f"pcl_shot_{hashlib.sha256(source.read_bytes()).hexdigest()[:8]}"
    if not program.exists():
        program.parent.mkdir(exist_ok=True)
        libraries = [f"-lpcl_{name}" for name in ("features", "search", "kdtree", "common")]
        options = ["-O3", "-std=c++17", "-fopenmp", f"-I{headers[-1]}", "-I/usr/include/eigen3"]
        subprocess.run(["g++", *options, source, "-o", program, *libraries], check=True)
    return program
