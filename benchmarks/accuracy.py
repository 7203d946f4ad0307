"""Curvature's error beside libigl's, and how closely HKS and SHOT agree with ARPACK and PCL."""

import igl
import numpy as np

import surffeat as sf
from benchmarks import peers
from benchmarks.measure import real_meshes, shape
from tests import known


def run(quick):
    surfaces = {
        "sphere, 162": (sf.shapes.icosphere(2), np.ones((162, 2))),
        "torus, 48x24": known.torus_with_curvatures(48, 24),
        "torus, 128x64": known.torus_with_curvatures(128, 64),
        "ellipsoid, 10242": known.ellipsoid_with_curvatures(5),
        "sine, 100x100": known.sine_surface_with_curvatures(100),
    }
    for name, (mesh, truth) in surfaces.items():
        for method in (None, "quadric", "jet", "libigl"):
            error = known.relative_rms(known.feature(mesh, sf.Curvature(method=method)), truth)
            yield _row(f"curvature, {method or 'default'}: relative RMS error", name, error)
    names = () if quick else ("cow.obj", "spot.obj", "homer.obj", "fandisk.obj", "stanford-bunny.obj")
    for name, (vertices, faces) in [("blob, 6000", shape(6000)), *real_meshes(names)]:
        ratios = known.feature((vertices, faces), sf.HKS(peers.HKS_TIMES)) / peers.arpack_hks(vertices, faces)
        yield _row("hks: largest relative difference from ARPACK", name, abs(ratios - 1).max())
        if peers.pcl_available():
            vertices, normals = vertices.astype(np.float32), igl.per_vertex_normals(vertices, faces)
            ours = known.feature(sf.Surface(vertices, faces, normals=normals), sf.SHOT(0.1))
            pcl, turned = (
                np.nan_to_num(peers.pcl_shot(vertices @ turn, normals @ turn, 0.1)[0])
                for turn in (np.eye(3), known.rotation(0))
            )
            for label, others in (("surffeat", ours), ("PCL after a rotation", turned)):
                yield _row(
                    f"shot, {label}: % of rows off PCL's", name, 100 - 100 * known.share_of_equal_rows(others, pcl)
                )


def _row(measure, mesh, value):
    return {"measure": measure, "mesh": mesh, "value": float(value)}
