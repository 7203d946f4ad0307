"""A surface as the fits see it: a pyramid over a mesh that is cut along its creases, or over a cloud's graph."""

from typing import NamedTuple

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.lanes import peek
from surffeat._kernels.vectors import dot, minus, plus, scaled, set_row, triple
from surffeat._remembered import remembered
from surffeat._types import Floats, Ints
from surffeat.geometry.faces import normals_and_areas
from surffeat.geometry.fitting.creases import creases_and_terraces, cut_along
from surffeat.geometry.fitting.graphs import graph_of, nearest_links, outvote_islands
from surffeat.geometry.fitting.levels import Level, make_level
from surffeat.geometry.fitting.pyramid import Pyramid
from surffeat.geometry.normals import geometric_normals
from surffeat.geometry.parts import label_parts
from surffeat.geometry.planes import sheet_planes
from surffeat.geometry.sheet import sheet_of, without_strays
from surffeat.geometry.vicinity import DOZEN
from surffeat.surface.adjacency import Mesh, next_side
from surffeat.surface.clean import Clean

_TERRACES_PER_SUPPORT = 5  # 7 cubic voxels. No mask that was tried did better with less
_PLANES_PER_QUARTIC = 1.7  # a quartic's least radius over a plane's: it must reach one more scan line


class Prepared(NamedTuple):
    """The arrays have a row for each node of the pyramid's level 0."""

    pyramid: Pyramid
    vertices: Ints  # each node's vertex. One on a crease keeps a bare node, and gets another for each smooth side
    least_radii: Floats  # what it takes to see past terraces, scan lines or repeated scans; else 0
    mesh: Mesh | None  # as cut


@remembered
def prepared(clean: Clean) -> Prepared:
    if clean.mesh is None:
        return _prepared_cloud(clean)
    vertices = np.arange(len(clean.points), dtype=np.uint32)
    part = label_parts(len(vertices), clean.mesh.faces)
    creases, terraces = creases_and_terraces(clean, part)
    least_radii = (_TERRACES_PER_SUPPORT * terraces).take(part)
    cut = clean
    if len(creases):
        cut, originals = cut_along(clean, creases)
        assert cut.mesh is not None
        vertices = np.concatenate([vertices, originals])
        part, least_radii = label_parts(len(vertices), cut.mesh.faces), least_radii.take(vertices)
    return Prepared(
        Pyramid(_level_of_mesh(cut), part, clean.first_rows().take(vertices), None), vertices, least_radii, cut.mesh
    )


def _level_of_mesh(clean: Clean) -> Level:
    assert clean.mesh is not None
    (normals, areas), rims = normals_and_areas(clean), np.zeros_like(clean.points)
    _sum_rims(clean.points, clean.mesh, rims)
    return make_level(clean.points, _zero_where_missing(normals), areas, clean.mesh.ring, is_round=False, rims=rims)


@kernel
def _sum_rims(points: Floats, mesh: Mesh, out: Floats) -> None:
    """Add each boundary edge's direction to both its ends."""
    for side in range(np.uint32(0), np.uint32(len(mesh.mates))):
        if mesh.mates[side] == side:
            ends = peek(mesh.faces, (0, side)), peek(mesh.faces, (0, next_side(side)))
            edge = minus(triple(points, ends[1]), triple(points, ends[0]))
            for end in ends:
                set_row(out, end, plus(triple(out, end), scaled(edge, 1 / np.sqrt(dot(edge, edge)))))


def _prepared_cloud(clean: Clean) -> Prepared:
    cloud = without_strays(clean)
    n = len(cloud.points)
    vertices = np.arange(n) if cloud is clean else sheet_of(clean).vertices
    normals = _zero_where_missing(geometric_normals(clean).take(vertices, axis=0))
    is_crowded, least_radii = np.zeros(n, bool), np.zeros(n)
    if len(sheet_of(clean).vertices):
        planes = sheet_planes(cloud)
        is_crowded = planes.counts > 1.5 * DOZEN
        least_radii = np.where(is_crowded, _PLANES_PER_QUARTIC * planes.radii, 0)
    links = nearest_links(cloud)
    part = label_parts(n, links)
    if is_crowded.any():  # each scan line may be a part
        part = np.where(np.bincount(part, is_crowded)[part] > 0, part[is_crowded.argmax()], part)
    outvote_islands(links, part, normals)
    level = make_level(
        cloud.points, normals, normals.any(axis=1).astype(float), graph_of(links, normals), is_round=True
    )
    return Prepared(Pyramid(level, part, clean.first_rows().take(vertices), is_crowded), vertices, least_radii, None)


def _zero_where_missing(normals: Floats) -> Floats:
    return np.nan_to_num(normals) if np.isnan(normals[:, 0]).any() else normals
