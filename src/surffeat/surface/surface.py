"""`Surface`: a validated, immutable mesh or point cloud."""

from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

import numpy as np

from surffeat._types import Bools, Floats, Ints
from surffeat.errors import SurfaceError
from surffeat.surface.clean import Clean, Placement, Repairs
from surffeat.surface.repair import repair
from surffeat.surface.side import Side
from surffeat.surface.validation import (
    check_finite,
    checked_faces,
    checked_normals,
    checked_up,
    checked_vector,
    checked_vertices,
    checked_viewpoint,
)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Surface:
    """A triangle mesh, or a point cloud if there are no faces. It remembers what was computed on it.

    Args:
        vertices: (n, 3) positions.
        faces: (m, 3) zero-based vertex indices.
        normals: (n, 3) directions to use instead of computed ones. Zero and NaN rows are computed after all.
        viewpoint: a position that the surface faces, such as a scanner's, or (n, 3) with one for each row.
        up: a direction that the surface faces. Give this or `viewpoint`; `normals` come before both.
        sensor: where a cloud's file says it was scanned from. Unlike `viewpoint`, it is ignored if it cannot be true.
        weld: join vertices that share a position on open boundaries, such as seams and triangle soups.
        orient: make the faces' winding consistent, and turn each part to the side that it should face.

    The attributes are read-only copies of the arguments. Repairs are made on another, internal copy.
    """

    vertices: Floats
    faces: Ints | None
    normals: Floats | None
    viewpoint: Floats | None
    up: Floats | None
    sensor: Floats | None
    weld: bool
    orient: bool
    _memory: dict[str, Any] = field(init=False)

    def __init__(
        self,
        vertices: Any,
        faces: Any = None,
        *,
        normals: Any = None,
        viewpoint: Any = None,
        up: Any = None,
        sensor: Any = None,
        weld: bool = True,
        orient: bool = True,
    ) -> None:
        vertices = checked_vertices(vertices)
        faces = None if faces is None else checked_faces(faces, len(vertices))
        check_finite(vertices, faces)
        if viewpoint is not None and up is not None:
            raise SurfaceError("give viewpoint or up, not both")
        if faces is not None and not orient and (viewpoint is not None or up is not None):
            raise SurfaceError("viewpoint and up turn a mesh's faces, which orient=False forbids")
        vars(self).update(
            vertices=vertices,
            faces=faces,
            normals=None if normals is None else checked_normals(normals, len(vertices)),
            viewpoint=None if viewpoint is None else checked_viewpoint(viewpoint, vertices),
            up=None if up is None else checked_up(up),
            sensor=None if sensor is None else checked_vector(sensor, "sensor"),
            weld=bool(weld),
            orient=bool(orient),
            _memory={},
        )

    @property
    def definition(self) -> tuple[Any, ...]:
        """Everything that a result can depend on: arrays, None and booleans, in the order of the arguments."""
        return tuple(self._arguments().values())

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
        if "repaired" not in self._memory:
            self._memory.setdefault("repaired", self._as_repaired())
        return self._memory["repaired"]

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
        clean, (origin, unit) = self._placed_copy()
        positions = {"vertices": self.vertices, "viewpoint": self.viewpoint, "sensor": self.sensor}
        changes = {name: (value - centre) / length for name, value in positions.items() if value is not None}
        return self._with_copy(clean, Placement((origin - np.asarray(centre)) / length, unit / length), **changes)

    def _as_repaired(self) -> Surface:
        clean, placement = self._placed_copy()
        rows = clean.first_rows()
        viewpoint = self.viewpoint if self.viewpoint is None or self.viewpoint.ndim == 1 else self.viewpoint[rows]
        return self._with_copy(
            replace(clean, index_of_row=np.arange(len(rows), dtype=np.int32), repairs=Repairs()),
            placement,
            vertices=self.vertices[rows],
            faces=None if clean.mesh is None else clean.mesh.faces.astype(np.int64),
            normals=None if clean.given_normals is None else clean.given_normals.copy(),
            viewpoint=viewpoint,
            weld=False,
            orient=self.viewpoint is not None or self.up is not None,  # the faces already carry any other side
        )

    def _with_copy(self, clean: Clean, placement: Placement, **changes: Any) -> Surface:
        """A surface whose repaired copy is already known. It takes over the arrays among `changes`."""
        for value in changes.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
        other = object.__new__(Surface)
        vars(other).update(self._arguments(), **changes, _memory={"copy": (clean, placement)})
        return other

    def _arguments(self) -> dict[str, Any]:
        return {argument.name: getattr(self, argument.name) for argument in fields(self) if argument.init}

    @property
    def _clean(self) -> Clean:
        return self._placed_copy()[0]

    def _placed_copy(self) -> tuple[Clean, Placement]:
        """The repaired copy, and where it lies. Other modules reach it through `Query`."""
        # No lock: one held across a fork would hang the child, and a race only repeats the work.
        if "copy" not in self._memory:
            side = Side(self.normals, self.viewpoint, self.up, self.sensor)
            self._memory.setdefault("copy", repair(self.vertices, self.faces, side, self.weld, self.orient))
        return self._memory["copy"]

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Surface, **self._arguments()), ()

    def __repr__(self) -> str:
        if self.faces is None:
            return f"Surface({self.n_vertices} points)"
        return f"Surface({self.n_vertices} vertices, {len(self.faces)} faces)"
