"""The arrays inside other libraries' objects, which are recognised by class name so that nothing is imported."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from surffeat._types import Ints
from surffeat.errors import SurfaceError
from surffeat.surface.validation import as_numbers, check_size, checked_faces

_VTK_STRIP, _VTK_PIXEL = 6, 8
_VTK_POLYGONS = (5, 7, _VTK_PIXEL, 9)
_VTK_LAST_FLAT_CELL = 9


class Cells(NamedTuple):
    """Lists of vertex indices, end to end, and the length of each."""

    counts: Ints
    corners: np.ndarray


class Contents(NamedTuple):
    """What a file or an object holds, not yet validated. It has either triangles, or polygons and strips."""

    vertices: Any
    triangles: Any = None
    normals: Any = None
    polygons: Cells | None = None
    strips: Cells | None = None
    sensor: Any = None  # where the file says that the points were scanned from
    up: Any = None  # the direction that the format's surfaces face, unless the caller says otherwise


def contents_of(mesh: Any) -> Contents | None:
    """Take apart a trimesh, Open3D, PyVista, PyTorch Geometric, GIFTI or nilearn object. None for anything else."""
    return next((_CONVERTERS[name](mesh) for name in _class_names(mesh) if name in _CONVERTERS), None)


def is_known_object(mesh: Any) -> bool:
    """Whether `contents_of` takes it apart."""
    return any(name in _CONVERTERS for name in _class_names(mesh))


def is_volume(image: Any) -> bool:
    """Whether this is one of nibabel's images of voxels."""
    return ("nibabel", "SpatialImage") in _class_names(image)


def _class_names(value: Any) -> list[tuple[str, str]]:
    return [(str(base.__module__).partition(".")[0], base.__name__) for base in type(value).__mro__]


def scene_contents(scene: Any) -> Contents:
    """Every placed copy of the scene's meshes and clouds, in the order of `scene.geometry`, then of node names."""
    nodes = scene.graph.geometry_nodes
    return placed_together(
        [
            (shape, [scene.graph[node][0] for node in sorted(nodes.get(name, ()), key=str)])
            for name, geometry in scene.geometry.items()
            if (shape := contents_of(geometry))
        ]
    )


def placed_together(shapes: Sequence[tuple[Contents, Any]]) -> Contents:
    """Join a copy of each shape for each of its 4 x 4 matrices. Mirrored copies face the same side as the original."""
    check_size(
        sum(len(shape.vertices) * len(matrices) for shape, matrices in shapes),
        sum(len(shape.triangles) * len(matrices) for shape, matrices in shapes if shape.triangles is not None),
    )
    has_normals, n_vertices = any(shape.normals is not None for shape, _ in shapes), 0
    vertices, normals = [np.empty((0, 3))], []
    faces: list[Ints] = [np.empty((0, 3), np.int64)]
    for shape, matrices in shapes:
        own_faces = None if shape.triangles is None else checked_faces(shape.triangles, len(shape.vertices))
        for matrix in matrices:
            linear = matrix[:3, :3]
            vertices.append(shape.vertices @ linear.T + matrix[:3, 3])
            if own_faces is not None:
                faces.append((own_faces[:, ::-1] if np.linalg.det(linear) < 0 else own_faces) + n_vertices)
            if has_normals:
                normals.append(0 * vertices[-1] if shape.normals is None else shape.normals @ np.linalg.pinv(linear))
            n_vertices += len(shape.vertices)
    return Contents(np.concatenate(vertices), np.concatenate(faces), np.concatenate(normals) if normals else None)


def _open3d_mesh(mesh: Any) -> Contents:
    if hasattr(mesh, "vertex"):
        return _open3d_tensors(mesh.vertex, mesh.triangle)
    return Contents(mesh.vertices, mesh.triangles, mesh.vertex_normals if mesh.has_vertex_normals() else None)


def _open3d_cloud(cloud: Any) -> Contents:
    if hasattr(cloud, "point"):
        return _open3d_tensors(cloud.point, {})
    return Contents(cloud.points, normals=cloud.normals if cloud.has_normals() else None)


def _open3d_tensors(of_points: Any, of_faces: Any) -> Contents:
    wanted = (of_points, "positions"), (of_faces, "indices"), (of_points, "normals")
    vertices, faces, normals = (arrays[key].cpu().numpy() if key in arrays else None for arrays, key in wanted)
    return Contents([] if vertices is None else vertices, faces, normals)


def pyvista_contents(mesh: Any) -> Contents:
    normals = mesh.point_data.active_normals
    if normals is None:
        normals = mesh.point_data.get("Normals")
    if not mesh.n_cells:
        return Contents(mesh.points, normals=normals)
    if hasattr(mesh, "GetPolys"):
        return Contents(mesh.points, None, normals, _vtk_cells(mesh.GetPolys()), _vtk_cells(mesh.GetStrips()))
    grid = mesh if mesh.IsA("vtkUnstructuredGrid") else mesh.cast_to_unstructured_grid()
    types, (counts, corners) = grid.celltypes, _vtk_cells(grid.GetCells())
    if len(types) != len(counts) or (counts[types == _VTK_PIXEL] != 4).any():
        raise SurfaceError("the cell types do not match the cells")
    if (types > _VTK_LAST_FLAT_CELL).any():
        raise SurfaceError(
            f"cell {np.argmax(types > _VTK_LAST_FLAT_CELL)} is a solid or curved cell, not a polygon: "
            "take the surface first, with PyVista's extract_surface()"
        )
    last = counts.cumsum()[types == _VTK_PIXEL] - 1  # a pixel's corners come row by row
    corners[last - 1], corners[last] = corners[last], corners[last - 1]
    polygons, strips = (
        Cells(counts[chosen], corners[np.repeat(chosen, counts)])
        for chosen in (np.isin(types, _VTK_POLYGONS), types == _VTK_STRIP)
    )
    return Contents(grid.points, None, normals, polygons, strips)


def _vtk_cells(cells: Any) -> Cells:
    counts: np.ndarray = np.diff(np.array(cells.GetOffsetsArray(), np.int64))
    corners = np.array(cells.GetConnectivityArray(), np.int64)
    if (counts < 0).any() or counts.sum() != len(corners):
        raise SurfaceError("the cells' offsets do not match their list of vertex indices")
    return Cells(counts, corners)


def _pyvista_blocks(_: Any) -> Contents:
    raise SurfaceError("a MultiBlock holds several data sets: pass one of them, or its combine()")


def _geometric_data(data: Any) -> Contents:
    if getattr(data, "num_graphs", 1) > 1:
        raise SurfaceError(f"this Batch holds {data.num_graphs} shapes: pass the items of its to_data_list()")
    if data.pos is None:
        raise SurfaceError("this Data has no pos, the vertices' positions")
    faces = as_numbers(data.face, "face") if "face" in data else None
    if faces is not None and faces.size and (faces.ndim != 2 or len(faces) != 3):
        raise SurfaceError(f"the face of a Data must have shape (3, n), not {faces.shape}")
    normals = next((data[key] for key in ("normal", "norm") if key in data and data[key].shape == data.pos.shape), None)
    return Contents(data.pos, None if faces is None else faces.T, normals)


def gifti_contents(image: Any) -> Contents:
    points, triangles = (image.get_arrays_from_intent(intent) for intent in ("pointset", "triangle"))
    if len(points) != 1 or len(triangles) > 1:
        raise SurfaceError(
            f"a surface has one point set and one array of triangles, not {len(points)} and {len(triangles)}: "
            "look for the .surf.gii file"
        )
    if triangles and triangles[0].data is None:
        raise SurfaceError("the array of triangles has no data")
    return Contents(points[0].data, triangles[0].data if triangles else None)


def _nilearn_mesh(mesh: Any) -> Contents:
    return Contents(mesh.coordinates, mesh.faces)


def _nilearn_hemispheres(mesh: Any) -> Contents:
    return placed_together([(_nilearn_mesh(mesh.parts[side]), [np.eye(4)]) for side in sorted(mesh.parts)])


_CONVERTERS: dict[tuple[str, str], Callable[[Any], Contents]] = {
    ("trimesh", "Trimesh"): lambda mesh: Contents(mesh.vertices, mesh.faces),
    ("trimesh", "PointCloud"): lambda cloud: Contents(cloud.vertices),
    ("trimesh", "Scene"): scene_contents,
    ("open3d", "TriangleMesh"): _open3d_mesh,
    ("open3d", "PointCloud"): _open3d_cloud,
    ("pyvista", "DataSet"): pyvista_contents,
    ("pyvista", "MultiBlock"): _pyvista_blocks,
    ("torch_geometric", "Data"): _geometric_data,
    ("nibabel", "GiftiImage"): gifti_contents,
    ("nilearn", "SurfaceMesh"): _nilearn_mesh,
    ("nilearn", "PolyMesh"): _nilearn_hemispheres,
    ("nilearn", "SurfaceImage"): lambda image: _nilearn_hemispheres(image.mesh),
}
