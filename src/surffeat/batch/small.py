"""Batches that this process finishes sooner than workers could start, and that cannot crash it."""

import os
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import Any

from surffeat.kinds import BUILTIN_KINDS
from surffeat.kinds.protocol import Kind
from surffeat.surface import Surface
from surffeat.surface.objects import is_volume

# About 100,000 vertices in all, or 100 tiny meshes: their curvature, HKS and SHOT take as long as a worker's start.
_MOST_BYTES, _BYTES_PER_MESH, _BYTES_PER_VERTEX = 5_000_000, 50_000, 50
# These are not compressed, so their size bounds the work, and no other library's native code reads them.
_PLAIN_FORMATS = (".obj", ".off", ".ply", ".stl", ".xyz")


def runs_own_code_only(kind: Kind) -> bool:
    """Whether the kind is built in and calls neither libigl, robust-laplacian nor Open3D, any of which could crash."""
    is_builtin = type(kind) in BUILTIN_KINDS.values()
    return is_builtin and kind.name != "fpfh" and getattr(kind, "method", None) not in ("libigl", "reference")


def peek_if_small(jobs: Iterable[tuple[Any, Any]], most: int | None) -> tuple[bool, Iterable[tuple[Any, Any]]]:
    """Whether the `(source, mesh)` jobs are small in all, and the same jobs again. At most `most` are read to tell."""
    jobs, seen, size = iter(jobs), [], 0.0
    for job in islice(jobs, most):
        seen.append(job)
        size += _BYTES_PER_MESH + _size(job[1])
        if size > _MOST_BYTES:
            break
    return size <= _MOST_BYTES and len(seen) != most, chain(iter(seen), jobs)


def _size(mesh: Any) -> float:
    if isinstance(mesh, tuple):  # a mesh and what goes with it
        return _size(mesh[0])
    if is_volume(mesh):
        return float("inf")
    if isinstance(mesh, Surface):
        return _BYTES_PER_VERTEX * mesh.n_vertices
    if isinstance(mesh, Path) and os.path.isfile(mesh):  # noqa: PTH113 (Path.is_file raises in a forbidden folder)
        return mesh.stat().st_size if mesh.suffix.lower() in _PLAIN_FORMATS else float("inf")
    return 0  # it only has an error to report
