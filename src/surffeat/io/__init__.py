"""Surfaces from files and from other libraries' objects."""

from typing import Any

from surffeat.surface import Surface


def as_surface(mesh: Any) -> Surface:
    """Turn anything that `compute_features` takes as a mesh into a `Surface`."""
    if isinstance(mesh, Surface):
        return mesh
    return Surface(*mesh) if isinstance(mesh, tuple) else Surface(mesh)
