"""What the eigensolvers return, and how many pairs that is when an eigenvalue is repeated."""

from typing import NamedTuple

import numpy as np

from surffeat._types import Floats, Ints

REPEATED = 2e-5  # a smaller relative gap makes two eigenvalues one: float32 coordinates split a repeat by about 1e-6
SPARE = 16  # how far past the count a repeated eigenvalue may reach and still be kept: one more panel


class Pairs(NamedTuple):
    """The lowest eigenpairs of `L phi = lambda M phi`, without the constants."""

    values: Floats
    panels: Floats  # the M-orthonormal phi, in float32
    row_of_vertex: Ints  # in the panels, or -1 for a vertex without mass
    next_value: float = np.inf  # of a connected graph: the lowest eigenvalue that is left out


def cluster_ends(values: Floats) -> Ints:
    """The counts, from 0, that cut no repeated eigenvalue."""
    return np.append(0, 1 + np.flatnonzero(np.diff(values, append=np.inf) > REPEATED * values))


def whole_count(values: Floats, count: int) -> int:
    """The count that takes all of the last eigenvalue's repeats or, if they are too many, none of them.

    `values` are the lowest `count + SPARE + 1`, or all that there are.
    """
    if count >= len(values):
        return len(values)
    ends = cluster_ends(values)
    after = ends[ends >= count][0]
    return int(after if after < count + SPARE else ends[ends < count][-1])


def value_after(values: Floats, count: int) -> float:
    return float(values[count]) if count < len(values) else np.inf
