"""The time of every kind on a mesh, on the same mesh shuffled or as a triangle soup, and on its vertices as a cloud."""

import importlib.util
from functools import partial

import numpy as np

import surffeat as sf
from benchmarks.measure import best_seconds, shape
from surffeat.kinds import BUILTIN_KINDS


def run(quick):
    kinds = {name: kind() for name, kind in BUILTIN_KINDS.items()}
    kinds |= {"jet": sf.Curvature(method="jet"), "curvature by radius": sf.Curvature(radius=0.05)}
    if not importlib.util.find_spec("open3d"):
        del kinds["fpfh"]
    warm, budget = _forms(*shape(1000)), 0 if quick else 0.3
    for size in (6_000,) if quick else (250, 35_000):
        forms = _forms(*shape(size))
        for name, kind in kinds.items():
            row = {"kind": name, "n_vertices": size}
            for form, mesh in forms.items():
                if (name, form) != ("angle_defect", "cloud"):
                    sf.compute_features(warm[form], kind)
                    row[f"{form}_seconds"] = best_seconds(partial(sf.compute_features, mesh, kind), budget)
            yield row


def _forms(vertices, faces):
    rng = np.random.default_rng(0)
    order = rng.permutation(len(vertices))
    return {
        "mesh": (vertices, faces),
        "shuffled": (vertices[order], rng.permutation(np.argsort(order)[faces])),
        "soup": (vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3)),
        "cloud": vertices,
    }
