"""Ever coarser levels of a surface, so that a support of any radius holds a few dozen nodes."""

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._types import Bools, Floats, Ints
from surffeat.geometry.fitting.levels import Level
from surffeat.geometry.fitting.merging import merge
from surffeat.surface.adjacency import Neighbors

_FEWEST_NODES = 60  # of a part, for a level to show its shape
_MOST_SPREAD = 0.25


class Pyramid:
    """Level 0 is the surface itself. The others are made when first asked for, and do not depend on the pose.

    `rows` has each node's row among the caller's, which breaks the ties of a very symmetric shape.
    `is_crowded` is None for a mesh. For a cloud it flags the points whose nearest neighbours don't show the surface.

    Attributes:
        parents: for each level but the last, each node's node in the next.
        children: the reverse of `parents`.
        each_vertex: lists that hold one vertex each.
        seeds: for each level but the last, its node at the heart of each of the next level's.
        is_sound: for each level, False at the nodes that are too coarse to stand for the surface.
    """

    def __init__(self, finest: Level, part: Ints, rows: Ints, is_crowded: Bools | None) -> None:
        self._levels, points = [finest], finest.points
        self.is_cloud, self._is_crowded = is_crowded is not None, is_crowded
        self.parents: list[Ints] = []
        self.children: list[Neighbors] = []
        self.seeds: list[Ints] = []
        self.is_sound: list[Bools] = [np.ones(len(points), bool)]
        self._part, self._rows = part, rows
        self._spreads: Floats = np.ones(len(points))
        numbers = np.arange(len(points) + 1, dtype=np.uint32)
        self.each_vertex = Neighbors(numbers, numbers[:-1])
        self._phases = np.empty(len(points))
        sums = np.zeros((int(part.max()) + 1, 6))
        _measure_phases(points, finest.weights, part, sums, self._phases)
        self._heaviest = sums[:, 4] / _FEWEST_NODES  # by part: the most area that a sound node stands for

    def __getitem__(self, height: int) -> Level:
        while len(self._levels) <= height:
            # A triangle wave of the phase, which has no jump for a tie to straddle.
            priorities = abs(2 * (self._phases - np.floor(self._phases)) - 1)
            level, parents, children, seeds, spreads = merge(self._levels[-1], priorities, self._rows, self._is_crowded)
            self._rows = self._rows.take(seeds)
            self._phases = self._phases.take(seeds) * 0.618  # the golden ratio makes the next priorities unrelated
            self._part = self._part.take(seeds)
            # Noise spreads the normals too, but less with each level.
            is_gentle = spreads < np.maximum(self._spreads.take(seeds), _MOST_SPREAD)
            self.is_sound.append(is_gentle & (level.weights < self._heaviest.take(self._part)))
            self._spreads, self._is_crowded = (
                spreads,
                None if self._is_crowded is None else self._is_crowded.take(seeds),
            )
            self._levels.append(level)
            self.parents.append(parents)
            self.children.append(children)
            self.seeds.append(seeds)
        return self._levels[height]

    def summed(self, values: Floats, height: int) -> Floats:
        """For each node of the next level, the sum of its children's rows."""
        n_parents = len(self[height + 1].points)
        return np.column_stack([np.bincount(self.parents[height], column, n_parents) for column in values.T])

    def blurred(self, values: Floats, height: int, sweeps: int) -> Floats:
        """Replace each node's row by the mean of its own and its neighbours', `sweeps` times."""
        values, spare = np.array(values), np.empty_like(values)
        for _ in range(sweeps):
            _average_rings(self[height].graph, values, spare)
            values, spare = spare, values
        return values


@kernel
def _measure_phases(points: Floats, areas: Floats, part: Ints, sums: Floats, out: Floats) -> None:
    """Write each point's distance from its part's centroid, in about a quarter of the points' spacing.

    Its fractional part is as good as a random number, but moves with the surface. A row of `sums` gets the part's
    sums of x, y, z, the squared distance, the area and 1.
    """
    for i in range(len(points)):
        for axis in range(3):
            sums[part[i], axis] += areas[i] * points[i, axis]
        sums[part[i], 4] += areas[i]
        sums[part[i], 5] += 1
    for i in range(len(points)):
        inverse_area, square = 1 / (sums[part[i], 4] + 1e-300), 0.0
        for axis in range(3):
            square += (points[i, axis] - sums[part[i], axis] * inverse_area) ** 2
        out[i] = square
        sums[part[i], 3] += square
    for i in range(len(points)):
        out[i] = sums[part[i], 5] * np.sqrt(out[i] / (sums[part[i], 3] + 1e-300))


@kernel
def _average_rings(graph: Neighbors, values: Floats, out: Floats) -> None:
    for node in range(len(values)):
        for column in range(values.shape[1]):
            total = values[node, column]
            for i in range(graph.offsets[node], graph.offsets[node + 1]):
                total += values[graph.indices[i], column]
            out[node, column] = total / (1 + graph.offsets[node + 1] - graph.offsets[node])
