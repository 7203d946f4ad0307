"""PCD and LAS files, and the side that their points face."""

import struct

import numpy as np
import pytest

import surffeat as sf

from . import samples
from .samples import VERTICES


def lzf_literals(data):
    return b"".join(bytes([len(run) - 1]) + run for run in (data[at : at + 32] for at in range(0, len(data), 32)))


def packed_pcd(sizes=(4, 4)):
    header = "FIELDS x y z normal_x normal_y normal_z\nSIZE {0} {0} {0} {1} {1} {1}\nTYPE F F F F F F\nPOINTS 12\n"
    data = VERTICES.T.astype(f"<f{sizes[0]}").tobytes() + (-VERTICES.T).astype(f"<f{sizes[1]}").tobytes()
    packed = lzf_literals(data)
    return (
        (header.format(*sizes) + "DATA binary_compressed\n").encode()
        + struct.pack("<II", len(packed), len(data))
        + packed
    )


@pytest.mark.parametrize("sizes", [(4, 8), (8, 4)])
def test_a_compressed_pcd_may_mix_float_sizes(read, sizes):
    surface = read("a.pcd", packed_pcd(sizes))

    np.testing.assert_array_equal(surface.vertices, VERTICES)
    np.testing.assert_array_equal(surface.normals, -VERTICES)


def test_long_and_overlapping_repeats_decompress_as_open3d_wrote_them(tmp_path):
    o3d = pytest.importorskip("open3d")
    points = np.mgrid[:40, :50, :3].reshape(3, -1).T / 8
    o3d.io.write_point_cloud(
        str(tmp_path / "a.pcd"), o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points)), compressed=True
    )

    np.testing.assert_array_equal(sf.load(tmp_path / "a.pcd").vertices, points)


def test_a_repeat_from_before_the_start_is_named_as_damage(read):
    content = bytearray(packed_pcd())
    content[content.index(b"compressed\n") + 19] = 0xFF

    with pytest.raises(sf.SurfaceError, match="its points do not decompress"):
        read("a.pcd", bytes(content))


def test_a_pcds_viewpoint_is_the_sensor_unless_the_caller_names_a_side(read, tmp_path):
    def with_viewpoint(numbers):
        return read("a.pcd", samples.text_pcd().replace(b"POINTS", b"VIEWPOINT %b 1 0 0 0\nPOINTS" % numbers))

    assert with_viewpoint(b"nan 0 0").sensor is None
    assert with_viewpoint(b"1 2 3.5").sensor.tolist() == [1, 2, 3.5]
    assert sf.load(tmp_path / "a.pcd", up=(0, 1, 0)).sensor is None


def test_stored_normals_are_turned_to_the_callers_viewpoint(tmp_path):
    (tmp_path / "a.pcd").write_bytes(packed_pcd())

    np.testing.assert_array_equal(sf.load(tmp_path / "a.pcd", viewpoint=2 * VERTICES).normals, VERTICES)


@pytest.fixture(params=["a.las", "a.laz"])
def survey(request, tmp_path):
    laspy = pytest.importorskip("laspy")
    points = np.round(np.random.default_rng(0).uniform(0, 50, (2000, 3)) + np.array([5e5, 5.4e6, 300]), 3)
    file = laspy.create(point_format=6)
    file.header.offsets, file.header.scales = [5e5, 5.4e6, 0], [0.001] * 3
    file.x, file.y, file.z = points.T
    file.write(tmp_path / request.param, laz_backend=laspy.LazBackend.Lazrs)
    return tmp_path / request.param, points


def test_a_survey_keeps_its_millimetres_and_faces_up_unless_told_otherwise(survey):
    path, points = survey

    np.testing.assert_allclose(sf.load(path).vertices, points, rtol=0, atol=1e-8)
    assert sf.load(path).up.tolist() == [0, 0, 1]
    assert sf.load(path, viewpoint=(0, 0, 0)).up is None


@pytest.mark.parametrize("part", [0.01, 0.5, 0.9])
def test_a_truncated_survey_is_refused(survey, read, part):
    content = survey[0].read_bytes()

    with pytest.raises(sf.SurfaceError, match=r"truncated|damaged"):
        read(survey[0].name, content[: int(len(content) * part)])
