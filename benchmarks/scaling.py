"""How time grows on large meshes, and what `at=` and thinning save SHOT."""

from functools import partial

import numpy as np

import surffeat as sf
from benchmarks.measure import best_seconds, in_new_process, seconds_and_peak, shape


def run(quick):
    shrink = 10 if quick else 1
    cases = {
        "curvature": (sf.Curvature(), 200_000, 2_000_000),
        "hks": (sf.HKS(), 50_000, 500_000),
        "shot, max_neighbors=200": (sf.SHOT(0.1, 200), 200_000, 2_000_000),
    }
    for case, (kind, *sizes) in cases.items():
        for size in sizes:
            mesh = shape(size // shrink)
            yield _row(case, mesh, *in_new_process(_measure, mesh, kind, 3 / shrink))
    yield from _shortcuts_of_shot(shape(500_000 // shrink))


def _row(case, mesh, seconds, peak=None, **others):
    n = len(mesh[0])
    row = {"case": case, "n_vertices": n, "seconds": seconds, "microseconds_per_vertex": 1e6 * seconds / n}
    return row | {"peak_bytes_per_vertex": peak and peak / n} | others


def _measure(mesh, kind, budget):
    sf.compute_features(shape(1000), kind.name)
    return seconds_and_peak(partial(sf.compute_features, mesh, kind), budget)


def _shortcuts_of_shot(mesh):
    rows, surface = np.random.default_rng(0).choice(len(mesh[0]), 1024, replace=False), sf.Surface(*mesh)
    exact = sf.compute_features(surface, sf.SHOT(0.1), at=rows)["shot"]
    whole = best_seconds(partial(sf.compute_features, mesh, sf.SHOT(0.1)))
    yield _row("shot", mesh, whole)
    for case, source in (("shot at 1,024 rows", mesh), ("shot at 1,024 rows of a Surface used before", surface)):
        seconds = best_seconds(partial(sf.compute_features, source, sf.SHOT(0.1), at=rows))
        yield _row(case, mesh, seconds, speedup=whole / seconds)
    for limit in (1000, 500, 200):
        kind = sf.SHOT(0.1, limit)
        cosines = (sf.compute_features(surface, kind, at=rows)["shot"] * exact).sum(axis=1)
        seconds = best_seconds(partial(sf.compute_features, mesh, kind))
        effect = {"median_cosine": float(np.median(cosines)), "share_above_0.9": float(np.mean(cosines > 0.9))}
        yield _row(f"shot, max_neighbors={limit}", mesh, seconds, speedup=whole / seconds, **effect)
