"""Surfaces from masks: errors in percent against the exact shape, and the seconds that from_mask takes."""

from functools import partial

import numpy as np

import surffeat as sf
from benchmarks.measure import best_seconds
from tests.digitised import HALF_WIDTH, Organ, mask, sampled_volume

CENTRE = np.array([0.031, -0.047, 0.013])  # off the grid


def run(quick):
    for name, spacing in {"1 x 1 x 1": 1 / 30, "1 x 1 x 2": np.array([1, 1, 2]) / 30}.items():
        yield _ball(f"ball of radius 30, voxels {name}", spacing)
    organ = Organ(0)
    for spacing in (0.04,) if quick else (0.04, 0.02, 0.01, (0.012, 0.012, 0.048)):
        yield _curvature(f"organ, voxels {spacing}", organ.level, spacing, organ.curvatures)
    yield _curvature(
        "membrane 3 voxels thick",
        lambda points: abs(_radii(points) - 0.8) - 0.04,
        0.025,
        lambda points: np.where(_radii(points) > 0.8, 1 / 0.84, -1 / 0.76)[:, None] * np.ones(2),
    )


def _radii(points):
    return np.linalg.norm(points - CENTRE, axis=-1)


def _timed(case, level, spacing):
    make = partial(sf.from_mask, sampled_volume(level, spacing) < 0, spacing)
    surface = make()
    return surface, {"case": case, "n_vertices": surface.n_vertices, "seconds": best_seconds(make)}


def _ball(case, spacing):
    surface, row = _timed(case, lambda points: _radii(points) - 1, spacing)
    found = sf.describe(surface, n_eigen=0).iloc[0]
    exact = dict.fromkeys(["area", "willmore", "total_gaussian_curvature"], 4 * np.pi) | {"volume": 4 * np.pi / 3}
    return row | {name: 100 * (found[name] / value - 1) for name, value in exact.items()}


def _curvature(case, level, spacing, exact):
    surface, row = _timed(case, level, spacing)
    meshes = {"curvature": (surface.vertices - HALF_WIDTH, surface.faces), "marching_cubes": mask(level, spacing)}
    for name, mesh in meshes.items():
        found, wanted = sf.compute_features(mesh, "curvature")["curvature"], exact(mesh[0])
        row[name] = 100 * np.linalg.norm(found - wanted) / np.linalg.norm(wanted)
    return row
