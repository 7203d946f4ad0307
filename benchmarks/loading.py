"""Time `surffeat.io.load` beside trimesh, libigl and Open3D: python -m benchmarks.loading [--quick] [--cpu]"""

import argparse
import importlib.util
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import igl
import numpy as np
import trimesh

from surffeat import shapes
from surffeat.io import load

_QUICK_SIZES = (250, 35_000)
_SIZES = (250, 6_000, 35_000, 500_000)
_BINARY_ALLOWANCE_SECONDS, _ALLOWANCE_SIZE = 0.010, 35_000
_SECONDS_PER_TIMING, _MOST_REPEATS = 0.4, 25


def run(quick: bool, clock: Callable[[], float] = time.perf_counter) -> list[dict[str, Any]]:
    """One row per format and size, with each loader's best time in seconds.

    `ratio` is the fastest peer's time over ours. `meets_target` says that it is 1 or more, or that a binary file of
    up to 35,000 vertices takes at most 10 ms longer. A peer that is not installed has None.
    """
    loaders, rows = _loaders(), []
    for n_vertices in _QUICK_SIZES if quick else _SIZES:
        vertices, faces = shapes.blob(n_vertices)
        with tempfile.TemporaryDirectory() as folder:
            for name, path in _write_files(Path(folder), vertices, faces):
                seconds = {who: _best_time(count, path, len(faces), clock) for who, count in loaders.items()}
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


def _best_time(count_faces: Callable[[str], int], path: Path, n_faces: int, clock: Callable[[], float]) -> float:
    times: list[float] = []
    while len(times) < 2 or (sum(times[1:]) < _SECONDS_PER_TIMING and len(times) < _MOST_REPEATS):  # one warms up
        start = clock()
        found = count_faces(str(path))
        times.append(clock() - start)
        if found != n_faces:
            raise RuntimeError(f"a loader found {found} of the {n_faces} faces in {path.name}")
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only 250 and 35,000 vertices")
    parser.add_argument("--cpu", action="store_true", help="CPU time over all threads, for a busy machine")
    options = parser.parse_args()
    names = ("surffeat", "trimesh", "libigl", "open3d")
    print(f"{'milliseconds':<12}{'vertices':>10}", *(f"{name:>10}" for name in (*names, "ratio", "target")))
    for row in run(options.quick, time.process_time if options.cpu else time.perf_counter):
        times = (row[f"{name}_seconds"] for name in names)
        print(
            f"{row['format']:<12}{row['n_vertices']:>10,}",
            *(f"{'absent':>10}" if seconds is None else f"{1000 * seconds:>10.2f}" for seconds in times),
            f"{row['ratio']:>9.2f}x {'met' if row['meets_target'] else 'MISSED':>10}",
        )


if __name__ == "__main__":
    main()
