"""Time `surffeat.io.load` beside trimesh, libigl and Open3D."""

import importlib.util
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import igl
import numpy as np
import trimesh

from benchmarks.measure import best_seconds
from surffeat import shapes
from surffeat.io import load

_QUICK_SIZES = (250, 35_000)
_SIZES = (250, 6_000, 35_000, 500_000)
_BINARY_ALLOWANCE_SECONDS, _ALLOWANCE_SIZE = 0.010, 35_000


def run(quick: bool) -> list[dict[str, Any]]:
    """One row per format and size, with each loader's best time in seconds.

    `ratio` is the fastest peer's time over ours. `meets_target` says that it is 1 or more, or that a binary file of
    up to 35,000 vertices takes at most 10 ms longer. A peer that is not installed has None.
    """
    loaders, rows = _loaders(), []
    for n_vertices in _QUICK_SIZES if quick else _SIZES:
        vertices, faces = shapes.blob(n_vertices)
        with tempfile.TemporaryDirectory() as folder:
            for name, path in _write_files(Path(folder), vertices, faces):
                seconds = {who: _time_loading(count, str(path), len(faces)) for who, count in loaders.items()}
                peer = min(seconds.keys() - {"surffeat"}, key=seconds.__getitem__)
                has_allowance = "binary" in name and n_vertices <= _ALLOWANCE_SIZE
                rows.append(
                    {"format": name, "n_vertices": n_vertices, "bytes": path.stat().st_size}
                    | {f"{who}_seconds": seconds.get(who) for who in ("surffeat", "trimesh", "libigl", "open3d")}
                    | {"fastest_peer": peer, "ratio": seconds[peer] / seconds["surffeat"]}
                    | {"meets_target": seconds["surffeat"] <= seconds[peer] + has_allowance * _BINARY_ALLOWANCE_SECONDS}
                )
    return rows


def _loaders() -> dict[str, Callable[[str], int]]:
    """Functions that read a file and count its faces. Only ours validates, and joins the corners of an STL."""
    loaders = {
        "surffeat": lambda path: len(load(path).faces),
        "trimesh": lambda path: len(trimesh.load_mesh(path, process=False).faces),
        "libigl": lambda path: len(igl.read_triangle_mesh(path)[1]),
    }
    if importlib.util.find_spec("open3d"):
        import open3d

        loaders["open3d"] = lambda path: len(open3d.io.read_triangle_mesh(path).triangles)
    return loaders


def _write_files(folder: Path, vertices: np.ndarray, faces: np.ndarray) -> Iterator[tuple[str, Path]]:
    mesh = trimesh.Trimesh(vertices, faces, process=False)
    for name, options in {
        "OBJ": {"file_type": "obj", "include_normals": False},
        "OFF": {"file_type": "off"},
        "PLY text": {"file_type": "ply", "encoding": "ascii", "vertex_normal": False},
        "PLY binary": {"file_type": "ply", "vertex_normal": False},
        "STL text": {"file_type": "stl_ascii"},
        "STL binary": {"file_type": "stl"},
    }.items():
        path = folder / f"blob.{name[:3].lower()}"
        mesh.export(path, **options)
        yield name, path


def _time_loading(count_faces: Callable[[str], int], path: str, n_faces: int) -> float:
    if (found := count_faces(path)) != n_faces:
        raise RuntimeError(f"a loader found {found} of the {n_faces} faces in {path}")
    return best_seconds(lambda: count_faces(path), 0.4)
