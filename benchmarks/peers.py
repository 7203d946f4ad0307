"""The tools that surffeat is measured against, each called as its users call it."""

import hashlib
import os
import shutil
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np

HKS_TIMES = np.geomspace(0.01, 1, 16)


def libigl_curvature(vertices, faces, rings=5):
    """(n, 2) principal curvatures."""
    import igl

    return np.column_stack(igl.principal_curvature(vertices, faces, rings)[2:4])


def apss_curvature(vertices, faces, normals, scale):
    """(n, 2) principal curvatures from MeshLab's algebraic spheres, within `scale` times the points' spacing."""
    import pymeshlab

    meshes, columns = pymeshlab.MeshSet(), []
    parts = {} if faces is None else {"face_matrix": faces}
    meshes.add_mesh(pymeshlab.Mesh(vertices, v_normals_matrix=normals.astype(float), **parts))
    if faces is None:
        meshes.compute_custom_radius_scalar_attribute_per_vertex()
    for which in ("K1", "K2"):
        meshes.compute_curvature_and_color_apss_per_vertex(filterscale=scale, curvaturetype=which)
        columns.append(meshes.current_mesh().vertex_scalar_array())
    return np.column_stack(columns)


def dgtal_curvature(mask, radius):
    """The centres of a mask's outer voxel faces, their integral invariants' curvatures, and the seconds for those."""
    from dgtal import SH3, kernel

    options = SH3.defaultParameters()
    for name, value in {"verbose": 0, "r-radius": float(radius), "ii-thread-number": os.cpu_count()}.items():
        options.set(name, value)
    domain = kernel.DomainZ3i(kernel.Point3D(0, 0, 0), kernel.Point3D(*(size - 1 for size in mask.shape)))
    image = SH3.makeBinaryImage(mask.ravel("F").astype(float).tolist(), domain)
    space = SH3.getKSpace(image, options)
    surfels = SH3.getSurfelRange(SH3.makeLightDigitalSurface(image, space, options), options)
    start = time.perf_counter()
    found = SH3.getIIPrincipalCurvaturesAndDirections(image, surfels, options)
    seconds = time.perf_counter() - start
    centres = (np.array([list(space.sKCoords(surfel)) for surfel in surfels]) - 1) / 2
    return centres, np.array([row[:2] for row in found]), seconds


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
