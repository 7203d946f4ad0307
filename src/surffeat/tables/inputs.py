"""Telling one mesh from many."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from surffeat.io import is_voxel_array
from surffeat.surface.objects import is_known_object


def is_one_mesh(value: Any) -> bool:
    """False for a folder or a collection of meshes. Two tables are (vertices, faces) if the second is of integers."""
    if isinstance(value, str | os.PathLike):
        return not Path(value).expanduser().is_dir()
    if isinstance(value, tuple | list) and len(value) == 2 and _first_number(value[0], 2) is not None:
        return value[1] is None or isinstance(_first_number(value[1], 2), int)
    if is_known_object(value) or is_voxel_array(value):
        return True
    return not isinstance(value, Iterable) or _first_number(value, 2) is not None


def _first_number(value: Any, n_axes: int) -> float | None:
    """The first entry of an array, tensor or nested list with this many axes, and None of anything else."""
    for _ in range(n_axes):
        if not (isinstance(value, tuple | list) or getattr(value, "ndim", None)) or not len(value):
            return None
        value = next(iter(value))
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    return number if isinstance(number, int | float) else None
