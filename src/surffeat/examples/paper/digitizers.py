"""One labelled mesh, as other scanners and pipelines would have delivered it."""

from functools import cached_property
from typing import NamedTuple

import igl
import numpy as np
import trimesh
from scipy.sparse import eye_array
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree

from surffeat._extras import require
from surffeat._types import Floats
from surffeat.examples.evaluation import with_noise
from surffeat.surface import Surface

DIGITIZATIONS = {
    "original": "original mesh",
    "fine": "fine mesh",
    "noisy": "0.3% noise",
    "very_noisy": "1% noise",
    "mask": "voxel mask",
    "noisy_cloud": "10,000 noisy points",
    "sparse_cloud": "1,024 points",
}
_FINE_VERTICES = 10_000
_VOXELS_ON_THE_DIAGONAL = 150  # a human's mask then has about as many vertices as the fine mesh


class Digitized(NamedTuple):
    surface: Surface
    labels: np.ndarray
    weights: Floats  # each point's share of the area, so that no digitisation gains by where its points are dense


class Digitizer:
    """Makes the `DIGITIZATIONS` of a closed, manifold mesh that has a label for each vertex."""

    def __init__(self, surface: Surface, labels: np.ndarray, seed: int = 0) -> None:
        if surface.faces is None or not surface.used.all():
            raise ValueError("only a mesh whose vertices are all used can be digitised again")
        self.original, self.seed = _with_areas(surface, labels), seed

    def __call__(self, name: str) -> Digitized:
        if name not in DIGITIZATIONS:
            raise ValueError(f"the digitisation must be one of {', '.join(DIGITIZATIONS)}, not {name!r}")
        rng = np.random.default_rng([self.seed, list(DIGITIZATIONS).index(name)])
        match name:
            case "original":
                return self.original
            case "fine":
                return self._fine
            case "noisy":
                return _shaken(self._fine, 0.003, rng)
            case "very_noisy":
                return _shaken(self._fine, 0.01, rng)
            case "mask":
                return self._mask()
            case "noisy_cloud":
                return _shaken(self._cloud(10_000, rng), 0.003, rng)
        return self._cloud(1024, rng)

    @cached_property
    def _fine(self) -> Digitized:
        """The Loop subdivision surface that is nearest to the mesh. Plain Loop subdivision would shrink thin limbs."""
        surface, labels, _ = self.original
        faces = np.array(surface.faces, np.int64)
        smooth = flat = eye_array(surface.n_vertices, format="csr")
        while smooth.shape[0] < _FINE_VERTICES:
            flat = igl.upsample_matrix(faces, smooth.shape[0])[0] @ flat
            step, faces = igl.loop_matrix(faces, smooth.shape[0])
            smooth = step @ smooth
        controls = spsolve((smooth.T @ smooth).tocsc(), smooth.T @ (flat @ surface.vertices))
        classes = np.unique(labels)
        votes = flat @ (labels[:, None] == classes).astype(float)
        return _with_areas(Surface(smooth @ controls, faces), classes[votes.argmax(axis=1)])

    def _mask(self) -> Digitized:
        """Marching cubes on the binary mask, terraces and all."""
        measure = require("skimage.measure", extra="masks", purpose="Digitising a shape as a mask")
        vertices, faces = np.array(self._fine.surface.vertices), np.array(self._fine.surface.faces, np.int64)
        spacing = np.linalg.norm(np.ptp(vertices, axis=0)) / _VOXELS_ON_THE_DIAGONAL
        corner = vertices.min(axis=0) - 1.5 * spacing
        counts = np.ceil(np.ptp(vertices, axis=0) / spacing).astype(int) + 4
        centres = corner + spacing * np.indices(counts).reshape(3, -1).T
        winding = igl.fast_winding_number(vertices, faces, np.ascontiguousarray(centres))
        points, triangles, *_ = measure.marching_cubes(np.abs(winding).reshape(counts) > 0.5, 0.5)
        points = corner + spacing * points.astype(float)
        return _with_areas(Surface(points, triangles), self._labels_at(points))

    def _cloud(self, count: int, rng: np.random.Generator) -> Digitized:
        mesh = trimesh.Trimesh(self._fine.surface.vertices, self._fine.surface.faces, process=False)
        points = np.array(trimesh.sample.sample_surface(mesh, count, seed=int(rng.integers(2**31)))[0])
        return Digitized(Surface(points), self._labels_at(points), np.full(count, 1 / count))

    def _labels_at(self, points: Floats) -> np.ndarray:
        return self._fine.labels[KDTree(self._fine.surface.vertices).query(points)[1]]


def _with_areas(surface: Surface, labels: np.ndarray) -> Digitized:
    return Digitized(surface, labels, surface.vertex_areas / surface.vertex_areas.sum())


def _shaken(clean: Digitized, share: float, rng: np.random.Generator) -> Digitized:
    return clean._replace(surface=with_noise(clean.surface, share, rng))
