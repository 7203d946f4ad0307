import re
import struct
import tracemalloc

import numpy as np
import pytest

import surffeat as sf
from surffeat.io import as_surface

from . import samples
from .samples import FACES, SUFFIXES, TEXT, VERTICES, WRITERS

INDEXED = ["a.obj", "a.off", "text.ply", "little.ply", "big.ply"]


def changed(array, place, value):
    table = array.tolist()
    table[place[0]][place[1]] = value
    return table


@pytest.mark.parametrize("extension", SUFFIXES)
def test_an_empty_file_is_named_as_empty(read, extension):
    with pytest.raises(sf.SurfaceError, match=rf"a\.{extension}: the file is empty"):
        read(f"a.{extension}", b"")


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_with_no_vertices_is_named_as_empty(read, name):
    with pytest.raises(sf.SurfaceError, match=r"empty|no line holds a point"):
        read(name, WRITERS[name](*[VERTICES[:0], []][: 1 if name.endswith(("xyz", "pcd")) else 2]) or b"# none\n")


@pytest.mark.parametrize("part", [0.5, 0.7, 0.9])
@pytest.mark.parametrize("name", [name for name in WRITERS if name not in ("a.obj", "a.xyz")])
def test_a_truncated_file_is_named_as_truncated(read, name, part):
    content = WRITERS[name]()

    with pytest.raises(sf.SurfaceError, match=f"{name}: .*truncated"):
        read(name, content[: int(len(content) * part)])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.obj", "v 0 0 0\nv 1 0", "line 2: a vertex needs three coordinates"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2", "line 4: a face needs at least three corners"),
        ("a.xyz", "0 0 0\n1 0", "line 2 has 2 values, and line 1 has 3"),
        ("a.xyz", "3\n0 0 0\n1 0 0\n", "line 1 promises 3 points, and the file has 2"),
    ],
)
def test_a_format_without_counts_names_the_line_where_it_was_cut(read, name, text, message):
    with pytest.raises(sf.SurfaceError, match=message):
        read(name, text)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("word", ["oops", "1.2.3", "1e", "--1", "1.#INF", "0x10", "1_0", "\N{MINUS SIGN}1.5"])
@pytest.mark.parametrize("name", TEXT)
def test_a_word_in_place_of_a_number_is_quoted_with_its_line(read, name, word, line_end):
    for column in range(3):
        number = b"9.500000"
        clean = TEXT[name](np.array(changed(VERTICES, (4, column), 9.5)))
        line = 1 + clean[: clean.index(number)].count(b"\n")

        with pytest.raises(sf.SurfaceError, match=f"{name}: line {line}: '{re.escape(word)}' is not a number"):
            read(name, clean.replace(number, word.encode()).replace(b"\n", line_end))


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "#NAME?"])
@pytest.mark.parametrize("text", ["x,y,z\n{0},{0},{0}\n1,2,3\n", "1\t2\t3\n{0}\t5\t6\n"])
def test_a_spreadsheets_error_cell_is_not_skipped_as_a_comment(read, text, cell):
    with pytest.raises(sf.SurfaceError, match=f"line 2: '{re.escape(cell)}' is not a number"):
        read("a.xyz", text.format(cell))


def test_the_line_is_right_far_into_a_file(read):
    with pytest.raises(sf.SurfaceError, match="line 200001: 'x' is not a number"):
        read("a.obj", "v 1 2 3\r\n\r\n" * 100_000 + "v 1 x 3\r\n")


@pytest.mark.parametrize("name", ["a.obj", "a.off", "text.ply", "text.stl", "text.pcd"])
def test_decimal_commas_are_named(read, name):
    with pytest.raises(sf.SurfaceError, match=r"line \d+: .* has a decimal comma"):
        read(name, re.sub(rb"\.(\d{6})", rb",\1", TEXT[name]()))


@pytest.mark.parametrize("name", TEXT)
def test_utf16_is_named(read, name):
    with pytest.raises(sf.SurfaceError, match="UTF-16: save it as UTF-8"):
        read(name, TEXT[name]().decode().encode("utf-16"))


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("name", [*INDEXED, "text.stl", "binary.stl"])
def test_a_used_vertex_that_is_not_finite_is_named(read, name, value):
    with pytest.raises(sf.SurfaceError, match=rf"{name}: vertex \d+ .*NaN, infinite.* face \d+"):
        read(name, WRITERS[name](np.array(changed(VERTICES, (4, 1), value)), FACES))


@pytest.mark.parametrize("index", [-20, 1.5, 99])
@pytest.mark.parametrize("with_quad", [False, True])
@pytest.mark.parametrize("name", ["a.obj", "a.off", "text.ply"])
def test_a_negative_fractional_or_too_large_index_is_placed(read, name, with_quad, index):
    faces = changed(FACES, (7, 1), index) + with_quad * [[0, 1, 2, 3]]

    with pytest.raises(sf.SurfaceError, match="line 20: .*index" if name == "a.obj" else "face 7 .*index"):
        read(name, WRITERS[name](VERTICES, faces))


@pytest.mark.parametrize("name", INDEXED[1:])
def test_one_based_faces_in_a_file_are_named(read, name):
    with pytest.raises(sf.SurfaceError, match=r"face \d+ .*1-based"):
        read(name, WRITERS[name](VERTICES, FACES + 1))


def test_zero_based_faces_in_an_obj_file_are_refused(read):
    with pytest.raises(sf.SurfaceError, match=r"line \d+: a face has the index 0, .* from 1 to 12"):
        read("a.obj", samples.obj(VERTICES, FACES - 1))


@pytest.mark.parametrize(
    ("mesh", "message"),
    [
        ((VERTICES.T, FACES), r"vertices .*\(3, 12\).*transposed"),
        ((VERTICES, FACES.T), r"faces .*\(3, 20\).*transposed"),
        (VERTICES.T, "transposed"),
        ((FACES, VERTICES), "face 0 .*not a whole number"),
        ((VERTICES, changed(FACES, (7, 1), 1.5)), "face 7 .*not a whole number"),
        ((VERTICES, changed(FACES, (7, 1), np.nan)), "face 7 .*not a whole number"),
        ((VERTICES, changed(FACES, (7, 1), -1)), "face 7 .*negative"),
        ((VERTICES, FACES + 1), r"face \d+ .*1-based"),
        ((changed(VERTICES, (4, 1), np.nan), FACES), "vertex 4 .*NaN"),
        (np.full((5, 3), np.nan), "every point.*NaN"),
        ((changed(VERTICES, (4, 1), "oops"), FACES), "vertices must hold real numbers"),
        ((VERTICES, FACES, VERTICES), "normals="),
        ([], "empty"),
        (None, "NoneType"),
        ({"vertices": VERTICES}, "dict"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause_and_the_place(mesh, message):
    with pytest.raises(sf.SurfaceError, match=message):
        as_surface(mesh)


def lying_files(count):
    yield "a.off", samples.off().replace(b"12 20", b"%d 20" % count)
    yield "a.off", samples.off().replace(b"12 20", b"12 %d" % count)
    for write in (samples.text_ply, samples.binary_ply):
        yield "a.ply", write().replace(b"vertex 12", b"vertex %d" % count)
        yield "a.ply", write().replace(b"face 20", b"face %d" % count)
    yield "a.stl", samples.binary_stl()[:80] + struct.pack("<I", count) + samples.binary_stl()[84:]
    for encoding in ("ascii", "binary", "binary_compressed"):
        yield "a.pcd", samples.pcd_header(count, encoding) + samples.xyz()


@pytest.mark.parametrize(("count", "message"), [(200_000_000, "promises 200,000,0"), (4_000_000_000, "limit|promises")])
def test_a_header_that_claims_more_than_its_file_holds_is_refused_before_allocation(read, count, message):
    read("warm.obj", samples.obj())
    tracemalloc.start()
    try:
        for name, content in lying_files(count):
            with pytest.raises(sf.SurfaceError, match=message):
                read(name, content)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < count  # not even a byte for each item claimed


def test_arrays_past_the_size_limit_are_refused_without_a_copy():
    with pytest.raises(sf.SurfaceError, match="250,000,001 vertices are more than the limit of 250,000,000"):
        as_surface(np.broadcast_to(0.0, (250_000_001, 3)))


def test_a_concave_polygon_past_the_limit_is_refused(read):
    turns = np.exp(2j * np.pi * np.arange(20_002) / 20_002) * np.tile([1000, 2000], 10_001)

    with pytest.raises(sf.SurfaceError, match="face 0 is concave and has 20,002 corners"):
        read("a.obj", samples.obj(np.column_stack([turns.real, turns.imag, turns.real]), [range(20_002)]))


@pytest.mark.parametrize("name", ["a.off", "text.ply", "little.ply"])
def test_data_past_the_declared_counts_is_not_dropped_in_silence(read, name):
    with pytest.raises(sf.SurfaceError, match=r"the data goes on|bytes follow"):
        read(name, WRITERS[name]().replace(b" 20", b" 19", 1))


@pytest.mark.parametrize("name", ["text.pcd", "binary.pcd"])
def test_points_past_the_declared_count_are_not_dropped_in_silence(read, name):
    with pytest.raises(sf.SurfaceError, match="the data goes on after the 11"):
        read(name, WRITERS[name]().replace(b"POINTS 12", b"POINTS 11"))


def test_a_pcd_size_that_is_no_number_is_refused(read):
    with pytest.raises(sf.SurfaceError, match="by its header"):
        read("a.pcd", samples.binary_pcd().replace(b"SIZE 4", b"SIZE 4,"))


def test_paths_that_are_no_surface_file_say_so(tmp_path, read):
    with pytest.raises(FileNotFoundError):
        sf.load(tmp_path / "missing.obj")
    with pytest.raises(sf.SurfaceError, match="folder"):
        sf.load(tmp_path)
    with pytest.raises(sf.SurfaceError, match=r"known format: \.obj"):
        read("a.fbx", samples.obj())


def test_a_row_of_empty_cells_between_points_is_refused(tmp_path):
    (path := tmp_path / "a.xyz").write_text("0,0,0\n,,\n1,0,0\n")
    with pytest.raises(sf.SurfaceError, match="line 2 has only empty cells"):
        sf.load(path)
