"""Files written by the real libraries."""

import gzip
import multiprocessing
import os
import re
import struct
import sys
import threading
import warnings

import numpy as np
import pytest
import trimesh

import surffeat as sf

from .samples import FACES, VERTICES, assert_is_the_sample


def write_trimesh(path):
    trimesh.Trimesh(VERTICES, FACES, process=False).export(path)


def write_pyvista(path):
    pytest.importorskip("pyvista").PolyData.from_regular_faces(VERTICES, FACES).save(
        path, binary="text" not in path.name
    )


def write_open3d(path):
    o3d = pytest.importorskip("open3d")
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(VERTICES))
    o3d.io.write_point_cloud(str(path), cloud, write_ascii="text" in path.name, compressed="packed" in path.name)


def write_gifti(path):
    gifti = pytest.importorskip("nibabel.gifti")
    arrays = (VERTICES.astype(np.float32), "pointset"), (FACES.astype(np.int32), "triangle")
    gifti.GiftiImage(darrays=[gifti.GiftiDataArray(*array) for array in arrays]).to_filename(path)


def write_freesurfer(path):
    pytest.importorskip("nibabel.freesurfer").write_geometry(path, VERTICES, FACES, create_stamp="created by a test")


WRITERS = {
    **dict.fromkeys(["a.glb", "a.off", "a.ply", "a.stl"], write_trimesh),
    **dict.fromkeys(["text.vtk", "a.vtk", "text.vtp", "a.vtp", "text.ply"], write_pyvista),
    **dict.fromkeys(["text.pcd", "a.pcd", "packed.pcd"], write_open3d),
    "a.surf.gii": write_gifti,
    **dict.fromkeys(["lh.white", "cortex"], write_freesurfer),
}


@pytest.fixture
def written(tmp_path):
    def content(name):
        WRITERS[name](tmp_path / name)
        return (tmp_path / name).read_bytes()

    return content


@pytest.mark.parametrize("name", WRITERS)
def test_a_librarys_file_gives_its_vertices_and_faces_in_order(read, written, name):
    assert_is_the_sample(read(f"模型 é {name.upper()}", written(name)), name)


@pytest.mark.parametrize("part", [0.1, 0.5, 0.75, 0.9])
@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_refused_and_nothing_is_printed(read, written, capfd, name, part):
    content = written(name)

    with pytest.raises(sf.SurfaceError, match=f"{name}: .*(truncated|damaged)"):
        read(name, content[: int(len(content) * part)])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["text.vtk", "text.vtp"])
def test_a_word_in_a_vtk_file_is_refused(read, written, name):
    with pytest.raises(sf.SurfaceError, match="damaged"):
        read(name, written(name).replace(b"%.10g" % VERTICES[4, 0], b"oops", 1))


@pytest.mark.parametrize(
    ("name", "truth", "lie"),
    [
        ("a.vtk", b"POINTS 12", b"POINTS 200000000"),
        ("text.vtk", b"POLYGONS 21 60", b"POLYGONS 21 200000000"),
        ("a.vtp", b'NumberOfPoints="12"', b'NumberOfPoints="200000000"'),
        ("a.surf.gii", b'Dim0="12"', b'Dim0="200000000"'),
        ("lh.white", struct.pack(">II", 12, 20), struct.pack(">II", 200_000_000, 20)),
    ],
)
def test_a_lying_header_never_reaches_the_library(read, written, name, truth, lie):
    with pytest.raises(sf.SurfaceError, match="promises 200,000,000"):
        read(name, written(name).replace(truth, lie))


def test_a_text_vtk_file_cut_among_its_points_never_gives_made_up_ones(read, written):
    content = written("text.vtk")

    for end in range(content.index(b"POINTS"), content.index(b"POLYGONS") - 20):
        with pytest.raises(sf.SurfaceError):
            read("a.vtk", content[:end])
    assert_is_the_sample(read("a.vtk", content.rstrip()), "a.vtk")


def test_a_vtk_grid_cut_before_its_cell_types_is_not_taken_for_a_cloud(read):
    pytest.importorskip("pyvista")
    text = "# vtk DataFile Version 3.0\nt\nASCII\nDATASET UNSTRUCTURED_GRID\nPOINTS 3 float\n0 0 0 1 0 0 0 1 0\n"

    assert read("a.vtk", text + "CELLS 1 4\n3 0 1 2\nCELL_TYPES 1\n5\n").faces.tolist() == [[0, 1, 2]]
    with pytest.raises(sf.SurfaceError, match="truncated"):
        read("a.vtk", text + "CELLS 1 4\n3 0 1 2\n")


def test_a_lying_glb_accessor_is_refused(read, written):
    content = written("a.glb")
    end = 20 + struct.unpack_from("<I", content, 12)[0]
    header = re.sub(rb'"count": ?12', b'"count":200000000', content[20:end])

    with pytest.raises(sf.SurfaceError, match="promises 200,000,000"):
        read("a.glb", content[:12] + struct.pack("<I", len(header)) + b"JSON" + header + content[end:])


def test_a_gifti_file_of_values_points_to_the_surface_file(read):
    gifti = pytest.importorskip("nibabel.gifti")
    image = gifti.GiftiImage(darrays=[gifti.GiftiDataArray(np.zeros(12, np.float32), "shape")])

    with pytest.raises(sf.SurfaceError, match=r"look for the \.surf\.gii file"):
        read("a.gii", image.to_bytes())


@pytest.mark.parametrize(("name", "module"), [("a.vtp", "pyvista"), ("a.gii", "nibabel.gifti")])
def test_a_missing_extra_gives_the_install_command(read, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)

    with pytest.raises(ImportError, match=rf"pip install .*\[{module.partition('.')[0]}\]"):
        read(name, "<?xml")


@pytest.mark.parametrize("name", WRITERS)
def test_a_librarys_file_may_be_gzipped(read, written, name):
    assert_is_the_sample(read(f"{name}.gz", gzip.compress(written(name))), name)


@pytest.mark.parametrize("title", [b"Points 2024 scan", b"CELLS 1 5", b"ASCII ", b""])
@pytest.mark.parametrize("name", ["text.vtk", "a.vtk"])
def test_a_vtk_title_may_say_anything(read, written, name, title):
    assert_is_the_sample(read(name, written(name).replace(b"vtk output", title, 1)), name)


@pytest.mark.parametrize("line_end", [b"\r", b"\r\n"])
def test_a_text_vtk_file_may_have_any_line_ends(read, written, line_end):
    assert_is_the_sample(read("a.vtk", written("text.vtk").replace(b"\n", line_end)), "a.vtk")


def test_a_freesurfer_comment_may_be_in_any_encoding(read, written):
    assert_is_the_sample(read("lh.white", written("lh.white").replace(b"created", b"cr\xe9\xe9")), "lh.white")


@pytest.mark.filterwarnings("error")
def test_gifti_with_a_wrong_array_count_is_read_without_a_warning_or_a_change_of_filters(read, written, monkeypatch):
    content = written("a.surf.gii").replace(b'NumberOfDataArrays="2"', b'NumberOfDataArrays="3"')

    with monkeypatch.context() as patch:
        patch.delattr(warnings, "catch_warnings")
        assert_is_the_sample(read("a.gii", content), "a.gii")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_forked_during_a_vtk_read_can_read_too(written, tmp_path, monkeypatch):
    written("a.vtp")
    from surffeat.io import vtk

    is_reading, may_go_on, contents = threading.Event(), threading.Event(), vtk.pyvista_contents

    def pause_once(mesh):
        if not is_reading.is_set():
            is_reading.set()
            may_go_on.wait()
        return contents(mesh)

    monkeypatch.setattr(vtk, "pyvista_contents", pause_once)
    threading.Thread(target=sf.load, args=[tmp_path / "a.vtp"], daemon=True).start()
    assert is_reading.wait(60)
    child = multiprocessing.get_context("fork").Process(target=sf.load, args=[tmp_path / "a.vtp"], daemon=True)
    child.start()
    may_go_on.set()
    child.join(30)
    assert child.exitcode == 0
