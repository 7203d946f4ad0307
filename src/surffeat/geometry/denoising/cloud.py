"""What stands in for a cloud: its points without their noise, and triangles through them where planes won't do.

A Laplacian from tangent planes is accurate where the points resolve the surface. Where they don't, as on fingers, it
joins parts that only come close, and the normals' curvature no longer adds up to what Gauss and Bonnet demand.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from surffeat._types import Floats, Ints
from surffeat.geometry.denoising.front import advance_front
from surffeat.geometry.denoising.mesh import filtered
from surffeat.geometry.ellipsoids import ellipsoids_of
from surffeat.geometry.faces import normals_and_areas
from surffeat.geometry.normals import vertex_normals
from surffeat.geometry.parts import label_parts
from surffeat.geometry.planes import sheet_planes
from surffeat.geometry.sheet import sheet_of
from surffeat.geometry.vicinity import DOZEN, cloud_of, vicinity
from surffeat.neighborhoods.nearest import nearest
from surffeat.surface.adjacency import boundary_vertices, connect
from surffeat.surface.clean import Clean

_NOISY, _WIDENED = 0.03, 1.3  # medians: of the thickness of a dozen points, and of a plane's radius over theirs
_THICK, _FEWEST_THICK = 0.15, 0.002  # a dozen points that are no plane, and the share of them that calls for triangles
_SIZES = range(100, 50_001)  # of the clouds to triangulate. Beyond it Qhull takes seconds, and planes miss little
_LARGEST_CLEAN = 20_000  # at 30,000 clean points of the cow and the bunny, planes gave the better HKS
_WIDEST_SPHERE = 1.3  # in reaches of a dozen points: a wider gap is a hole
_LONGEST_SEAM = 40  # in edges
_CRUMB = 0.05  # of the points that it is linked to
_LEAST_COVERED, _MOST_ON_RIMS = 0.85, 0.15  # of the points. A worse mesh is not used


class StandIn(NamedTuple):
    clean: Clean
    vertices: Ints | None  # in it, for each vertex of the original, or -1. None if they are the same


def stand_in_for_cloud(clean: Clean) -> StandIn | None:
    """None if the cloud needs none."""
    sheet = sheet_of(clean)
    if len(sheet.vertices) < _SIZES.start:
        return None
    cloud, crowding = sheet.cloud, sheet_planes(sheet.cloud).crowding
    thickness = vicinity(cloud).ellipsoids.thickness()
    # Noise widens most planes, and a coarse, clean cloud few. Where it is wider than a few dozen points, averages over
    # one dozen don't help, and the Laplacian already leaves the heights out.
    is_widened = np.median(sheet_planes(cloud).radii / vicinity(cloud).reaches) > _WIDENED
    is_noisy = is_widened and np.median(thickness) > _NOISY and crowding <= 4
    is_unresolved = crowding == 1 and len(thickness) <= _LARGEST_CLEAN and np.mean(thickness > _THICK) > _FEWEST_THICK
    moved = clean
    if is_noisy:
        moved = replace(clean, points=clean.points.copy(), memory={})
        moved.points[sheet.vertices] = _averaged(cloud_of(_averaged(cloud)))
    inner = sheet_of(moved)
    if (is_noisy or is_unresolved) and len(inner.vertices) in _SIZES:
        meshed = _triangulated(inner.cloud, vertex_normals(moved).take(inner.vertices, axis=0))
    else:
        meshed = None
    if meshed is None and not (is_noisy and crowding == 1):
        return None
    surface, vertices = meshed or (moved, inner.vertices.astype(np.int64))
    vertices = _with_nearest(moved.points, inner.spread(vertices, -1))
    return StandIn(surface, sheet.spread(vertices.take(sheet.vertices), -1))


def _averaged(cloud: Clean) -> Floats:
    """Twice the mean of each point and its dozen, less the mean of those means, so that their shrinkage cancels.

    Points move only across the surface, or they would clump. A fitted surface would throw them far off where the
    normals are wrong, as on a noisy wrist.
    """

    def means(values: Floats) -> Floats:
        return sum((values.take(others, axis=0) for others in vicinity(cloud).links.T), values) / (DOZEN + 1)

    once, everyone = means(cloud.points), np.arange(len(cloud.points))
    smooth = 2 * once - means(once)
    normals = np.nan_to_num(ellipsoids_of(smooth, everyone, nearest(cloud, everyone, 2 * DOZEN)[0]).normals)
    return cloud.points + np.einsum("ij,ij->i", smooth - cloud.points, normals)[:, None] * normals


def _triangulated(cloud: Clean, normals: Floats) -> tuple[Clean, Ints] | None:
    """A mesh that faces the way of the normals, and each point's vertex in it, or -1. None if it is a poor one."""
    points, (links, reaches, _) = cloud.points, vicinity(cloud)
    faces, after = advance_front(points, _WIDEST_SPHERE * reaches)
    piece = label_parts(len(points), faces)
    part = label_parts(len(points), np.column_stack([np.arange(len(points)), links]))
    sizes = np.bincount(piece).take(piece)
    is_kept = sizes > np.maximum(_CRUMB * np.bincount(part).take(part), 1)
    if is_kept.mean() < _LEAST_COVERED or not np.bincount(part, is_kept).all():
        return None
    centres, caps = _caps(points, np.where(is_kept, after, -1), sizes)
    used, faces = np.unique(np.concatenate([faces[is_kept.take(faces[:, 0])], caps]), return_inverse=True)
    points = np.concatenate([points, centres]).take(used, axis=0)
    mesh = _mesh_of(points, faces, cloud)
    if mesh.boundary.mean() > _MOST_ON_RIMS:
        return None
    kept, piece = np.flatnonzero(is_kept), label_parts(len(points), faces)
    cosines = np.einsum("ij,ij->i", normals_and_areas(mesh)[0][: len(kept)], normals[kept])
    is_backward = np.bincount(piece[: len(kept)], np.nan_to_num(cosines)) < 0
    faces = np.where(is_backward.take(piece.take(faces[:, :1])), faces[:, ::-1], faces)
    vertices = np.full(len(cloud.points), -1)
    vertices[kept] = np.arange(len(kept))
    return filtered(_mesh_of(points, faces, cloud)), vertices


def _caps(points: Floats, after: Ints, sizes: Ints) -> tuple[Floats, Ints]:
    """Close each loop that is short, and far shorter than a rim around its piece, with a fan about a new vertex."""
    tails = np.flatnonzero(after >= 0)
    loop = label_parts(len(points), np.column_stack([tails, after[tails]])).take(tails)
    is_short = np.bincount(loop).take(loop) <= np.minimum(_LONGEST_SEAM, np.sqrt(sizes[tails]))
    tails, (_, loop, counts) = tails[is_short], np.unique(loop[is_short], return_inverse=True, return_counts=True)
    centres = np.column_stack([np.bincount(loop, column) / counts for column in points[tails].T])
    return centres, np.column_stack([after[tails], tails, len(points) + loop])


def _mesh_of(points: Floats, faces: Ints, cloud: Clean) -> Clean:
    mesh = connect(np.ascontiguousarray(faces, np.uint32), len(points))
    return Clean(points, mesh, None, boundary_vertices(mesh), np.arange(len(points), dtype=np.int32), cloud.repairs)


def _with_nearest(points: Floats, vertices: Ints) -> Ints:
    """Give each point that has no vertex that of the nearest one that has."""
    from scipy.spatial import KDTree

    known, result = np.flatnonzero(vertices >= 0), vertices.copy()
    if 0 < len(known) < len(points):
        result[vertices < 0] = vertices[known[KDTree(points[known]).query(points[vertices < 0])[1]]]
    return result
