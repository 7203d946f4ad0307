"""Surfaces with exact curvatures, digitised as masks, scans and CAD meshes are. The benchmarks use them too."""

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation
from skimage.measure import marching_cubes

HALF_WIDTH = 1.3  # of the box that is sampled


class Organ:
    """A level set of nine Gaussians, with lobes, necks and saddles. Its radii of curvature are about 0.4."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        steps = rng.normal(size=(9, 3))
        centres = np.cumsum(steps / np.linalg.norm(steps, axis=1, keepdims=True), axis=0)
        centres -= centres.mean(axis=0)
        centres *= 0.75 / np.linalg.norm(centres, axis=1).max()
        self.lumps = list(zip(centres, rng.uniform(0.14, 0.27, 9), strict=True))

    def level(self, points):
        """Negative inside."""
        return 0.5 - sum(np.exp(-((points - c) ** 2).sum(axis=-1) / (2 * w * w)) for c, w in self.lumps)

    def _derivatives(self, points):
        gradient = hessian = 0
        for centre, width in self.lumps:
            offsets = (points - centre) / width**2
            heights = np.exp(-((points - centre) * offsets).sum(axis=1) / 2)[:, None]
            gradient += heights * offsets
            hessian += heights[:, None] * (np.eye(3) / width**2 - offsets[:, :, None] * offsets[:, None])
        return gradient, hessian

    def project(self, points):
        for _ in range(12):
            gradient = self._derivatives(points)[0]
            step = (self.level(points) / (gradient**2).sum(axis=1))[:, None] * gradient
            points = points - step * np.minimum(1, 0.05 / (np.linalg.norm(step, axis=1, keepdims=True) + 1e-30))
        return points

    def curvatures(self, points):
        """k1 and k2 at the surface points nearest to these."""
        gradient, hessian = self._derivatives(self.project(points))
        size = np.linalg.norm(gradient, axis=1)[:, None, None]
        flatten = np.eye(3) - gradient[:, :, None] * gradient[:, None] / size**2
        shape = flatten @ hessian @ flatten / size
        mean = np.trace(shape, axis1=1, axis2=2) / 2
        spread = np.sqrt(np.maximum((shape**2).sum(axis=(1, 2)) / 2 - mean**2, 0))
        return np.column_stack([mean + spread, mean - spread])

    def mesh(self, edge, noise=0.0, seed=0):
        """Irregular triangles with exact vertices, then moved by `noise` edges."""
        vertices, faces = _marched(-sampled_volume(self.level, edge), edge)
        return self.project(vertices) + np.random.default_rng(seed).normal(0, noise * edge, vertices.shape), faces

    def cloud(self, n_points, noise=0.0, seed=0):
        """Random points, moved by this share of the bounding box's diagonal."""
        mesh = trimesh.Trimesh(*self.mesh(0.04), process=False)
        points = self.project(np.array(trimesh.sample.sample_surface(mesh, n_points, seed=seed)[0]))
        return points + np.random.default_rng(seed).normal(0, noise * np.linalg.norm(mesh.extents), points.shape)


def sampled_volume(level, spacing):
    axes = (np.arange(-HALF_WIDTH, HALF_WIDTH, step) for step in np.broadcast_to(spacing, 3))
    return level(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1))


def mask(level, spacing):
    """Marching cubes on the voxels where `level` is negative, terraces and all."""
    return _marched((sampled_volume(level, spacing) < 0) - 0.5, spacing)


def _marched(volume, spacing):
    vertices, faces, *_ = marching_cubes(volume, 0, spacing=tuple(np.broadcast_to(spacing, 3)))
    return vertices.astype(float) - HALF_WIDTH, faces[:, ::-1].copy()


def revolved(profile, n_around):
    """The (radius, height) points turned about the z axis, rim after rim."""
    angles, (radii, heights) = np.linspace(0, 2 * np.pi, n_around, endpoint=False), np.array(profile, float).T
    rims = np.outer(radii, np.cos(angles)), np.outer(radii, np.sin(angles)), np.outer(heights, np.ones(n_around))
    index = np.arange(len(radii) * n_around).reshape(-1, n_around)
    return np.stack(rims, axis=-1).reshape(-1, 3), _triangles(np.column_stack([index, index[:, 0]]))


def tube(n_around, n_rims, aspect):
    """Of radius 1, with triangles `aspect` times as long as wide."""
    return revolved([(1, rim * aspect * 2 * np.pi / n_around) for rim in range(n_rims)], n_around)


def shaft(n_around, n_steps):
    """A capped cylinder of radius 1 and length 10, with fillets of radius 0.1 in `n_steps` facets."""
    angles = np.linspace(0, np.pi / 2, n_steps + 1)
    end = list(zip(0.9 + 0.1 * np.sin(angles), 0.1 - 0.1 * np.cos(angles), strict=True))
    return revolved([(0, 0), *end, *((radius, 10 - height) for radius, height in end[::-1]), (0, 10)], n_around)


def grid(x, y, z):
    return np.stack([x, y, z], axis=-1).reshape(-1, 3), _triangles(np.arange(x.size).reshape(x.shape))


def _triangles(index):
    a, b, c, d = (corner.ravel() for corner in (index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]))
    return np.vstack([np.column_stack([a, b, c]), np.column_stack([a, c, d])])


def turned(mesh, seed):
    return mesh[0] @ Rotation.random(rng=seed).as_matrix(), mesh[1]
