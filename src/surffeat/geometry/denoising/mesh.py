"""A mesh without its noise or its terraces, which inflate the area and so shift every intrinsic quantity.

It is filtered ever more widely. Noise loses most of its area at once, and less with each doubling of the filter.
Shape loses more with each. The filter stops between the two, where the area is steadiest, and that is within a percent
or two of the true area. A clean mesh, however coarse, has no such first phase, and is left exactly as it is.

The filter averages over the rings, so it also unfolds the triangles that noise along the surface has turned over.
Moving each vertex onto a fitted surface does not, and leaves up to half of the excess.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, count, islice, pairwise

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import plus, scaled, set_row, triple
from surffeat._types import Bools, Floats, Ints
from surffeat.geometry.fitting.creases import creases_and_terraces
from surffeat.geometry.fitting.turns import FLAT, measure_turns
from surffeat.geometry.parts import label_parts
from surffeat.neighborhoods.nearest import owners
from surffeat.surface.adjacency import Mesh, Neighbors, group_by
from surffeat.surface.clean import Clean
from surffeat.surface.triangles import face_normals

_STEP = 0.6  # of the way to the ring's mean. The finest pattern on triangles vanishes at 2/3
_MOST_RUNGS = 10
_FEWEST_SIDES = 600  # about 100 vertices: fewer cannot tell noise from shape
_BENT, _LEAST_BENT = 0.02, 0.1  # a turn of 11 degrees, and the share of the edges: noise that adds 1% bends a third
_MOST_FLAT = 0.25  # of the edges. Noise has no exactly flat ones, and a third of a drawn shape's are
# Each pair is where denoising begins, and where it is complete, so that the result varies continuously.
_FIRST_LOSS = 0.005, 0.01  # in log area
_CONTRAST = 2.0, 3.0  # the first loss over the least. Clean data set meshes reach 1.5, and decimated scans 1.7
_DROP = 1.8, 2.2  # the first loss over the second, plus the first
_STEADY = 0.2, 0.1  # the least loss. Above it no surface has emerged from the noise
_GROWTH = 1.3, 1.0  # the next rung's loss over this one's


def filtered(clean: Clean) -> Clean:
    """The same mesh with its vertices moved, or `clean` itself if it has no noise."""
    assert clean.mesh is not None
    points = _filtered_points(clean, clean.mesh)
    return clean if points is None else replace(clean, points=points, memory={})


def _filtered_points(clean: Clean, mesh: Mesh) -> Floats | None:
    """Each connected part is judged, and filtered, on its own."""
    part = label_parts(len(clean.points), mesh.faces)
    part_of_face = part.take(mesh.faces[:, 0])
    is_rough, is_terraced = _rough_parts(clean, mesh, part, part_of_face)
    if not is_rough.any():
        return None
    areas = _face_areas(clean.points, mesh.faces)
    # The largest faces count less, or a lone spike would pass for noise.
    weights = np.minimum(1, np.quantile(areas, 0.99) / (areas + 1e-300))

    def log_areas(points: Floats) -> Floats:
        return np.log(np.bincount(part_of_face, weights * _face_areas(points, mesh.faces), len(is_rough)) + 1e-300)

    rungs = _rungs(clean.points, _rings_and_rims(mesh), log_areas)
    moves, first = next(rungs)
    needs, least = is_rough * _ramp(first, *_FIRST_LOSS), first
    if not needs.any():
        return None
    second = next(rungs)
    # A clean patch also settles in the end, as a soap film on its rim. Noise falls off at once, unless it is vast.
    needs *= np.maximum(_ramp(first / np.maximum(second[1], 1e-9) + first, *_DROP), is_terraced)
    shares = 1.0 * (needs > 0)
    for (move, loss), (_, next_loss) in pairwise(chain([second], islice(rungs, _MOST_RUNGS))):
        least = np.where(shares > 0, np.minimum(least, loss), least)
        shares = shares * _ramp(next_loss / np.maximum(loss, 1e-9), *_GROWTH)
        if not shares.any():
            break
        moves += shares.take(part)[:, None] * move
    needs *= _ramp(first / np.maximum(least, 1e-9), *_CONTRAST) * _ramp(least, *_STEADY)
    return clean.points + needs.take(part)[:, None] * moves if needs.any() else None


def _rungs(points: Floats, graph: Neighbors, log_areas: Callable[[Floats], Floats]) -> Iterator[tuple[Floats, Floats]]:
    """For each doubling of the filter, how the vertices move, and how much each part's log area falls."""
    before = log_areas(points)
    for smoother in _ever_smoother(points, graph):
        after = log_areas(smoother)
        yield smoother - points, before - after
        points, before = smoother, after


def _ramp(values: Floats, zero: float, one: float) -> Floats:
    return np.clip((values - zero) / (one - zero), 0, 1)


def _rough_parts(clean: Clean, mesh: Mesh, part: Ints, part_of_face: Ints) -> tuple[Bools, Bools]:
    """For each part, whether it could be noisy or terraced, and if it is terraced. A fine, clean mesh pays no more."""
    counts = np.zeros((int(part.max()) + 1, 3))
    _count_sides(measure_turns(clean.points, mesh), mesh.mates, part_of_face, counts)
    n_sides, n_bent, n_flat = counts.T
    is_rough = (n_bent > _LEAST_BENT * n_sides) & (n_sides >= _FEWEST_SIDES)
    is_terraced = is_rough & (n_flat > _MOST_FLAT / 2 * n_sides)
    if is_terraced.any():
        is_terraced &= creases_and_terraces(clean, part)[1] > 0
    return is_terraced | (is_rough & (n_flat <= _MOST_FLAT * n_sides)), is_terraced


def _rings_and_rims(mesh: Mesh) -> Neighbors:
    """Each vertex's ring; but on a boundary only its neighbours along it, or the boundary would draw back."""
    rim = np.flatnonzero(mesh.mates == np.arange(len(mesh.mates)))
    if not len(rim):
        return mesh.ring
    ends = np.column_stack([mesh.faces.ravel()[rim], mesh.faces[rim // 3, (rim + 1) % 3]])
    links = np.column_stack([owners(mesh.ring), mesh.ring.indices])
    links = np.concatenate([links[~np.isin(links[:, 0], ends)], ends, ends[:, ::-1]]).astype(np.uint32)
    offsets, order = group_by(links[:, 0].copy(), len(mesh.ring.offsets) - 1)
    return Neighbors(offsets, links[:, 1].take(order))


def _ever_smoother(points: Floats, graph: Neighbors) -> Iterator[Floats]:
    """Yield 2 x(m) - x(2m), where x(m) is m steps of averaging and m doubles. Their shrinkage cancels."""

    def averages(current: Floats) -> Iterator[Floats]:
        for n_steps in count(1):
            previous, current = current, np.empty_like(current)
            in_chunks(_average, len(current), 65536, graph, previous, current)
            if n_steps.bit_count() == 1:
                yield current

    return (2 * narrow - wide for narrow, wide in pairwise(averages(points)))


def _face_areas(points: Floats, faces: Ints) -> Floats:
    return np.linalg.norm(face_normals(points, faces), axis=1) / 2


@kernel
def _count_sides(turns: Floats, mates: Ints, part_of_face: Ints, out: Floats) -> None:
    """For each part count the sides that two faces share, and of those the bent and the flat ones."""
    for side in range(len(turns)):
        if mates[side] != side:
            own = part_of_face[side // 3]
            out[own, 0] += 1
            out[own, 1] += abs(turns[side]) > _BENT
            out[own, 2] += abs(turns[side]) < FLAT


@kernel
def _average(start: int, stop: int, graph: Neighbors, points: Floats, out: Floats) -> None:
    for v in range(start, stop):
        summed, size = (0.0, 0.0, 0.0), graph.offsets[v + 1] - graph.offsets[v]
        for i in range(graph.offsets[v], graph.offsets[v + 1]):
            summed = plus(summed, triple(points, graph.indices[i]))
        set_row(out, v, plus(scaled(triple(points, v), 1 - _STEP), scaled(summed, _STEP / size)))
