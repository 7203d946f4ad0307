import os
import random
import re

import pytest

import surffeat as sf

from . import samples
from .samples import VERTICES, WRITERS
from .test_scans import packed_pcd
from .test_scenes import glb, gltf

POLYGONS = [[0, 1, 2], [3, 4, 5, 6], [7, 8, 9, 10, 11, 0]]
ORIGINALS = {name: write() for name, write in WRITERS.items()} | {
    "polygons.obj": samples.obj(VERTICES, POLYGONS) + b"vn 0 0 1\ng a\nf -1/1/1 \\\n -2//1 -3/1 # end\n",
    "polygons.off": samples.off(VERTICES, POLYGONS),
    "polygons.ply": samples.binary_ply(VERTICES, POLYGONS),
    "strips.ply": samples.binary_ply(VERTICES, [[0, 1, 2, 3, -1, 4, 5, 6]], element="tristrips"),
    "text strips.ply": samples.text_ply(VERTICES, [[0, 1, 2, 3, -1, 4, 5, 6]], element="tristrips"),
    "packed.pcd": packed_pcd(),
    "scene.glb": glb(*gltf()),
    "wrapped.ply": samples.text_ply(VERTICES, POLYGONS).replace(b"\n3 ", b"\n3\n"),
    "table.xyz": b"//X,Y,Z\n12\n" + samples.rows(VERTICES, separator=",").encode(),
}
WORDS = b"-1 0 0.5 255 4294967295 99999999999999999999 1e999 nan -inf".split()
WORDS += b'\\ / # , ; " list double int64 x f v \0 \xff'.split()


def mutated(content, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 1, 1, 4, 40])
        match rng.randrange(6):
            case 0:
                new = rng.randbytes(end - start)
            case 1:
                new = content[start:end] * rng.choice([0, 2, 9])
            case 2:
                new, end = b"", len(content)
            case 3:
                new = rng.choice([*WORDS, b"\n", b"\r", b" "])
            case _:
                start, end = rng.choice([word.span() for word in re.finditer(rb"\S+", content)] or [(0, 0)])
                new = rng.choice(WORDS)
        content = content[:start] + new + content[end:]
    return content


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ORIGINALS)
def test_a_mutated_file_gives_a_valid_surface_or_a_surface_error(read, name):
    rng, messages, n_loaded = random.Random(name), [], 0
    for _ in range(int(os.environ.get("SURFFEAT_MUTATIONS", 400))):
        try:
            surface = read(name, mutated(ORIGINALS[name], rng))
        except sf.SurfaceError as error:
            messages.append(str(error))
        else:
            n_loaded += 1
            assert surface.is_cloud or 0 <= surface.faces.min() <= surface.faces.max() < surface.n_vertices

    assert n_loaded
    assert messages
    assert all(name in message for message in messages)
