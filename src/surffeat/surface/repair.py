"""The one repair step that all kinds share. A tidy mesh passes through it once; each fault found costs a pass more."""

from collections import Counter

import numpy as np

from surffeat._types import Floats, Ints
from surffeat.errors import SurfaceError
from surffeat.surface.adjacency import Mesh, boundary_vertices, connect, lowest_connected
from surffeat.surface.arrangement import Arrangement, arrange, renumbered_faces, used_vertices
from surffeat.surface.clean import Clean, Placement, Repairs
from surffeat.surface.faults import duplicate_faces, inspect_faces, loose_flat_faces, zero_length_edges
from surffeat.surface.orientation import faces_to_flip, flipped
from surffeat.surface.side import Side, mean_directions
from surffeat.surface.validation import finite_points
from surffeat.surface.welding import coincident_pairs, repeat_distance, rounded_copies

_NO_FACES = np.empty(0, np.intp)
_NO_PAIRS = np.empty((0, 2), np.intp)


def repair(vertices: Floats, faces: Ints | None, side: Side, weld: bool, orient: bool) -> tuple[Clean, Placement]:
    """Make the clean copy of validated arrays."""
    counts: Counter[str] = Counter()
    if faces is None:
        arranged, mesh = _repair_cloud(vertices), None
    else:
        arranged, mesh = _repair_mesh(vertices, faces, weld, counts)
    points, index_of_row = arranged.points, arranged.index_of_row
    n_used = int(np.count_nonzero(index_of_row >= 0))
    counts["non_finite_points" if mesh is None else "unused_vertices"] = len(vertices) - n_used
    counts["welded_vertices"] = n_used - len(points)
    given = None if side.normals is None else mean_directions(side.normals, index_of_row, len(points))
    if mesh is not None and orient:
        flip, counts["turned_parts"] = faces_to_flip(points, mesh, _arranged_side(side, given, arranged))
        if flip.any():
            counts["flipped_faces"] = int(np.count_nonzero(flip))
            mesh = connect(flipped(mesh.faces, flip), len(points))
    boundary = np.zeros(len(points), bool) if mesh is None else boundary_vertices(mesh)
    facing = sensor = None
    if mesh is None and (towards := side.facing(vertices)) is not None:
        facing = np.nan_to_num(mean_directions(towards, index_of_row, len(points)))
    if mesh is None and side.sensor is not None:
        sensor = arranged.placement.to_clean(side.sensor)
    return Clean(points, mesh, given, boundary, index_of_row, Repairs(**counts), facing, sensor), arranged.placement


def _arranged_side(side: Side, normals: Floats | None, arranged: Arrangement) -> Side:
    if side.viewpoint is None:
        return Side(normals, up=side.up)
    viewpoint = side.viewpoint if side.viewpoint.ndim == 1 else side.viewpoint[arranged.rows]
    return Side(normals, arranged.placement.to_clean(viewpoint))


def _repair_cloud(vertices: Floats) -> Arrangement:
    arranged = arrange(vertices, np.flatnonzero(finite_points(vertices)))
    pairs = coincident_pairs(arranged.points, repeat_distance(arranged))
    if not len(pairs):
        return arranged
    kept, renumbered = np.unique(lowest_connected(len(arranged.points), pairs), return_inverse=True)
    arranged.index_of_row[arranged.rows] = renumbered
    return arranged._replace(points=arranged.points[kept], rows=arranged.rows[kept])


def _repair_mesh(vertices: Floats, faces: Ints, weld: bool, counts: Counter[str]) -> tuple[Arrangement, Mesh]:
    merges: list[Ints] = []
    is_listed = np.zeros(0, bool)
    while len(faces):
        is_used = used_vertices(faces, len(vertices))
        is_listed = is_listed if counts else is_used
        arranged = arrange(vertices, np.flatnonzero(is_used))
        mesh = connect(renumbered_faces(faces, arranged), len(arranged.points))
        fault, dropped, joined = _first_fault(vertices, arranged, mesh, weld)
        if not fault:
            if merges:
                stand_ins = lowest_connected(len(vertices), np.concatenate(merges))
                arranged = arranged._replace(index_of_row=arranged.index_of_row[stand_ins])
            if weld and counts:
                _adopt_orphans(vertices, np.flatnonzero(is_listed & (arranged.index_of_row < 0)), arranged)
            return arranged, mesh
        counts[fault] += len(dropped)
        faces = arranged.rows.take(np.delete(mesh.faces, dropped, axis=0))
        if len(joined):
            merges.append(arranged.rows[joined])
            faces = lowest_connected(len(vertices), merges[-1]).take(faces)
    raise SurfaceError("every face, from face 0 on, has zero area. To treat the vertices as a cloud, pass no faces")


def _adopt_orphans(vertices: Floats, orphans: Ints, arranged: Arrangement) -> None:
    """Give the corners of dropped faces the vertex at their position, if there is one, as welding would have."""
    if len(orphans):
        together, n = np.vstack([arranged.points, arranged.placement.to_clean(vertices[orphans])]), len(arranged.points)
        lowest = lowest_connected(len(together), coincident_pairs(together, arranged.tolerance))[n:]
        arranged.index_of_row[orphans[lowest < n]] = lowest[lowest < n]


def _first_fault(vertices: Floats, arranged: Arrangement, mesh: Mesh, weld: bool) -> tuple[str, Ints, Ints]:
    """Return a field of `Repairs`, or "", with the faces to drop and the pairs of vertices to join.

    The order matters: duplicate faces hide open boundaries, and only welding shows which flat faces are seals.
    """
    points, tolerance = arranged.points, arranged.tolerance
    flags = inspect_faces(points, mesh, tolerance)
    is_suspect = flags.any()
    if is_suspect:
        collapsed, ends = zero_length_edges(points, mesh, flags, tolerance)
        if len(collapsed):
            return "degenerate_faces", collapsed, ends
        if len(duplicates := duplicate_faces(mesh, flags)):
            return "duplicate_faces", duplicates, _NO_PAIRS
    if weld and len(rim := np.flatnonzero(boundary_vertices(mesh))):
        pairs = coincident_pairs(points.take(rim, axis=0), tolerance)
        if len(pairs) or len(pairs := rounded_copies(vertices, arranged, mesh, rim)):
            return "welded_vertices", _NO_FACES, rim[pairs]
    if is_suspect and len(flat := loose_flat_faces(mesh, flags)):
        return "degenerate_faces", flat, _NO_PAIRS
    return "", _NO_FACES, _NO_PAIRS
