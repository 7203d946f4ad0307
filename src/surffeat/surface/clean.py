"""The repaired copy of a surface, on which everything is computed."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from surffeat._types import Bools, Floats, Ints
from surffeat.surface.adjacency import Mesh


@dataclass(frozen=True)
class Repairs:
    """How many of each fault were repaired. False if there were none."""

    unused_vertices: int = 0
    non_finite_points: int = 0
    welded_vertices: int = 0
    degenerate_faces: int = 0
    duplicate_faces: int = 0
    flipped_faces: int = 0
    turned_parts: int = 0  # those that faced the wrong side as a whole. Their faces are among the flipped ones

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __str__(self) -> str:
        counts = ((fault.name.replace("_", " "), getattr(self, fault.name)) for fault in fields(self))
        return ", ".join(f"{fault}: {count}" for fault, count in counts if count) or "none"


class Placement(NamedTuple):
    """The user's coordinates are `origin + unit * points`."""

    origin: Floats
    unit: float

    def to_clean(self, positions: Floats) -> Floats:
        """Convert positions in the user's coordinates."""
        return (positions - self.origin) / self.unit


@dataclass(frozen=True, eq=False)
class Clean:
    """Only used and distinct vertices, near the origin, about 1 in size, and numbered so that neighbours are close."""

    points: Floats  # (k, 3)
    mesh: Mesh | None
    given_normals: Floats | None  # (k, 3) of unit length, or NaN where the caller's are unusable
    boundary: Bools  # (k,)
    index_of_row: Ints  # (n,) int32: each user's vertex among `points`, or -1
    repairs: Repairs
    facing: Floats | None = (
        None  # (k, 3) for a cloud: unit vectors towards the caller's `viewpoint`, or along `up`; or 0
    )
    sensor: Floats | None = None  # (3,) for a cloud: where its file says it was scanned from, which may be untrue
    memory: dict[Any, Any] = field(default_factory=dict)

    def first_rows(self) -> Ints:
        """For each point, the first of the caller's rows that it stands for."""
        n_rows = len(self.index_of_row)
        first = np.full(len(self.points) + 1, n_rows)  # the last takes the -1s
        np.minimum.at(first, self.index_of_row, np.arange(n_rows))
        return first[:-1]
