"""`Surface`: a validated, immutable mesh or point cloud."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from surffeat._types import Bools, Floats, Ints
from surffeat.surface.clean import Clean, Placement, Repairs
from surffeat.surface.repair import repair
from surffeat.surface.validation import check_finite, checked_faces, checked_normals, checked_vertices


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Surface:
    """A triangle mesh, or a point cloud if there are no faces. It remembers what was computed on it.

    Args:
        vertices: (n, 3) positions.
        faces: (m, 3) zero-based vertex indices.
        normals: (n, 3) directions to use instead of computed ones. Zero and NaN rows are computed after all.
        weld: join vertices that share a position on open boundaries, such as seams and triangle soups.
        orient: make the faces' winding consistent, and outward on closed parts.

    The attributes are read-only copies of the arguments. Repairs are made on another, internal copy.
    """

    vertices: Floats
    faces: Ints | None
    normals: Floats | None
    weld: bool
    orient: bool
    _memory: dict[str, Any] = field(init=False)

    def __init__(
        self, vertices: Any, faces: Any = None, *, normals: Any = None, weld: bool = True, orient: bool = True
    ) -> None:
        vertices = checked_vertices(vertices)
        faces = None if faces is None else checked_faces(faces, len(vertices))
        normals = None if normals is None else checked_normals(normals, len(vertices))
        check_finite(vertices, faces)
        vars(self).update(vertices=vertices, faces=faces, normals=normals, weld=weld, orient=orient, _memory={})

    @property
    def n_vertices(self) -> int:
        """The number of vertices, used or not."""
        return len(self.vertices)

    @property
    def is_cloud(self) -> bool:
        """Whether the surface has no faces."""
        return self.faces is None

    @property
    def repairs(self) -> Repairs:
        """What was repaired on the internal copy. False if nothing was."""
        return self._clean.repairs

    @property
    def repaired(self) -> Surface:
        """The surface that features are computed on, in these coordinates. `repaired_index` leads to its vertices."""
        clean, (origin, unit) = self._placed_copy()
        faces = None if clean.mesh is None else clean.mesh.faces
        return Surface(origin + unit * clean.points, faces, normals=clean.given_normals, weld=False, orient=False)

    @property
    def repaired_index(self) -> Ints:
        """(n,) each row's vertex in `repaired`, or -1 if it is unused."""
        index = self._clean.index_of_row.view()
        index.flags.writeable = False
        return index

    @property
    def vertex_areas(self) -> Floats:
        """(n,) each row's share of the area: a third of its faces', or a cloud point's cell.

        Of welded copies the first carries it.
        """
        from surffeat.geometry.extent import vertex_areas  # geometry builds on this module

        return vertex_areas(self)

    @property
    def used(self) -> Bools:
        """(n,) False for vertices that belong to no proper face, and for a cloud's NaN points."""
        return self.repaired_index >= 0

    @property
    def boundary(self) -> Bools:
        """(n,) True for vertices on an open boundary of the repaired mesh. All False for a cloud."""
        return self._clean.boundary[self.repaired_index] & self.used

    def moved(self, centre: Floats, length: float) -> Surface:
        """This surface with `centre` as its origin and `length` as its unit. The two share what they remember."""
        vertices = (self.vertices - centre) / length
        vertices.flags.writeable = False
        clean, (origin, unit) = self._placed_copy()
        memory = {"repaired": (clean, Placement((origin - np.asarray(centre)) / length, unit / length))}
        moved = object.__new__(Surface)
        vars(moved).update(vars(self), vertices=vertices, _memory=memory)
        return moved

    @property
    def _clean(self) -> Clean:
        return self._placed_copy()[0]

    def _placed_copy(self) -> tuple[Clean, Placement]:
        """The repaired copy, and where it lies. Other modules reach it through `Query`."""
        # No lock: one held across a fork would hang the child, and a race only repeats the work.
        if "repaired" not in self._memory:
            self._memory.setdefault("repaired", repair(self.vertices, self.faces, self.normals, self.weld, self.orient))
        return self._memory["repaired"]

    def __reduce__(self) -> tuple[Any, ...]:
        rebuild = partial(Surface, normals=self.normals, weld=self.weld, orient=self.orient)
        return rebuild, (self.vertices, self.faces)

    def __repr__(self) -> str:
        if self.faces is None:
            return f"Surface({self.n_vertices} points)"
        return f"Surface({self.n_vertices} vertices, {len(self.faces)} faces)"
