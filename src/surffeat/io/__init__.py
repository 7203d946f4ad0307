"""Surfaces from files and from other libraries' objects."""

import gzip
import importlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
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
from surffeat.io.masks import all_labels, label_surfaces, spacing_affine
from surffeat.io.masks.labels import LabelImage, chosen, label_image
from surffeat.io.nifti import labels_of, read_labels
from surffeat.io.regions import load_regions
from surffeat.surface import Surface
from surffeat.surface.objects import Contents, contents_of, is_volume
from surffeat.surface.side import Side

__all__ = ["MeshLike", "as_surface", "from_mask", "is_surface_file", "load", "load_regions"]

# Each format's module has `read(data, folder) -> Contents`, and is imported when first needed.
_MODULES = {f".{name}": name for name in ("obj", "off", "ply", "stl", "gltf", "xyz", "pcd", "las", "vtk")}
_MODULES |= {".glb": "gltf", ".3mf": "threemf", ".laz": "las", ".vtp": "vtk", ".gii": "gifti", ".pial": "freesurfer"}
_MODULES |= {".nii": "nifti"}
_FREESURFER_NAME = re.compile(
    r"(^|[._-])[lr]h\.(pial|white|orig|smoothwm|inflated|q?sphere|midthickness|graymid)"
    r"(\.(reg|nofix|preaparc|premesh|t1|t2|flair))?$"
)
# GIFTI's own names for files of values or of triangles alone, then FreeSurfer's, then CIFTI's.
_WITHOUT_SURFACE = re.compile(
    r"\.(func|label|rgba|shape|tensor|time|topo|vector|annot|area|curv|jacobian_white|sulc|thickness|volume)\.gii$"
    r"|\.[dp]{1,2}(conn|label|scalar|tseries)\.nii$"
)
_UNZIPPED_AT_ONCE = 2**26


def load(
    path: str | os.PathLike[str], *, viewpoint: Any = None, up: Any = None, weld: bool = True, orient: bool = True
) -> Surface:
    """Read a mesh or point cloud, with its vertices in the file's order.

    Args:
        path: an OBJ, OFF, PLY, STL, glTF, 3MF, XYZ, PCD, LAS, VTK, VTP, GIFTI or FreeSurfer file, or a NIfTI mask
            or label image, which gives what `from_mask` does. Any may be gzipped.
        viewpoint, up: as for `Surface`. A cloud's stored normals are turned to that side.
        weld, orient: as for `Surface`.

    Raises:
        SurfaceError: the file is not a usable surface. The message names the file, the cause and the place.
        FileNotFoundError: there is no such file.
    """
    path = Path(path)
    with _naming(path), np.errstate(invalid="ignore", over="ignore"):  # NaN and infinity are for validation to judge
        return _assemble(_read(path), viewpoint, up, weld, orient)


def from_mask(mask: Any, spacing: Any = (1, 1, 1), *, affine: Any = None, label: Any = None) -> Surface:
    """The smooth, closed, outward surface of a mask's voxels. It encloses their volume.

    Args:
        mask: a 3D array of booleans, of probabilities, which are cut at 0.5, or of labels, each of which gets a closed
            surface of its own. A NIfTI file's path or a nibabel image brings its own affine.
        spacing: a voxel's size along each axis of the array. The centre of voxel (i, j, k) is at (i, j, k) * spacing.
        affine: instead of `spacing`, the 4 x 4 matrix from indices to positions.
        label: the one label to take, or several to merge.

    Raises:
        SurfaceError: the mask is empty, or is no mask.
    """
    has_own_affine = isinstance(mask, str | os.PathLike) or is_volume(mask)
    if has_own_affine + (affine is not None) + (not np.array_equal(spacing, (1, 1, 1))) > 1:
        raise SurfaceError("give only one of spacing, affine, and an image or file, which has its own affine")
    with _naming(mask):
        image = (
            _image(mask) if has_own_affine else label_image(mask, spacing_affine(spacing) if affine is None else affine)
        )
        return _assemble(all_labels(image if label is None else chosen(image, label)))


def is_label_image(mesh: Any) -> bool:
    """Whether this is a NIfTI file's path or one of nibabel's volumes."""
    return _format(_plain_name(Path(mesh))) == "nifti" if isinstance(mesh, str | os.PathLike) else is_volume(mesh)


def is_voxel_array(value: Any) -> bool:
    """Whether this is an array with three axes that cannot be a stack of clouds."""
    return getattr(value, "ndim", None) == 3 and value.shape[-1] != 3 and not is_volume(value)


def each_label(image: Any) -> Iterator[tuple[int, Surface]]:
    """The labels of what `is_label_image`, and their surfaces."""
    with _naming(image):
        for label, contents in label_surfaces(_image(image)):
            yield label, _assemble(contents)


def is_surface_file(path: str | os.PathLike[str]) -> bool:
    """Whether the name is that of a surface that `load` reads. The file is not opened."""
    name = _plain_name(Path(path))
    is_macos_metadata = name.startswith("._")
    return _format(name) is not None and not is_macos_metadata and not _WITHOUT_SURFACE.search(name)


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
    if is_volume(mesh):
        return from_mask(mesh)
    if is_voxel_array(mesh):
        raise SurfaceError("an array with three axes is no mesh: for a mask, pass from_mask(mask, spacing)")
    if contents := contents_of(mesh):
        return _assemble(contents)
    if hasattr(mesh, "__array__"):
        return Surface(mesh)
    raise SurfaceError(
        f"cannot make a surface from a value of type {type(mesh).__name__}: pass a path, (vertices, faces), an (n, 3) "
        "array, or a mesh or point cloud of trimesh, Open3D, PyVista, PyTorch Geometric, nibabel or nilearn"
    )


@contextmanager
def _naming(source: Any) -> Iterator[None]:
    """Put a file's name before what is wrong with it."""
    try:
        yield
    except SurfaceError as error:
        if not isinstance(source, str | os.PathLike):
            raise
        raise SurfaceError(f"{source}: {error}") from error.__cause__


def _image(source: Any) -> LabelImage:
    if not is_label_image(source):
        raise SurfaceError("only .nii and .nii.gz masks are read by path: pass an array, or nibabel.load(path)")
    return labels_of(source) if is_volume(source) else read_labels(_bytes_of(Path(source)))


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
