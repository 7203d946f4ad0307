"""glTF and 3MF scenes, written from their specifications."""

import base64
import json
import struct
import zipfile

import numpy as np
import pytest

import surffeat as sf

from .samples import FACES, VERTICES, assert_is_the_sample

COMPONENTS = {"int16": 5122, "uint32": 5125, "float32": 5126}
PLAIN = {"attributes": {"POSITION": 0}, "indices": 1}
SHIFT = np.array([5, 0, 0])


def gltf(nodes=({"mesh": 0},), primitives=(PLAIN,), arrays=(), roots=(0,), mesh=(), uri=None):
    """The JSON and the buffer. Accessor 0 has the sample's vertices, 1 its faces, and the next ones `arrays`."""
    buffer, views, accessors = b"", [], []
    for array in (np.float32(VERTICES), np.uint32(FACES).ravel(), *arrays):
        kind = "SCALAR" if array.ndim == 1 else f"VEC{array.shape[1]}"
        accessors.append(
            {"bufferView": len(views), "componentType": COMPONENTS[array.dtype.name], "count": len(array), "type": kind}
        )
        views.append({"buffer": 0, "byteOffset": len(buffer), "byteLength": array.nbytes})
        buffer += array.tobytes()
    header = {"asset": {"version": "2.0"}, "bufferViews": views, "accessors": accessors, "nodes": nodes}
    header |= {"meshes": [{"primitives": primitives, **dict(mesh)}], "scenes": [{"nodes": roots}]}
    header["buffers"] = [{"byteLength": len(buffer)} | ({"uri": uri} if uri else {})]
    return header, buffer


def glb(header, buffer):
    text = json.dumps(header).encode()
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(buffer), b"BIN") + buffer
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


INSTANCES = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 2}}}
MORPHING = {"primitives": [PLAIN | {"targets": [{"POSITION": 0}]}], "mesh": {"weights": [1]}}


@pytest.mark.parametrize(
    ("scene", "copies"),
    [
        ({"nodes": [{"children": [1], "scale": [0.01] * 3}, {"mesh": 0, "skin": 0}]}, [VERTICES]),
        ({"nodes": [{"mesh": 0, "camera": 0, "translation": [5, 0, 0]}]}, [VERTICES + SHIFT]),
        ({"nodes": [{"camera": 0, "translation": [5, 0, 0], "children": [1]}, {"mesh": 0}]}, [VERTICES + SHIFT]),
        (MORPHING, [2 * VERTICES]),
        (MORPHING | {"nodes": [{"mesh": 0, "weights": [0.5]}]}, [1.5 * VERTICES]),
        (
            {
                "nodes": [{"mesh": 0, "scale": [2] * 3, "extensions": INSTANCES}],
                "arrays": [np.float32([SHIFT, -SHIFT])],
            },
            [2 * (VERTICES + SHIFT), 2 * (VERTICES - SHIFT)],
        ),
        (
            {"nodes": [{"mesh": 0, "scale": [2, 1, 1], "rotation": [0.5] * 4, "translation": [5, 0, 0]}]},
            [np.roll(VERTICES * [2, 1, 1], 1, axis=1) + SHIFT],
        ),
        (
            {"nodes": [{"mesh": 0, "name": "b"}, {"mesh": 0, "name": "a", "scale": [2] * 3}], "roots": [0, 1]},
            [2 * VERTICES, VERTICES],
        ),
        (
            {
                "primitives": [PLAIN | {"indices": 2}, PLAIN | {"indices": 3}],
                "arrays": np.uint32(FACES).reshape(2, -1),
            },
            [VERTICES],
        ),
    ],
    ids=["skin", "camera", "camera's child", "morph", "node's morph", "instances", "steps", "names", "two materials"],
)
def test_a_gltf_scene_gives_what_a_viewer_shows(read, scene, copies):
    surface = read("a.glb", glb(*gltf(**scene)))

    np.testing.assert_allclose(surface.vertices, np.vstack(copies), atol=1e-12)
    np.testing.assert_array_equal(surface.faces, np.vstack([FACES + 12 * i for i in range(len(copies))]))


def test_the_normals_of_gltf_points_stay_perpendicular_under_a_stretch(read):
    points = {"attributes": {"POSITION": 0, "NORMAL": 0}, "mode": 0}
    surface = read("a.glb", glb(*gltf([{"mesh": 0, "scale": [-2, 1, 1]}], [points])))

    np.testing.assert_allclose(surface.normals, VERTICES / [-2, 1, 1])


@pytest.mark.parametrize(("mode", "faces"), [(5, [[0, 1, 2], [2, 1, 3]]), (6, [[0, 1, 2], [0, 2, 3]])])
def test_gltf_strips_and_fans_become_triangles(read, mode, faces):
    scene = gltf(primitives=[PLAIN | {"indices": 2, "mode": mode}], arrays=[np.arange(4, dtype=np.uint32)])

    assert read("a.glb", glb(*scene)).faces.tolist() == faces


def test_quantised_interleaved_and_sparse_positions_are_decoded(read):
    padded = np.int16(np.column_stack([VERTICES * 64, np.zeros(12)]))
    arrays = padded, np.uint32([3]), np.int16([[1, 2, 3]])
    header, buffer = gltf(primitives=[PLAIN | {"attributes": {"POSITION": 2}}], arrays=arrays)
    sparse = {"count": 1, "indices": {"bufferView": 3, "componentType": 5125}, "values": {"bufferView": 4}}
    header["accessors"][2] |= {"type": "VEC3", "normalized": True, "sparse": sparse}
    header["bufferViews"][2]["byteStride"] = 8
    padded[3, :3] = 1, 2, 3

    np.testing.assert_allclose(read("a.glb", glb(header, buffer)).vertices, padded[:, :3] / 32767)


def test_a_gltf_index_may_be_written_with_a_point(read):
    assert_is_the_sample(read("a.glb", glb(*gltf([{"mesh": 0.0}], roots=[0.0]))), "a.glb")


def test_a_gltf_buffer_may_be_embedded_or_lie_beside_the_file(read, tmp_path):
    buffer = gltf()[1]
    (tmp_path / "my data.bin").write_bytes(buffer)

    for uri in ("my%20data.bin", "data:application/octet-stream;base64," + base64.b64encode(buffer).decode()):
        assert_is_the_sample(read("a.gltf", json.dumps(gltf(uri=uri)[0])), "a.gltf")


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (gltf(uri="gone.bin"), r"gone\.bin, which is missing"),
        (gltf(uri="../a.bin"), "only files in this file's folder"),
        (gltf([{"mesh": 0, "children": [0]}]), "node 0 is in the scene twice"),
        (gltf([{"mesh": -1}]), "meshes have no entry -1"),
        ((gltf()[0] | {"extensionsRequired": ["KHR_draco_mesh_compression"]}, b""), "compressed with KHR_draco"),
    ],
)
def test_a_gltf_file_that_cannot_be_read_says_why(read, scene, message):
    with pytest.raises(sf.SurfaceError, match=message):
        read("a.glb", glb(*scene))


def test_a_3mf_build_gives_each_placed_copy(tmp_path):
    pytest.importorskip("lxml")
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in VERTICES)
    faces = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in FACES)
    with zipfile.ZipFile(tmp_path / "a.3mf", "w") as archive:
        archive.writestr(
            "3D/3dmodel.model",
            '<model unit="millimeter" xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02"><resources>'
            f'<object id="1"><mesh><vertices>{vertices}</vertices><triangles>{faces}</triangles></mesh></object>'
            '</resources><build><item objectid="1"/><item objectid="1" transform="1 0 0 0 1 0 0 0 1 5 0 0"/></build>'
            "</model>",
        )

    both = np.vstack([VERTICES, VERTICES + SHIFT]), np.vstack([FACES, FACES + 12])
    assert_is_the_sample(sf.load(tmp_path / "a.3mf"), "a.3mf", *both)
