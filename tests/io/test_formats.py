import re

import numpy as np
import pytest

import surffeat as sf
from surffeat import shapes
from surffeat.io import is_surface_file

from . import samples
from .samples import FACES, TEXT, VERTICES, WRITERS, assert_is_the_sample, rows, vector_areas

VARIANTS = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "cr": lambda text: text.replace(b"\n", b"\r"),
    "doubled cr": lambda text: text.replace(b"\n", b"\r\r\n"),
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "upper case": bytes.upper,
    "lower case": bytes.lower,
    "tabs": lambda text: text.replace(b" ", b"\t"),
    "runs of blanks": lambda text: text.replace(b" ", b"  \t "),
    "indented": lambda text: b"  " + text.replace(b"\n", b"\n\t "),
    "trailing blanks": lambda text: text.replace(b"\n", b" \t\n"),
    "blank lines": lambda text: b"\n" + text.replace(b"\n", b"\n\n"),
    "no last line end": bytes.rstrip,
    "dos end mark": lambda text: text + b"\x1a",
    "exponents": lambda text: re.sub(rb"-?\d\.\d{6}", lambda number: b"%+.9E" % float(number[0]), text),
    "no leading zero": lambda text: re.sub(rb"\b0(\.\d{6})", rb"\1", text),
}
POLYGON_WRITERS = {name: WRITERS[name] for name in ("a.obj", "a.off", "text.ply", "little.ply", "big.ply")}
NORMALS = VERTICES / np.linalg.norm(VERTICES, axis=1, keepdims=True)


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_gives_its_vertices_and_faces_in_order(read, name):
    assert_is_the_sample(read(name, WRITERS[name]()), name)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", TEXT)
def test_text_saved_another_way_reads_as_the_clean_file(read, name, variant):
    assert_is_the_sample(read(name, VARIANTS[variant](TEXT[name]())), name)


@pytest.mark.parametrize("name", WRITERS)
def test_file_names_may_be_upper_case_and_not_ascii(read, name):
    assert_is_the_sample(read(f"模型 é {name.upper()}", WRITERS[name]()), name)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "shift_jis"])
@pytest.mark.parametrize(
    ("name", "before"),
    [("a.obj", "o "), ("a.off", "# "), ("text.ply", "comment "), ("text.stl", "solid "), ("a.xyz", "# ")],
)
def test_names_and_comments_may_be_in_any_ascii_based_encoding(read, name, before, encoding):
    first, rest = TEXT[name]().split(b"\n", 1)
    remark = (before + "Größe… 模型表\n").encode(encoding, errors="ignore")

    assert_is_the_sample(read(name, first + b"\n" + remark + rest), name)


@pytest.mark.parametrize("name", ["a.obj", "a.off", "text.ply", "text.stl"])
def test_a_file_of_many_chunks_reads_like_a_small_one(read, name):
    vertices, faces = shapes.torus(*((70, 50) if name == "text.stl" else (150, 100)))
    vertices = np.round(vertices * 2**20) / 64

    assert_is_the_sample(read(name, TEXT[name](vertices, faces).replace(b"\n", b"\r\n")), name, vertices, faces)


def test_continued_obj_lines_are_never_split_between_chunks(read):
    vertices = np.arange(150_000.0).reshape(-1, 3)

    surface = read("a.obj", rows(vertices, "v ", separator=" \\\r\n"))

    np.testing.assert_array_equal(surface.vertices, vertices)


@pytest.mark.parametrize("form", ["{!r}", "{:.17e}", "{:.6f}", "{:.9g}", "{:.18e}"])
def test_numbers_are_rounded_as_python_rounds_them(read, form):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(5000, 3)) * 10.0 ** rng.integers(-90, 10 if "f" in form else 90, (5000, 3))
    text = rows(numbers.tolist(), form=form)

    surface = read("a.off", f"OFF\n5000 0 0\n{text}")

    np.testing.assert_array_equal(surface.vertices.ravel(), [float(word) for word in text.split()])


def test_obj_seams_groups_and_unused_vertices_leave_the_rows_alone(read):
    text = (
        "mtllib missing.mtl\nv 0 0 0 1 0 0\nv 9 9 9\nv 1 0 0 # red\nv 0 1 0\nvt 0 0\nvt 1 1\nvn 0 0 1\n"
        "g one\nusemtl 1\ns off\nf 1/1/1 3/2/1 4/1/1\nl 1 2\no two\nv 1 1 0\nf -3//1 -1//1 -2//1\nv 7 7 7\n"
    )

    surface = read("a.obj", text)

    assert surface.vertices.tolist() == [[0, 0, 0], [9, 9, 9], [1, 0, 0], [0, 1, 0], [1, 1, 0], [7, 7, 7]]
    assert surface.faces.tolist() == [[0, 2, 3], [2, 4, 3]]
    assert surface.normals is None


@pytest.mark.parametrize("header", ["OFF12 20 0", "OFF 12 20 30", "# made by hand\nCOFF\n# counts\n12 20", "12 20 0"])
def test_off_headers_of_every_dialect_are_read(read, header):
    body = samples.off().split(b"\n", 2)[2].replace(b"\n", b" 255 0 0\n")

    assert_is_the_sample(read("a.off", header.encode() + b"\n" + body), "a.off")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", POLYGON_WRITERS)
def test_concave_and_convex_polygons_are_covered_exactly_once(read, name, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(3, 30, 20)
    polygons = np.split(np.arange(sizes.sum()), sizes.cumsum()[:-1])
    angles = np.concatenate([(np.arange(size) + rng.random()) * 2 * np.pi / size for size in sizes])
    x, y = np.round(rng.uniform(200, 1000, len(angles)) * [np.cos(angles), np.sin(angles)])
    shoelace = sum(x[ring] @ np.roll(y[ring], -1) - y[ring] @ np.roll(x[ring], -1) for ring in polygons) / 2

    areas = vector_areas(read(name, POLYGON_WRITERS[name](np.column_stack([x, y, x + y]), polygons)))[:, 2]

    assert len(areas) == (sizes - 2).sum()
    assert areas.min() > 0
    assert areas.sum() == shoelace  # halves of whole numbers, so exact


@pytest.mark.parametrize("write", [samples.text_ply, samples.binary_ply])
def test_strips_alternate_their_winding_and_restart_at_minus_one(read, write):
    surface = read("a.ply", write(VERTICES, [[0, 1, 2, 3, 4, -1, 5, 6, 7], [8, 9, 10, 10, 11]], element="tristrips"))

    assert surface.faces.tolist() == [[0, 1, 2], [2, 1, 3], [2, 3, 4], [5, 6, 7], [8, 9, 10]]


def test_ply_properties_are_found_by_name_among_others(read):
    header = (
        "ply\nformat binary_big_endian 1.0\nelement camera 1\nproperty short zoom\nelement vertex 12\n"
        "property uchar red\nproperty double z\nproperty double x\nproperty double y\nelement face 20\n"
        "property int flags\nproperty list ushort uint vertex_index\nproperty list uchar float texcoord\nend_header\n"
    )
    points, faces = np.zeros(12, "u1,(3,)>f8"), np.zeros(20, ">i4,>u2,(3,)>u4,u1")
    points["f1"], faces["f1"], faces["f2"] = VERTICES[:, [2, 0, 1]], 3, FACES

    assert_is_the_sample(read("a.ply", header.encode() + b"\0\1" + points.tobytes() + faces.tobytes()), "a.ply")


def test_a_binary_stl_may_start_with_solid(read):
    assert_is_the_sample(read("a.stl", samples.binary_stl(title=b"solid part")), "a.stl")


def test_an_stl_of_separate_triangles_keeps_every_corner(read):
    vertices, faces = np.arange(900.0).reshape(-1, 3), np.arange(300).reshape(-1, 3)

    assert_is_the_sample(read("a.stl", samples.binary_stl(vertices, faces)), "a.stl", vertices, faces)


def test_minus_zero_is_the_same_stl_position_as_zero(read):
    vertices = np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0], [-0.0, 0, 0], [0, 0, 1]])

    assert read("a.stl", samples.binary_stl(vertices, [[0, 1, 2], [3, 4, 1]])).faces.tolist() == [[0, 1, 2], [0, 3, 1]]


@pytest.mark.parametrize(
    ("name", "header", "before"),
    [
        ("a.xyz", "", ""),
        ("a.xyz", "label x y z Nx Ny Nz\n", "7 "),
        ("a.off", "NOFF\n12 0 0\n", ""),
        (
            "a.pcd",
            "FIELDS x y z normal_x normal_y normal_z\nSIZE 4 4 4 4 4 4\nTYPE F F F F F F\nPOINTS 12\nDATA ascii\n",
            "",
        ),
        (
            "a.ply",
            "ply\nformat ascii 1.0\nelement vertex 12\n"
            + "".join(f"property float {name}\n" for name in ("x", "y", "z", "nx", "ny", "nz"))
            + "end_header\n",
            "",
        ),
    ],
)
def test_a_clouds_normals_are_read(read, name, header, before):
    surface = read(name, header + rows(np.hstack([VERTICES, NORMALS]), before, "{:.17g}"))

    np.testing.assert_array_equal(surface.vertices, VERTICES)
    np.testing.assert_array_equal(surface.normals, NORMALS)


def test_colours_in_an_xyz_file_are_not_taken_for_normals(read):
    assert read("a.xyz", rows(np.hstack([VERTICES, np.full((12, 3), 0.5)]))).normals is None


@pytest.mark.parametrize(
    "text",
    [
        "//X,Y,Z\n12\n" + rows(VERTICES, separator=","),
        "Scan of the hall\n\nx (m);y (m);z (m);\n" + rows(VERTICES, separator=";").replace("\n", ";\n") + ";;;\n",
        '"x", "y", "z"\n' + rows(VERTICES, form='"{}"', separator=", "),
        ",x,y,z\n" + rows(VERTICES, "5,", separator=","),
        "Z\tX\tY\n" + rows(VERTICES[:, [2, 0, 1]], separator="\t"),
    ],
)
def test_xyz_tables_from_spreadsheets_read_as_the_clean_file(read, text):
    assert_is_the_sample(read("a.xyz", text), "a.xyz")


@pytest.mark.parametrize("name", ["a.xyz", "text.pcd", "binary.pcd"])
def test_a_clouds_nan_point_keeps_its_row(read, name):
    vertices = VERTICES.copy()
    vertices[[0, 5]] = np.nan

    assert_is_the_sample(read(name, WRITERS[name](vertices)), name, vertices)


def test_load_passes_its_options_to_the_surface(tmp_path):
    (tmp_path / "a.obj").write_bytes(samples.obj())

    surface = sf.load(str(tmp_path / "a.obj"), weld=False, orient=False)

    assert (surface.weld, surface.orient) == (False, False)


def test_surface_files_are_told_from_their_companions_by_name():
    surfaces = ["a.OBJ", "b/c.ply", "lh.white", "rh.sphere.reg", "sub-01.surf.gii"]
    others = ["a.mtl", "._a.obj", "lh.thickness", "a.shape.gii", "a.obj.npz", "snow.white"]

    assert [name for name in surfaces + others if is_surface_file(name)] == surfaces
