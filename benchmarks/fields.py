"""Geodesic distances beside potpourri3d's heat method: errors of the largest distance, and times with set-up."""

import time

import igl
import numpy as np
import potpourri3d

from benchmarks.measure import best_seconds, real_meshes, shape
from surffeat import Surface, geodesic, shapes, smooth, transfer

_SOURCE = 5
_N_TARGETS = 300  # libigl traces a path back from each, which takes minutes for all the vertices
_TARGET_SPEEDUP, _TARGET_FROM = 3, 30_000  # for meshes of that many vertices


def run(quick):
    """One row per surface. `again` is a second call on a `Surface`; `smooth` and `transfer` are timed beside it."""
    return [_row(name, *mesh, exact) for name, mesh, exact in _cases(quick)]


def _cases(quick):
    plane, sphere = shapes.sheet(40 if quick else 187), shapes.icosphere(4 if quick else 6)
    yield "plane", plane, np.linalg.norm(plane[0] - plane[0][_SOURCE], axis=1)
    yield "sphere", sphere, _arcs(sphere[0])
    points = np.random.default_rng(0).normal(size=(2500 if quick else 35_000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    yield "sphere, as a cloud", (points, None), _arcs(points)
    real = real_meshes(["fandisk.obj"] if quick else ["fandisk.obj", "homer.obj", "stanford-bunny.obj"])
    for name, (vertices, faces) in [("blob", shape(2500 if quick else 35_000)), *real]:
        targets = np.random.default_rng(0).choice(len(vertices), _N_TARGETS, replace=False)
        exact = np.full(len(vertices), np.nan)
        exact[targets] = igl.exact_geodesic(vertices, faces, VS=np.array([_SOURCE]), VT=targets)
        yield name, (vertices, faces), exact


def _arcs(points):
    return np.arccos((points @ points[_SOURCE]).clip(-1, 1))


def _row(name, vertices, faces, exact):
    def ours():
        return geodesic(Surface(vertices, faces), _SOURCE)

    def heat():
        if faces is None:
            return potpourri3d.PointCloudHeatSolver(vertices).compute_distance(_SOURCE)
        return potpourri3d.compute_distance(vertices, faces, _SOURCE)

    distances, start = ours(), time.perf_counter()
    heat_distances = heat()
    heat_seconds = best_seconds(heat, 2, first=time.perf_counter() - start)
    error, heat_error = (float(np.nanmean(abs(d - exact)) / np.nanmax(exact)) for d in (distances, heat_distances))
    seconds, kept = best_seconds(ours), Surface(vertices, faces)
    smooth(kept, distances, 0.05)  # compiles, and leaves the factor with the surface
    needs_speed = faces is not None and len(vertices) >= _TARGET_FROM
    return {
        "surface": name,
        "n_vertices": len(vertices),
        "error": error,
        "heat_error": heat_error,
        "seconds": seconds,
        "heat_seconds": heat_seconds,
        "speedup": heat_seconds / seconds,
        "meets_target": error <= heat_error and (not needs_speed or heat_seconds >= _TARGET_SPEEDUP * seconds),
        "again_seconds": best_seconds(lambda: geodesic(kept, _SOURCE), 0.3),
        "smooth_seconds": best_seconds(lambda: smooth(Surface(vertices, faces), distances, 0.05), 0.3),
        "smooth_again_seconds": best_seconds(lambda: smooth(kept, distances, 0.05), 0.3),
        "transfer_seconds": best_seconds(lambda: transfer(Surface(vertices, faces), distances, vertices), 0.3),
    }
