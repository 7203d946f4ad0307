"""Relative RMS error of k1 and k2 in percent: our default, and each peer at its best setting for that input."""

from concurrent.futures.process import BrokenProcessPool
from functools import partial

import numpy as np

import surffeat as sf
from benchmarks import peers
from benchmarks.measure import in_new_process
from tests.digitised import HALF_WIDTH, Organ, mask, revolved, sampled_volume
from tests.known import relative_rms

SERIES = {  # what varies in each, and its values
    "mask": ("voxel", (0.08, 0.04, 0.02, 0.01)),
    "clean mesh": ("edge", (0.08, 0.04, 0.02)),
    "CAD mesh": ("facets around", (24, 96, 384)),
    "noisy mesh": ("noise in edges", (0.03, 0.1, 0.3)),
    "cloud with 0.125% noise": ("points", (3000, 10_000, 30_000)),
    "cloud of 30,000 points": ("noise in % of the diagonal", (0.03, 0.125, 0.6)),
}
_RINGS, _VOXELS, _SCALES = (2, 3, 4, 6, 8, 11, 15, 20), (2, 3, 4, 5.5, 7.5, 10, 13, 17, 22), (2, 3, 4.5, 7, 10, 15, 22)
_ORGAN = Organ(1)  # not one of the shapes that the default was tuned on


def run(quick):
    for series, (varied, values) in SERIES.items():
        for value in values[:1] if quick else values:
            vertices, faces, truth = _digitised(series, value)
            ours = sf.compute_features(vertices if faces is None else (vertices, faces), "curvature")
            row = {"series": series, "varied": varied, "value": value, "n_vertices": len(vertices)}
            row |= {"surffeat": 100 * relative_rms(ours["curvature"], truth)}
            row |= _best("APSS", _SCALES, partial(_apss_error, vertices, faces, truth))
            if faces is not None:
                row |= _best("libigl", _RINGS, partial(_libigl_error, vertices, faces, truth))
            if series == "mask":
                row |= _best("DGtal", _VOXELS, partial(_dgtal_error, value))
            yield row


def _digitised(series, value):
    """Vertices, faces or None, and the exact curvatures."""
    if series == "CAD mesh":  # a spheroid of 12 rims, whose triangles get thinner
        latitudes = np.linspace(-np.pi / 2, np.pi / 2, 12)
        speeds = np.hypot(np.sin(latitudes), 2 * np.cos(latitudes)).repeat(value)
        surface = sf.Surface(*revolved(np.column_stack([np.cos(latitudes).round(12), 2 * np.sin(latitudes)]), value))
        truth = np.empty((surface.repaired.n_vertices, 2))  # the peers need the poles welded
        truth[surface.repaired_index] = np.column_stack([2 / speeds, 2 / speeds**3])
        return surface.repaired.vertices, surface.repaired.faces.astype(int), truth
    vertices, faces = {
        "mask": lambda: mask(_ORGAN.level, value),
        "clean mesh": lambda: _ORGAN.mesh(value),
        "noisy mesh": lambda: _ORGAN.mesh(0.02, value),
        "cloud with 0.125% noise": lambda: (_ORGAN.cloud(value, 0.00125), None),
        "cloud of 30,000 points": lambda: (_ORGAN.cloud(30_000, value / 100), None),
    }[series]()
    return vertices, faces, _ORGAN.curvatures(vertices)


def _best(peer, settings, error_at):
    """Widen the peer's support until its error rises."""
    least, best = np.inf, None
    for setting in settings:
        if (error := error_at(setting)) > least:
            break
        if error < least:
            least, best = error, setting
    return {peer: 100 * least, f"{peer}_setting": best}


def _error(curvatures, truth):
    return relative_rms(np.sort(np.nan_to_num(curvatures))[:, ::-1], truth)


def _libigl_error(vertices, faces, truth, rings):
    return _error(peers.libigl_curvature(vertices, faces, rings), truth)


def _apss_error(vertices, faces, truth, scale):
    normals = sf.compute_features(vertices if faces is None else (vertices, faces), "normals")["normals"]
    try:  # MeshLab aborts its process at some scales
        curvatures = in_new_process(peers.apss_curvature, vertices, faces, normals, scale)
    except BrokenProcessPool:
        return np.nan
    return _error(curvatures, truth)


def _dgtal_error(voxel, radius):
    centres, curvatures, _ = peers.dgtal_curvature(sampled_volume(_ORGAN.level, voxel) < 0, radius)
    return _error(curvatures / voxel, _ORGAN.curvatures(centres * voxel - HALF_WIDTH))
