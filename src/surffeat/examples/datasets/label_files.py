"""Files with a label for each vertex, face or edge."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from surffeat._types import Ints
from surffeat.adapters import IGNORED
from surffeat.errors import SurfaceError
from surffeat.surface import Surface

SUFFIXES = (".txt", ".seg", ".eseg", ".npy")


def vertex_labels(path: Path, surface: Surface) -> Ints:
    """Each vertex's label, or the commonest among its faces or edges. `IGNORED` if it is not used."""
    labels, n = _read(path), surface.n_vertices
    faces = np.empty((0, 3), int) if surface.faces is None else surface.faces
    if path.suffix.lower() == ".eseg":
        edges = _edges_by_first_appearance(faces)
        if len(labels) != len(edges):
            raise SurfaceError(f"{path} has {len(labels):,} labels, and its mesh {len(edges):,} edges")
        labels = _majority(labels, edges, n)
    elif len(labels) == len(faces) == n:
        raise SurfaceError(f"{path} could label vertices or faces, as its mesh has {n:,} of each")
    elif len(labels) == len(faces) > 0:
        labels = _majority(labels, faces, n)
    elif len(labels) != n:
        raise SurfaceError(f"{path} has {len(labels):,} labels, and its mesh {n:,} vertices and {len(faces):,} faces")
    labels = np.where(surface.used, labels, IGNORED)
    if (labels == IGNORED).all():
        raise SurfaceError(f"{path} labels no vertex")
    return labels


def _read(path: Path) -> Ints:
    try:
        if path.suffix.lower() == ".npy":
            values = np.load(path, allow_pickle=False).astype(np.float64).squeeze()
        else:
            values = np.loadtxt(path, encoding="utf-8-sig", ndmin=1)
    except (ValueError, EOFError) as error:
        raise SurfaceError(f"{path} is not a list of labels: {error}") from error
    if values.ndim != 1:
        raise SurfaceError(f"{path} must hold one column of labels, not an array of shape {values.shape}")
    if (broken := ~(np.abs(values) < 2**53) | (values != np.floor(values))).any():
        raise SurfaceError(f"{path}: label {broken.argmax() + 1} is {values[broken][0]}, not a whole number")
    return values.astype(np.int64)


def _edges_by_first_appearance(faces: Ints) -> Ints:
    edges = np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1).astype(np.int64)
    return edges[np.sort(np.unique(edges[:, 0] << 32 | edges[:, 1], return_index=True)[1])]


def _majority(labels: Ints, elements: Ints, n_vertices: int) -> Ints:
    """A tie goes to the lowest label."""
    values, choices = np.unique(labels, return_inverse=True)
    ballots = elements.ravel(), choices.repeat(elements.shape[1])
    return values[csr_array((np.ones(elements.size), ballots), (n_vertices, len(values))).argmax(axis=1)]
