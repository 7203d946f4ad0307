"""Time `surffeat compute` on a folder, beside a loop over the peers."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import igl
import numpy as np
import psutil

from benchmarks import peers
from surffeat import shapes

_SPEEDUP_TARGET, _RERUN_TARGET_SECONDS, _MEMORY_GROWTH_TARGET = 5, 3, 1.1


def run(quick: bool) -> list[dict[str, Any]]:
    """Three rows: the first run against the peers, running it again, and peak memory over ten times the meshes.

    Our times are whole commands, from starting Python to writing the last file, with the kernels already compiled.
    The peers' loop reads the files, writes nothing, and counts only the time inside PCL, not that of its driver.
    """
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        source, files = _meshes(scratch / "all", 30 if quick else 600)
        _compute(_copies(files, 2, scratch / "warm"), scratch / "out")
        shutil.rmtree(scratch / "out")
        folder = _copies(files, len(files), scratch / "meshes")
        first, again = (_compute(folder, scratch / "out") for _ in range(2))
        peer_seconds = _loop_over_peers(files)
        few, many = (20, 200) if quick else (500, 5000)
        peaks = [_peak_memory(_copies(files, n, scratch / f"in{n}"), scratch / f"out{n}") for n in (few, many)]
    ratio, growth = peer_seconds / first, peaks[1] / peaks[0]
    return [
        {"case": "first run", "source": source, "n_meshes": len(files), "surffeat_seconds": first}
        | {"peer_seconds": peer_seconds, "peers_include_pcl": peers.pcl_available()}
        | {"ratio": ratio, "meets_target": ratio >= _SPEEDUP_TARGET},
        {"case": "rerun", "source": source, "n_meshes": len(files), "surffeat_seconds": again}
        | {"meets_target": again < _RERUN_TARGET_SECONDS},
        {"case": "peak memory", "source": source, "n_meshes": many, "peak_bytes": peaks[1]}
        | {"baseline_meshes": few, "baseline_peak_bytes": peaks[0]}
        | {"growth": growth, "meets_target": growth <= _MEMORY_GROWTH_TARGET},
    ]


def _meshes(folder: Path, count: int) -> tuple[str, list[Path]]:
    """SHREC11 if SURFFEAT_DATA has it, or else generated shapes of the same size."""
    archive = Path(os.environ.get("SURFFEAT_DATA", "")) / "datasets/shrec_16.tar.xz"
    if archive.is_file():
        with tarfile.open(archive) as opened:
            opened.extractall(folder, filter="data")
        return "SHREC11", sorted(folder.rglob("*.obj"))[:count]
    folder.mkdir()
    for seed in range(count):
        igl.writeOBJ(str(folder / f"{seed}.obj"), *shapes.blob(252, seed))
    return "generated", sorted(folder.iterdir())


def _copies(files: list[Path], count: int, folder: Path) -> Path:
    folder.mkdir()
    for index in range(count):
        shutil.copyfile(files[index % len(files)], folder / f"{index}.obj")
    return folder


def _command(folder: Path, out: Path) -> list[Any]:
    return [sys.executable, "-m", "surffeat", "compute", folder, "--kinds", "curvature,hks,shot", "--out", out]


def _compute(folder: Path, out: Path) -> float:
    start = time.perf_counter()
    subprocess.run(_command(folder, out), check=True, capture_output=True)
    return time.perf_counter() - start


def _peak_memory(folder: Path, out: Path) -> int:
    """The largest sampled sum of resident bytes over the command and its workers."""
    peak = 0
    with psutil.Popen(_command(folder, out), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(member.memory_info().rss for member in [process, *process.children()]))
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, _command(folder, out))
    shutil.rmtree(out)
    return peak


def _loop_over_peers(files: list[Path]) -> float:
    has_pcl, seconds = peers.pcl_available(), 0.0
    for path in files:
        start = time.perf_counter()
        vertices, faces = igl.read_triangle_mesh(str(path))
        peers.libigl_curvature(vertices, faces)
        peers.arpack_hks(vertices, faces)
        normals = igl.per_vertex_normals(vertices, faces)
        seconds += time.perf_counter() - start
        if has_pcl:
            seconds += peers.pcl_shot(vertices, normals, _shot_radius(vertices, faces))[1]
    return seconds


def _shot_radius(vertices: np.ndarray, faces: np.ndarray) -> float:
    return max(
        0.1 * np.linalg.norm(vertices - vertices.mean(axis=0), axis=1).max(), 3 * igl.avg_edge_length(vertices, faces)
    )
