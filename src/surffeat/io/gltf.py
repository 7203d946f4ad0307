"""glTF 2.0 scenes, as .gltf or .glb. trimesh misplaces skins, and drops morphs, instances and cameras' meshes."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from surffeat._types import Floats, Ints
from surffeat.errors import SurfaceError
from surffeat.io._gltf_file import GltfFile
from surffeat.io._library import reading
from surffeat.io._polygons import unstrip
from surffeat.surface.objects import Cells, Contents, placed_together
from surffeat.surface.validation import check_size

_POINTS, _TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6
_Json = dict[str, Any]


def read(data: bytes, folder: Path) -> Contents:
    """Read every mesh that the scene places, with its node's transform and its default morph weights applied."""
    with reading("glTF"):
        file, copies = GltfFile(data, folder), defaultdict(list)
        for index, node, matrix in _nodes(file):
            if "mesh" in node:
                copies[node["mesh"]].append((node.get("name", str(index)), index, node, matrix))
        shapes, n_vertices, n_faces = [], 0, 0
        for index in sorted(copies):
            mesh = file.item("meshes", index)
            for primitives in _by_vertex_list(mesh):
                for *_, node, matrix in sorted(copies[index]):
                    shape = _shape(file, primitives, node.get("weights", mesh.get("weights", ())))
                    matrices = _placements(file, node, matrix)
                    n_vertices += len(matrices) * len(shape.vertices)
                    n_faces += len(matrices) * len(shape.triangles)
                    check_size(n_vertices, n_faces)
                    shapes.append((shape, matrices))
        return placed_together(shapes)


def _nodes(file: GltfFile) -> Iterator[tuple[int, _Json, Floats]]:
    """Each node of the default scene, with its index and its transform to the world."""
    if file.header.get("scenes"):
        roots = file.item("scenes", file.header.get("scene", 0)).get("nodes", ())
    else:
        nodes = file.header.get("nodes", ())
        roots = set(range(len(nodes))).difference(*(node.get("children", ()) for node in nodes))
    waiting, seen = [(root, np.eye(4)) for root in roots], set()
    while waiting:
        index, parent = waiting.pop()
        if index in seen:
            raise SurfaceError(f"the file is damaged: node {index} is in the scene twice")
        seen.add(index)
        node = file.item("nodes", index)
        own = np.reshape(node["matrix"], (4, 4)).T if "matrix" in node else _composed(node)[0]
        yield index, node, parent @ own
        waiting += [(child, parent @ own) for child in node.get("children", ())]


def _composed(steps: _Json) -> Floats:
    """(k, 4, 4) the matrices that scale, rotate and then translate. Each step has one row, or k."""
    linear = np.atleast_2d(steps.get("scale", (1, 1, 1)))[:, None] * np.eye(3)
    if "rotation" in steps:
        linear = Rotation.from_quat(np.array(steps["rotation"], float)).as_matrix() @ linear
    translation = np.atleast_2d(steps.get("translation", (0, 0, 0)))
    matrices = np.tile(np.eye(4), (max(len(linear), len(translation)), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = linear, translation
    return matrices


def _placements(file: GltfFile, node: _Json, matrix: Floats) -> Floats:
    if "skin" in node:  # glTF ignores this node's transform, and the mesh is stored in its bind pose
        return np.eye(4)[None]
    instances = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
    names = [name for name in ("TRANSLATION", "ROTATION", "SCALE") if name in instances]
    return matrix @ _composed({name.lower(): file.array(instances[name]) for name in names})


def _by_vertex_list(mesh: _Json) -> list[list[_Json]]:
    """The primitives that are not lines, grouped by their positions: a mesh has one primitive for each material."""
    groups = defaultdict(list)
    for primitive in mesh["primitives"]:
        if primitive.get("mode", _TRIANGLES) in (_POINTS, _TRIANGLES, _STRIP, _FAN):
            sources = primitive["attributes"], *primitive.get("targets", ())
            groups[tuple(source.get("POSITION") for source in sources)].append(primitive)
    return list(groups.values())


def _shape(file: GltfFile, primitives: list[_Json], weights: list[float]) -> Contents:
    def morphed(name: str) -> Floats:
        values = file.array(primitives[0]["attributes"][name])
        for weight, target in zip(weights, primitives[0].get("targets", ()), strict=False):
            if weight and name in target:
                values = values + weight * file.array(target[name], n_zeros=len(values))
        return values

    vertices = morphed("POSITION")
    faces = np.concatenate([_triangles(file, primitive, len(vertices)) for primitive in primitives])
    has_normals = not len(faces) and "NORMAL" in primitives[0]["attributes"]
    return Contents(vertices, faces, morphed("NORMAL") if has_normals else None)


def _triangles(file: GltfFile, primitive: _Json, n_vertices: int) -> Ints:
    mode = primitive.get("mode", _TRIANGLES)
    if mode == _POINTS:
        return np.empty((0, 3), np.uint8)
    corners = file.array(primitive["indices"]).ravel() if "indices" in primitive else np.arange(n_vertices)
    if mode == _STRIP:
        return unstrip(n_vertices, Cells(np.array([len(corners)]), corners))
    if mode == _FAN:
        return np.column_stack(np.broadcast_arrays(corners[:1], corners[1:-1], corners[2:]))
    return corners.reshape(-1, 3)
