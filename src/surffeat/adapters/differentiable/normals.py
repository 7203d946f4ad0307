"""How the core's normals turn as the points move."""

import numpy as np
import torch
from torch import Tensor

from surffeat._types import Bools, Floats, Ints
from surffeat.adapters.differentiable.algebra import beside, cross, dot, over_lists, root, summed, unit, valued
from surffeat.geometry.ellipsoids import Ellipsoids, ellipsoids_within
from surffeat.geometry.planes import sheet_planes
from surffeat.geometry.sheet import sheet_of
from surffeat.geometry.vicinity import DOZEN, vicinity
from surffeat.neighborhoods.nearest import nearest, within
from surffeat.surface.adjacency import Neighbors
from surffeat.surface.clean import Clean

_LEAST_GAP = 1e-6  # between the two least variances, as a share of the largest: below it a plane is arbitrary
_FIRST_WIDENING = 1.35  # in reaches: halfway from the dozen to the first wider plane


def mesh_normals_and_areas(points: Tensor, faces: Ints) -> tuple[Tensor, Tensor]:
    """As `geometry.faces.normals_and_areas`."""
    corners = beside(points, faces)
    a, b, c = points[corners].unbind(1)
    normals = cross(b - a, c - a)
    of_faces = torch.column_stack([normals, root(dot(normals, normals)) / 6])
    sums = summed(of_faces.repeat_interleave(3, 0), corners.ravel(), len(points))
    return unit(sums[:, :3]), sums[:, 3]


def cloud_normals(points: Tensor, clean: Clean, normals: Floats) -> Tensor:
    """The core's `normals`, each turning with a plane: that of the point's dozen nearest, if it is that plane's.

    On noisy data it is a blend of wider planes, and turns with the one of their mean radius, which is approximate.
    """
    sheet, result = sheet_of(clean), beside(points, normals)
    cloud, own = sheet.cloud, normals[sheet.vertices]
    has_normal = own.any(axis=1)
    if not has_normal.any():
        return result
    points, dozens, radii = (
        points[beside(points, sheet.vertices)],
        vicinity(cloud).ellipsoids,
        sheet_planes(cloud).radii,
    )
    is_plain = radii < _FIRST_WIDENING * vicinity(cloud).reaches
    classes = np.where(is_plain, -np.inf, np.ceil(4 * np.log2(radii)))  # one search serves radii that are alike
    for class_ in np.unique(classes[has_normal]):
        centres = np.flatnonzero((classes == class_) & has_normal)
        if class_ == -np.inf:
            planes = Ellipsoids._make(field[centres] for field in dozens)
            scatters = _scatters(points, centres, nearest(cloud, centres, DOZEN)[0], np.full(len(centres), np.inf))
        else:
            planes = ellipsoids_within(cloud, cloud.points[centres], radii[centres], taper=1.0)
            scatters = _scatters(points, centres, within(cloud, centres, float(radii[centres].max())), radii[centres])
        most, middle, least = planes.variances.T
        is_sound = middle - least > _LEAST_GAP * most
        vertices = sheet.vertices[centres[is_sound]]
        now, then = scatters[beside(points, np.flatnonzero(is_sound))].chunk(2, 2)
        turned = _carried(beside(points, normals[vertices]), beside(points, planes.normals[is_sound]), now, then)
        result = result.index_put((beside(points, vertices),), valued(turned, normals[vertices]))
    return result


def _carried(normals: Tensor, planes: Tensor, now: Tensor, then: Tensor) -> Tensor:
    """A normal's part along its plane's turns with that, and its lean moves with the points' best linear map."""
    cosines, fixed = dot(normals, planes)[:, None], then.detach()
    filled = fixed + planes[:, None] * planes[..., None] * _traces(fixed)  # invertible on an exact plane too
    leans = then @ torch.linalg.solve_ex(filled, (normals - cosines * planes)[..., None])[0]
    return unit(cosines * _least_eigenvectors(now, planes) + leans[..., 0])


def _traces(matrices: Tensor) -> Tensor:
    return matrices.diagonal(dim1=1, dim2=2).sum(1)[:, None, None]


def _scatters(points: Tensor, centres: Ints, neighbors: Neighbors, radii: Floats) -> Tensor:
    """(m, 3, 6) of each centre and its neighbours, whose weights fall to zero at its radius.

    The moving points are multiplied first with themselves, and then with their present positions.
    """

    def scatter(lists: Ints, entries: Ints, is_entry: Bools) -> Tensor:
        chords = points[beside(points, neighbors.indices[entries])] - points[beside(points, centres[lists, None])]
        weights = (1 - dot(chords, chords) * beside(points, radii[lists, None] ** -2)).clamp_min(0)
        weights = (weights * beside(points, is_entry))[..., None]
        both = torch.cat([chords, chords.detach()], 2)
        total = (weights * both).sum(1, keepdim=True)
        return (weights * chords).mT @ both - total[..., :3].mT @ total / (1 + weights.sum(1, keepdim=True))

    offsets = neighbors.offsets.astype(np.int64)
    return over_lists(scatter, offsets[:-1], np.diff(offsets))


def _least_eigenvectors(matrices: Tensor, vectors: Tensor) -> Tensor:
    """Newton's steps from the known vectors, which only give them their derivatives, up to the third.

    `eigh` would divide by the gap between the other two eigenvalues, which is zero on an even sample.
    """
    matrices = matrices / _traces(matrices)
    identity = torch.eye(3, dtype=matrices.dtype, device=matrices.device)
    for _ in range(2):
        images = dot(matrices, vectors[:, None])
        values = dot(images, vectors)[:, None]
        shifted = matrices - values[..., None] * identity + vectors[:, None] * vectors[..., None]
        vectors = unit(vectors - torch.linalg.solve_ex(shifted, (images - values * vectors)[..., None])[0][..., 0])
    return vectors
