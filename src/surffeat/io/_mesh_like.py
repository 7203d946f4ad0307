"""The type of a `mesh` argument. Other libraries' objects are told by an attribute, so that none is imported."""

import os
from collections.abc import Sequence
from typing import Any, Protocol

from surffeat.surface import Surface


class _Array(Protocol):
    """A NumPy array or a torch tensor."""

    def __array__(self) -> Any: ...


class _WithVertices(Protocol):
    """trimesh's meshes and clouds, and Open3D's meshes."""

    @property
    def vertices(self) -> Any: ...


class _WithPoints(Protocol):
    """PyVista's data sets, and Open3D's clouds."""

    @property
    def points(self) -> Any: ...


class _Scene(Protocol):
    """trimesh's scenes."""

    @property
    def geometry(self) -> Any: ...


class _OnDevice(Protocol):
    """Open3D's tensor meshes and clouds."""

    def to_legacy(self) -> Any: ...


class _Graph(Protocol):
    """PyTorch Geometric's `Data`."""

    @property
    def pos(self) -> Any: ...


class _Image(Protocol):
    """nibabel's GIFTI surfaces and volumes."""

    def to_filename(self, filename: Any, /) -> Any: ...


class _Counted(Protocol):
    """nilearn's meshes."""

    @property
    def n_vertices(self) -> Any: ...


class _OnMesh(Protocol):
    """nilearn's `SurfaceImage`."""

    @property
    def mesh(self) -> Any: ...


type _Table = _Array | Sequence[Sequence[float] | _Array]
type _Pair = Sequence[_Table | None]  # (vertices, faces), as a tuple or a list

type _Object = _WithVertices | _WithPoints | _Scene | _OnDevice | _Graph | _Image | _Counted | _OnMesh

type MeshLike = Surface | str | os.PathLike[str] | _Table | _Pair | _Object
