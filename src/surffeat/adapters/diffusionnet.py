"""Features and operators for DiffusionNet."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from surffeat import operators
from surffeat._files import PathLike
from surffeat._kernels.threads import limited_to
from surffeat._sparse.matrix import Laplacian
from surffeat._types import Floats
from surffeat.adapters.labels import checked_labels, ignoring_invalid
from surffeat.adapters.placing import Normalize, placed
from surffeat.cache import Cache, Entry, digest, kind_identity, surface_identity
from surffeat.compute import compute_features, warn_of_lost_gradients
from surffeat.geometry.laplacian import Method, checked_method
from surffeat.io import MeshLike
from surffeat.kinds import Kinds
from surffeat.kinds.spectral import HKS
from surffeat.surface import Query, Surface


class DiffusionNetInputs(dict[str, Any]):
    """The published model's arguments: x_in, mass, L, evals, evecs, gradX, gradY and faces (None for a cloud).

    What the model does not take is in attributes, so that `model(**inputs)` works. The empty rows of L, those of
    unused vertices and of padding, get 1 on the diagonal, so that `mass + time * L` can be factored.

    Attributes:
        valid: (n,) False for rows without features, and for a batch's padding.
        y: (n,) labels, `IGNORED` where not valid; or the shape's class; or None.
        columns: a name for each column of x_in.
    """

    def __init__(self, arguments: Mapping[str, Any], valid: Tensor, y: Tensor | None, columns: list[str]) -> None:
        super().__init__(arguments, L=_without_empty_rows(arguments["L"]))
        self.valid, self.y, self.columns = valid, y, columns

    def to(self, device: torch.device | str, non_blocking: bool = False) -> DiffusionNetInputs:
        """A copy on `device`."""
        return self._map(lambda tensor: tensor.to(device, non_blocking=non_blocking))

    def pin_memory(self) -> DiffusionNetInputs:
        """A copy in pinned memory. A `DataLoader` with `pin_memory=True` calls it."""
        return self._map(lambda tensor: tensor.pin_memory())

    def _map(self, move: Callable[[Tensor], Tensor]) -> DiffusionNetInputs:
        moved = copy.copy(self)
        moved.update({name: move(value) for name, value in self.items() if value is not None})
        moved.valid, moved.y = move(self.valid), None if self.y is None else move(self.y)
        return moved


def diffusionnet_inputs(
    mesh: MeshLike,
    kinds: Kinds = ("curvature",),
    labels: Any = None,
    *,
    n_eigen: int = 128,
    method: Method = "fast",
    normalize: Normalize = "radius",
    cache: PathLike | None = None,
    workers: int | None = None,
) -> DiffusionNetInputs:
    """Compute what DiffusionNet takes as `model(**inputs)`, with a row for each of the mesh's vertices.

    Args:
        mesh, kinds, workers: as for `compute_features`.
        labels: a class for each vertex, or one for the whole shape.
        n_eigen: the most eigenpairs to use. An HKS with the same number and method shares the eigensolve.
        method: "reference" takes mass, L, evals and evecs from robust-laplacian and scipy's `eigsh`.
        normalize: centre the shape, and scale its "radius", its "area" or this length to 1. None leaves it.
        cache: a folder that keeps the features and the eigenpairs.
    """
    warn_of_lost_gradients(mesh)
    with limited_to(workers):
        surface, method = placed(mesh, normalize), checked_method(method)
        y = checked_labels(labels, surface.n_vertices)
        features = compute_features(surface, kinds, dtype=np.float32, cache=cache)
        laplacian, mass = operators.laplacian(surface, method=method)
        values, vectors = _eigenbasis(surface, n_eigen, method, cache)
        grad_x, grad_y, _ = operators.gradient(surface)
    arguments = {
        "x_in": torch.from_numpy(features.stack()),
        "mass": torch.tensor(mass, dtype=torch.float32),
        "L": _as_coo(laplacian + _ties_of_copies(surface)),
        "evals": torch.tensor(values, dtype=torch.float32),
        "evecs": torch.from_numpy(np.require(vectors, np.float32, ["C", "W"])),
        "gradX": _as_coo(grad_x),
        "gradY": _as_coo(grad_y),
        "faces": None if surface.faces is None else torch.tensor(surface.faces, dtype=torch.int64),
    }
    valid = torch.from_numpy(features.valid)
    return DiffusionNetInputs(arguments, valid, ignoring_invalid(y, features.valid), features.columns)


def _eigenbasis(surface: Surface, n_eigen: int, method: Method, cache: PathLike | None) -> tuple[Floats, Floats]:
    if cache is None:
        return operators.eigenbasis(surface, n_eigen, method=method)
    content = surface_identity(surface)
    store, key = Cache(cache), digest("eigenbasis", content, kind_identity(HKS(n_eigen=n_eigen, method=method)))
    if (entry := store.read(key)) is None:
        table = np.vstack(operators.eigenbasis(surface, n_eigen, method=method), dtype=np.float32)
        store.write(key, entry := Entry(table, surface.used, surface.used))
    return entry.values[0], entry.values[1:]  # the eigenvalues, and under them the vectors


def _ties_of_copies(surface: Surface) -> Any:
    """An edge from each welded copy to the first. A copy has no mass, so diffusion gives it the first one's value."""
    query, rows = Query(surface), np.flatnonzero(surface.used)
    edges = np.column_stack([rows, query.first_rows()[query.vertices[rows]]])
    edges = edges[edges[:, 0] != edges[:, 1]]
    return Laplacian(edges, np.ones(len(edges)), np.zeros(surface.n_vertices)).matrix()


def _without_empty_rows(laplacian: Tensor) -> Tensor:
    """L, or a batch of them, with 1 on the diagonal of each row that has no entries."""
    laplacian = laplacian.coalesce()
    is_empty = torch.ones(laplacian.shape[:-1], dtype=torch.bool, device=laplacian.device)
    is_empty[tuple(laplacian.indices()[:-1])] = False
    rows = is_empty.nonzero().T
    if not rows.numel():
        return laplacian
    places, ones = torch.cat([rows, rows[-1:]]), laplacian.values().new_ones(rows.shape[1])
    return (laplacian + torch.sparse_coo_tensor(places, ones, laplacian.shape, check_invariants=False)).coalesce()


def _as_coo(matrix: Any) -> Tensor:
    matrix.sum_duplicates()
    entries = matrix.tocoo()
    places, values = np.array(entries.coords, np.int64), entries.data.astype(np.float32)
    return torch.sparse_coo_tensor(
        torch.from_numpy(places), torch.from_numpy(values), matrix.shape, is_coalesced=True, check_invariants=False
    )
