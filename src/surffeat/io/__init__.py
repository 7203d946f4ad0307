"""Surfaces from files and from other libraries' objects."""

import gzip
import importlib
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from surffeat._memory import require_memory
from surffeat.errors import SurfaceError
from surffeat.io._library import reading
from surffeat.io._mesh_like import MeshLike
from surffeat.io._polygons import triangulate, unstrip
from surffeat.io.freesurfer import FREESURFER_MAGIC
from surffeat.surface import Surface
from surffeat.surface.objects import Contents, contents_of
from surffeat.surface.side import Side

__all__ = ["MeshLike", "as_surface", "is_surface_file", "load"]

# Each format's module has `read(data, folder) -> Contents`, and is imported when first needed.
_MODULES = {f".{name}": name for name in ("obj", "off", "ply", "stl", "gltf", "xyz", "pcd", "las", "vtk")}
_MODULES |= {".glb": "gltf", ".3mf": "threemf", ".laz": "las", ".vtp": "vtk", ".gii": "gifti", ".pial": "freesurfer"}
_FREESURFER_NAME = re.compile(
    r"(^|[._-])[lr]h\.(pial|white|orig|smoothwm|inflated|q?sphere|midthickness|graymid)"
    r"(\.(reg|nofix|preaparc|premesh|t1|t2|flair))?$"
)
# GIFTI's own names for files of values or of triangles alone, then FreeSurfer's.
_GIFTI_WITHOUT_SURFACE = re.compile(
    r"\.(func|label|rgba|shape|tensor|time|topo|vector|annot|area|curv|jacobian_white|sulc|thickness|volume)\.gii$"
)
_UNZIPPED_AT_ONCE = 2**26


def load(
    path: str | os.PathLike[str], *, viewpoint: Any = None, up: Any = None, weld: bool = True, orient: bool = True
) -> Surface:
    """Read a mesh or point cloud, with its vertices in the file's order.

    Args:
        path: an OBJ, OFF, PLY, STL, glTF, 3MF, XYZ, PCD, LAS, VTK, VTP, GIFTI or FreeSurfer file, perhaps gzipped.
        viewpoint, up: as for `Surface`. A cloud's stored normals are turned to that side.
        weld, orient: as for `Surface`.

    Raises:
        SurfaceError: the file is not a usable surface. The message names the file, the cause and the place.
        FileNotFoundError: there is no such file.
    """
    path = Path(path)
    try:
        with np.errstate(invalid="ignore", over="ignore"):  # NaN and infinity are for validation to judge
            return _assemble(_read(path), viewpoint, up, weld, orient)
    except SurfaceError as error:
        raise SurfaceError(f"{path}: {error}") from error.__cause__


def is_surface_file(path: str | os.PathLike[str]) -> bool:
    """Whether the name is that of a surface that `load` reads. The file is not opened."""
    name = _plain_name(Path(path))
    is_macos_metadata = name.startswith("._")
    return _format(name) is not None and not is_macos_metadata and not _GIFTI_WITHOUT_SURFACE.search(name)


def as_surface(mesh: MeshLike) -> Surface:
    """Turn anything that `compute_features` takes as a mesh into a `Surface`."""
    if isinstance(mesh, Surface):
        return mesh
    if isinstance(mesh, str | os.PathLike):
        return load(mesh)
    if isinstance(mesh, tuple | list):
        if len(mesh) in (2, 3) and _is_table(mesh[0]):
            if len(mesh) == 3:
                raise SurfaceError("a mesh is (vertices, faces): give normals as Surface(vertices, faces, normals=...)")
            return Surface(*mesh)
        return Surface(mesh)
    if contents := contents_of(mesh):
        return _assemble(contents)
    if hasattr(mesh, "__array__"):
        return Surface(mesh)
    raise SurfaceError(
        f"cannot make a surface from a value of type {type(mesh).__name__}: pass a path, (vertices, faces), an (n, 3) "
        "array, or a mesh or point cloud of trimesh, Open3D, PyVista or PyTorch Geometric"
    )


def _is_table(value: Any) -> bool:
    """Tell the vertices of a (vertices, faces) pair from the first point of a cloud."""
    if isinstance(value, tuple | list):
        return not value or isinstance(value[0], tuple | list) or np.ndim(value[0]) > 0
    return (value.ndim if hasattr(value, "ndim") else np.ndim(value)) > 1


def _plain_name(path: Path) -> str:
    return path.name.lower().removesuffix(".gz")


def _format(name: str) -> str | None:
    return _MODULES.get(Path(name).suffix) or ("freesurfer" if _FREESURFER_NAME.search(name) else None)


def _read(path: Path) -> Contents:
    if path.is_dir():
        raise SurfaceError("this is a folder, not a file")
    module = _format(_plain_name(path))
    if module is None and _bytes_of(path, len(FREESURFER_MAGIC)) != FREESURFER_MAGIC:
        raise SurfaceError(f"the name does not end in a known format: {', '.join(_MODULES)}")
    data = _bytes_of(path)
    return importlib.import_module(f"{__name__}.{module or 'freesurfer'}").read(data, path.parent)


def _bytes_of(path: Path, limit: int = -1) -> bytes:
    """The file's content or its first bytes, unzipped if the name ends in .gz."""
    with path.open("rb") as file:
        if path.suffix.lower() != ".gz":
            data = file.read(limit)
        else:
            with reading("gzip"), gzip.open(file) as stream:
                data = _unzipped(stream) if limit < 0 else stream.read(limit)
    if not data:
        raise SurfaceError("the file is empty")
    return data


def _unzipped(stream: gzip.GzipFile) -> bytes:
    pieces = []
    while piece := stream.read(_UNZIPPED_AT_ONCE):
        pieces.append(piece)
        require_memory(len(pieces) * _UNZIPPED_AT_ONCE, "Unzipping the file", "Split it into smaller ones.")
    return b"".join(pieces)


def _assemble(
    contents: Contents, viewpoint: Any = None, up: Any = None, weld: bool = True, orient: bool = True
) -> Surface:
    faces = contents.triangles
    if contents.polygons:
        faces = triangulate(contents.vertices, contents.polygons)
    if contents.strips and len(contents.strips.counts):
        from_strips = unstrip(len(contents.vertices), contents.strips)
        faces = from_strips if faces is None else np.concatenate([faces, from_strips])
    # A mesh's stored normals are for shading, and differ from one exporter to the next.
    normals = contents.normals if faces is None or not len(faces) else None
    build = partial(Surface, contents.vertices, faces, weld=weld, orient=orient)
    if viewpoint is None and up is None:
        return build(normals=normals, up=contents.up, sensor=contents.sensor)
    surface = build(normals=normals, viewpoint=viewpoint, up=up)
    if surface.normals is None:
        return surface
    facing = Side(viewpoint=surface.viewpoint, up=surface.up).facing(surface.vertices)
    is_away = (surface.normals * np.asarray(facing)).sum(axis=1, keepdims=True) < 0
    return build(normals=np.where(is_away, -surface.normals, surface.normals), viewpoint=viewpoint, up=up)
