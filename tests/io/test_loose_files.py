"""Files that other programs read, though they are zipped, wrapped or padded."""

import gzip
import re

import numpy as np
import pytest

import surffeat as sf
from surffeat.io import is_surface_file

from . import samples
from .samples import FACES, TEXT, VERTICES, WRITERS, assert_is_the_sample


@pytest.mark.parametrize("name", WRITERS)
def test_a_gzipped_file_reads_as_the_plain_one(read, name):
    assert_is_the_sample(read(f"{name}.GZ", gzip.compress(WRITERS[name]())), name)


def test_a_truncated_gzip_file_is_refused(read):
    with pytest.raises(sf.SurfaceError, match=r"a\.obj\.gz: the file is damaged or not gzip"):
        read("a.obj.gz", gzip.compress(samples.obj())[:-20])


@pytest.mark.parametrize("ending", ["", ".gz"])
def test_gifti_files_of_values_are_not_taken_for_surfaces(ending):
    surfaces = ["a.surf.gii", "lh.pial.gii", "pial_left.gii", "shape.gii", "lh.white", "a.gltf", "a.3mf", "a.laz"]
    others = ["a.shape.gii", "lh.aparc.annot.gii", "a.topo.gii", "lh.thickness.gii", "a.FUNC.gii", "a.tar"]
    surfaces, others = [*surfaces, "a.nii"], [*others, "a.dscalar.nii"]

    assert [name for name in surfaces + others if is_surface_file(name + ending)] == surfaces


@pytest.mark.parametrize("per_line", [1, 5, 1000])
@pytest.mark.parametrize("name", ["a.off", "text.ply"])
def test_records_may_be_wrapped_anywhere(read, name, per_line):
    polygons = [*FACES.tolist(), [0, 1, 2, 3]]
    content = WRITERS[name](VERTICES, polygons)
    start = content.index(b"%.6f" % VERTICES[0, 0])
    words = content[start:].split()
    wrapped = b"\n".join(b" ".join(words[at : at + per_line]) for at in range(0, len(words), per_line))

    assert_is_the_sample(read(name, content[:start] + wrapped), name, faces=read(name, content).faces)
    with pytest.raises(sf.SurfaceError, match=r"truncated|the data goes on"):
        read(name, content[:start] + wrapped[:-2])


def test_undeclared_values_are_skipped_only_if_every_ply_record_has_them(read):
    def padded(count):
        return re.sub(rb"(?m)^(3 \d+ \d+ \d+)$", rb"\1 2 0.5 0.5", samples.text_ply(), count=count)

    assert_is_the_sample(read("a.ply", padded(20)), "a.ply")
    with pytest.raises(sf.SurfaceError, match="line 22: this face does not have the values that the header declares"):
        read("a.ply", padded(1))


@pytest.mark.parametrize("word", [b"-nan(ind)", b"nan(snan)", b"1.#QNAN0", b"-1.#IND00"])
@pytest.mark.parametrize("name", ["a.obj", "text.ply", "a.xyz", "text.pcd"])
def test_a_nan_as_windows_prints_it_is_a_nan(read, name, word):
    points = VERTICES.copy()
    points[4, 1] = np.nan
    content = TEXT[name](*[points, []][: 1 if name.endswith(("xyz", "pcd")) else 2])

    np.testing.assert_array_equal(read(name, content.replace(b"nan", word)).vertices, points)
