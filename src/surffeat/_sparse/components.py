"""The lowest eigenpairs of a graph with several components, each of which is a problem of its own.

Solved as one, similar components crowd the spectrum, and Lanczos needs a block as wide as their number.
"""

import heapq
from collections.abc import Callable

import numpy as np

from surffeat._sparse.matrix import Laplacian
from surffeat._sparse.pairs import REPEATED, SPARE, Pairs, whole_count
from surffeat._sparse.panels import WIDTH, combine
from surffeat._types import Floats, Ints

_TINY = 100  # vertices. Up to here, all of a component's eigenvalues cost less than setting up its problem


def pairs_of_components(
    laplacian: Laplacian, labels: Ints, count: int, solve: Callable[[Ints, Laplacian, int], Pairs]
) -> Pairs:
    """Merge the results of `solve(vertices, their Laplacian, count)` on the components that `labels` numbers.

    The component whose unknown eigenvalues may be the lowest is solved next, until none of them can be wanted.
    """
    components, masses = _Components(laplacian, labels), np.bincount(labels, laplacian.mass)
    # At first a share of the count by mass, with enough to spare that a second solve is rare.
    counts = np.minimum(1.2 * count * masses / (masses.sum() or 1) + 8, count).astype(int)
    queue = sorted((bound, label) for label, bound in enumerate(components.lower_bounds().tolist()))
    found: dict[int, Pairs] = {}
    lowest, limit = np.full(count + SPARE, np.inf), np.inf
    while count and queue:
        # Done if the rest lie above the last wanted value and its repeats, or if the repeats are already too many.
        if queue[0][0] >= min(lowest[count - 1] * (1 + SPARE * REPEATED), lowest[-1] * (1 - REPEATED / 2)):
            break
        label = heapq.heappop(queue)[1]
        n_known = len(found[label].values) if label in found else 0
        pairs = found[label] = solve(components.vertices(label), components.laplacian(label), int(counts[label]))
        lowest = np.sort(np.append(lowest, pairs.values[n_known:]))[: len(lowest)]
        if counts[label] < count:
            counts[label] = min(2 * counts[label], count)
            heapq.heappush(queue, (pairs.next_value, label))
        elif len(pairs.values) < count:  # it left out an eigenvalue with too many repeats, so nothing above counts
            limit = min(limit, pairs.next_value * (1 - REPEATED))
    return _merged(components, found, count, limit)


class _Components:
    """The vertices and edges, sorted by component."""

    def __init__(self, whole: Laplacian, labels: Ints) -> None:
        self.whole, self._sizes, edge_labels = whole, np.bincount(labels), labels.take(whole.edges[:, 0])
        self._vertices, by_label = np.argsort(labels, stable=True), np.argsort(edge_labels, stable=True)
        self._starts = np.append(0, np.cumsum(self._sizes))
        self._edge_labels = edge_labels[by_label]
        self._edge_starts = np.append(0, np.cumsum(np.bincount(edge_labels, minlength=len(self._sizes))))
        local = np.empty(len(labels), np.uint32)
        local[self._vertices] = np.arange(len(labels)) - np.repeat(self._starts[:-1], self._sizes)
        self._edges, self._weights = local.take(whole.edges.take(by_label, axis=0)), whole.weights[by_label]

    def vertices(self, label: int) -> Ints:
        return self._vertices[self._starts[label] : self._starts[label + 1]]

    def laplacian(self, label: int) -> Laplacian:
        edges = slice(self._edge_starts[label], self._edge_starts[label + 1])
        return Laplacian(self._edges[edges], self._weights[edges], self.whole.mass[self.vertices(label)])

    def lower_bounds(self) -> Floats:
        """For each component, a bound on its lowest non-zero eigenvalue: the value itself if it is tiny, or else 0."""
        bounds, size_at_edge = np.where(self._sizes > 1, 0, np.inf), self._sizes[self._edge_labels]
        for size in np.unique(self._sizes[(self._sizes > 1) & (self._sizes <= _TINY)]):
            labels, edges = np.flatnonzero(self._sizes == size), np.flatnonzero(size_at_edge == size)
            stack, diagonal = np.zeros((len(labels), size, size)), np.arange(size)
            which, (i, j) = np.searchsorted(labels, self._edge_labels[edges]), self._edges[edges].T
            np.subtract.at(stack, (which, i, j), self._weights[edges])
            np.subtract.at(stack, (which, j, i), self._weights[edges])
            stack[:, diagonal, diagonal] = -stack.sum(axis=2)
            root_mass = np.sqrt(self.whole.mass[self._vertices[self._starts[labels, None] + diagonal]])
            stack /= root_mass[:, :, None]
            stack /= root_mass[:, None]
            values = np.linalg.eigvalsh(stack)
            bounds[labels] = values[:, 1] - 1e-14 * values[:, -1]  # less its rounding
        return bounds


def _merged(components: _Components, found: dict[int, Pairs], count: int, limit: float) -> Pairs:
    """The lowest of all the pairs. The vertices of components with none of them all map to row 0, which is zero."""
    values = np.concatenate([np.empty(0), *(pairs.values for pairs in found.values())])
    order = np.argsort(values, stable=True)[: np.count_nonzero(values < limit)]
    kept = whole_count(values[order], count)
    column_of_value = np.full(len(values), -1)
    column_of_value[order[:kept]] = np.arange(kept)
    pieces = [np.zeros((-(-kept // WIDTH), 8, WIDTH), np.float32)]
    row_of_vertex, n_rows, first = np.where(components.whole.mass > 0, 0, -1), 8, 0
    for label, pairs in found.items():
        columns, first = column_of_value[first : first + len(pairs.values)], first + len(pairs.values)
        if np.any(columns >= 0):
            pieces.append(combine(pairs.panels, columns[:, None] == np.arange(kept)))
            row_of_vertex[components.vertices(label)] = n_rows + pairs.row_of_vertex
            n_rows += pairs.panels.shape[1]
    return Pairs(values[order[:kept]], np.concatenate(pieces, axis=1), row_of_vertex)
