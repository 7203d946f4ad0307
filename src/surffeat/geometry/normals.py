"""Unit vertex normals: the caller's, the faces', or estimated from a cloud."""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, minus, row, scaled
from surffeat._remembered import remembered
from surffeat._types import Bools, Floats, Ints
from surffeat.geometry.faces import normals_and_areas
from surffeat.geometry.parts import label_parts, spanning_forest
from surffeat.geometry.planes import local_planes
from surffeat.surface.adjacency import lowest_connected
from surffeat.surface.clean import Clean

_UP = np.array([0.0001, 0.01, 1])  # a flat cloud has no outside, so it faces +z, else +y, else +x


@remembered
def vertex_normals(clean: Clean) -> Floats:
    """(k, 3) the caller's normals where they are usable, else computed ones. NaN where there is none."""
    given = clean.given_normals
    if given is not None and not np.isnan(given).any():
        return given
    computed = _cloud_normals(clean) if clean.mesh is None else normals_and_areas(clean)[0]
    return computed if given is None else np.where(np.isnan(given), computed, given)


def geometric_normals(clean: Clean) -> Floats:
    """The normals for fits and frames: on a mesh, always those of its faces."""
    return vertex_normals(clean) if clean.mesh is None else normals_and_areas(clean)[0]


def _cloud_normals(clean: Clean) -> Floats:
    normals, _, areas, links, _ = local_planes(clean)
    has_normal = ~np.isnan(normals[:, 0])
    normals = np.nan_to_num(normals)
    is_against, tree = _against_their_part(clean.points, normals, links)
    normals[is_against] *= -1
    part = label_parts(len(normals), tree)
    normals[_inward_parts(clean, normals, part, areas)[part]] *= -1
    normals[~has_normal] = np.nan
    return normals


def _against_their_part(points: Floats, normals: Floats, links: Ints) -> tuple[Bools, Ints]:
    """Flag the normals to flip so that all agree along a spanning tree of the surest links, and return those too."""
    n, doubts, disagree = len(points), np.empty(len(links)), np.empty(len(links), bool)
    in_chunks(_judge_links, len(links), 2**17, points, normals, links, doubts, disagree)
    chosen = spanning_forest(n, links, doubts)
    tree = links.take(chosen, axis=0)
    # Node 2p is point p as it is and 2p + 1 is p flipped. Each part's first point stays as it is.
    agreeing = 2 * tree + np.outer(disagree[chosen], [0, 1])
    return lowest_connected(2 * n, np.concatenate([agreeing, agreeing ^ 1]))[::2] % 2 == 1, tree


def _inward_parts(clean: Clean, normals: Floats, part: Ints, areas: Floats) -> Bools:
    """Flag the parts that disagree with the caller's normals or, without any, enclose a negative volume."""
    part_areas = np.bincount(part, areas)
    centres = np.column_stack([np.bincount(part, areas * x) for x in clean.points.T])
    centres = centres / (part_areas[:, None] + 1e-300)
    outwardness = np.bincount(part, areas * (normals * (clean.points - centres[part])).sum(axis=1))
    is_flat = abs(outwardness) < 1e-7 * part_areas**1.5
    outwardness = np.where(is_flat, np.bincount(part, (normals * _UP).sum(axis=1)), outwardness)
    if clean.given_normals is not None:
        agreement = np.bincount(part, np.nansum(normals * clean.given_normals, axis=1))
        outwardness = np.where(agreement != 0, agreement, outwardness)
    return outwardness < 0


@kernel
def _judge_links(
    start: int, stop: int, points: Floats, normals: Floats, links: Ints, doubts: Floats, disagree: Bools
) -> None:
    """Write how doubtful each link is, infinitely if an end has no normal, and whether its two normals disagree.

    On a circular arc each normal is the other's mirror image, and on opposite sides of a thin plate too.
    """
    for i in range(start, stop):
        a, b = row(normals, links[i, 0]), row(normals, links[i, 1])
        chord = minus(row(points, links[i, 1]), row(points, links[i, 0]))
        chord = scaled(chord, 1 / np.sqrt(dot(chord, chord)))
        agreement = dot(a, b) - 2 * dot(a, chord) * dot(b, chord)
        doubt = 1.001 - abs(agreement) + 0.5 * (dot(a, chord) * dot(a, chord) + dot(b, chord) * dot(b, chord))
        doubts[i], disagree[i] = doubt if dot(a, a) * dot(b, b) > 0 else np.inf, agreement < 0
