"""Shapes that are hard for their size, against an even mesh with as many vertices: many small parts, and a fan."""

from functools import partial

import numpy as np

import surffeat as sf
from benchmarks.measure import best_seconds, in_new_process, seconds_and_peak, shape


def run(quick):
    yield from many_parts(quick)
    yield from fans(quick)


def many_parts(quick):
    """The target is at most 5 times the even mesh, within the memory estimate."""
    cases = [(400, 12), (400, 42), (400, 162), (400, 642), (5000, 12), (5000, 42), (5000, 162)]
    for n_parts, size in cases[:3] if quick else cases:
        yield _row(f"hks, {n_parts} parts of {size} vertices", similar_parts(n_parts, size), sf.HKS())


def fans(quick):
    """The target is at most 15 times the even mesh."""
    for name, kind in {"curvature": sf.Curvature(), "rings=5": sf.Curvature(rings=5)}.items():
        for n_rim in (1000, 10_000) if quick else (1000, 10_000, 100_000):
            yield _row(f"{name}, a fan", cone(n_rim), kind)


def similar_parts(n_parts, size):
    """Copies of a blob on a grid, each stretched by a few percent."""
    vertices, faces = sf.shapes.blob(size)
    stretches = np.random.default_rng(0).uniform(0.95, 1.05, (n_parts, 1, 3))
    places = 4 * np.column_stack(np.unravel_index(np.arange(n_parts), (20, 20, 20)))[:, None]
    all_faces = faces + size * np.arange(n_parts)[:, None, None]
    return (vertices * stretches + places).reshape(-1, 3), all_faces.reshape(-1, 3)


def cone(n_rim):
    """An open cone whose faces all meet at the apex."""
    rim = np.arange(n_rim)
    angles = 2 * np.pi * rim / n_rim
    vertices = np.vstack([np.column_stack([np.cos(angles), np.sin(angles), np.zeros(n_rim)]), [0, 0, 1]])
    return vertices, np.column_stack([rim, (rim + 1) % n_rim, np.full(n_rim, n_rim)])


def _row(case, mesh, kind):
    n = len(mesh[0])
    seconds, peak, even_seconds = in_new_process(_measure, mesh, shape(n), kind)
    return {
        "case": case,
        "n_vertices": n,
        "seconds": seconds,
        "microseconds_per_vertex": 1e6 * seconds / n,
        "times_an_even_mesh": seconds / even_seconds,
        "peak_over_estimate": peak / kind.working_memory(sf.Surface(*mesh)),
    }


def _measure(mesh, even_mesh, kind):
    for small in (shape(1000), similar_parts(20, 42)):  # so that no compiling is measured
        sf.compute_features(small, kind)
    seconds, peak = seconds_and_peak(partial(sf.compute_features, mesh, kind), 2)
    return seconds, peak, best_seconds(partial(sf.compute_features, even_mesh, kind), 2)
