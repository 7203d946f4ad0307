import json

import igl
import numpy as np
import pytest

import surffeat as sf
from surffeat.io import is_surface_file

from .samples import SUFFIXES


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_files_of_real_tools_match_their_recorded_counts_and_vertices(data, suffix):
    expected = json.loads((data / "formats" / "expected.json").read_text())
    names = [name for name in expected if name.lower().endswith(f".{suffix}")]
    assert names
    for name in names:
        surface, wanted = sf.load(data / "formats" / name), expected[name]

        assert surface.n_vertices == wanted["n_vertices"], name
        assert (0 if surface.is_cloud else len(surface.faces)) == wanted["n_triangles"], name
        for row, key in ((0, "first_vertex"), (-1, "last_vertex")):
            if key in wanted:  # rounded, but UTM coordinates that went through float32 would be far outside this bound
                np.testing.assert_allclose(surface.vertices[row], wanted[key], rtol=0, atol=1e-5, err_msg=name)


def test_all_63_samples_are_recognised_by_name(data):
    found = {path.name for path in (data / "formats").iterdir() if is_surface_file(path)}

    assert found == set(json.loads((data / "formats" / "expected.json").read_text()))
    assert len(found) == 63


@pytest.mark.parametrize("name", ["spot.obj", "cow.obj", "stanford-bunny.obj"])
def test_real_meshes_equal_libigls_reading_bit_for_bit(data, name):
    vertices, faces = igl.read_triangle_mesh(data / "meshes" / name)

    surface = sf.load(data / "meshes" / name)

    np.testing.assert_array_equal(surface.vertices, vertices)
    np.testing.assert_array_equal(surface.faces, faces)


def test_the_strips_of_igea_make_a_closed_consistently_wound_sphere(data):
    surface = sf.load(data / "meshes" / "igea.ply")

    start, end, n = surface.faces.ravel(), np.roll(surface.faces, 1, axis=1).ravel(), surface.n_vertices
    assert (n, len(surface.faces)) == (134_345, 2 * 134_345 - 4)
    np.testing.assert_array_equal(np.sort(start * n + end), np.sort(end * n + start))


@pytest.mark.parametrize(
    ("name", "n_vertices", "n_faces", "width"),
    [
        *(
            (f"made_{name}", 162, 320, 2)
            for name in ("skinned.glb", "shared_positions.glb", "zipped.surf.gii.gz", "lh.white")
        ),
        ("made_morph_weight.glb", 162, 320, 4),
        ("made_instanced.glb", 486, 960, 12),
        ("made_camera_and_mesh.glb", 324, 640, 7),
        ("made_child_of_camera.glb", 324, 640, 7),
        *((f"made_{name}.ply", 4, 4, 1) for name in ("wrapped", "extra_values", "msvc_nan")),
        ("made_wrapped.off", 4, 4, 1),
        ("made_title_says_points.vtk", 4, 4, 1),
    ],
)
def test_an_awkward_file_gives_its_closed_shapes(data, name, n_vertices, n_faces, width):
    surface = sf.load(data / "misread" / name)

    assert (surface.n_vertices, len(surface.faces)) == (n_vertices, n_faces)
    assert np.ptp(surface.vertices[:, 0]) == pytest.approx(width)
    assert not surface.repairs
    assert not surface.boundary.any()


@pytest.mark.parametrize(
    ("name", "sign"),
    [("points_with_normals.glb", -1), ("f4_points_f8_normals.pcd", 1), ("f8_points_f4_normals.pcd", 1)],
)
def test_an_awkward_cloud_keeps_its_normals(data, name, sign):
    surface = sf.load(data / "misread" / f"made_{name}")

    np.testing.assert_allclose(surface.normals, sign * surface.vertices, atol=1e-7)
