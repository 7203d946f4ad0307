"""Features and operators for DiffusionNet."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from surffeat import operators
from surffeat._files import PathLike
from surffeat._types import Floats
from surffeat.adapters.labels import checked_labels, ignoring_invalid
from surffeat.adapters.placing import Normalize, placed
from surffeat.cache import Cache, Entry, digest, kind_identity, surface_identity
from surffeat.compute import compute_features
from surffeat.kinds import Kinds
from surffeat.kinds.spectral import HKS
from surffeat.surface import Surface


class DiffusionNetInputs(dict[str, Any]):
    """The published model's arguments: x_in, mass, L, evals, evecs, gradX, gradY and faces (None for a cloud).

    What the model does not take is in attributes, so that `model(**inputs)` works.

    Attributes:
        valid: (n,) False for rows without features, and for a batch's padding.
        y: (n,) labels, `IGNORED` where not valid; or the shape's class; or None.
        columns: a name for each column of x_in.
    """

    def __init__(self, arguments: Mapping[str, Any], valid: Tensor, y: Tensor | None, columns: list[str]) -> None:
        super().__init__(arguments)
        self.valid, self.y, self.columns = valid, y, columns

    def to(self, device: torch.device | str) -> "DiffusionNetInputs":
        """A copy on `device`."""
        arguments = {name: None if value is None else value.to(device) for name, value in self.items()}
        y = None if self.y is None else self.y.to(device)
        return DiffusionNetInputs(arguments, self.valid.to(device), y, self.columns)


def diffusionnet_inputs(
    mesh: Any,
    kinds: Kinds = ("curvature",),
    labels: Any = None,
    *,
    n_eigen: int = 128,
    normalize: Normalize = "radius",
    cache: PathLike | None = None,
) -> DiffusionNetInputs:
    """Compute what DiffusionNet takes as `model(**inputs)`, with a row for each of the mesh's vertices.

    Args:
        mesh, kinds: as for `compute_features`.
        labels: a class for each vertex, or one for the whole shape.
        n_eigen: the most eigenpairs to use. An HKS with the same number shares the eigensolve.
        normalize: centre the shape, and scale its "radius", its "area" or this length to 1. None leaves it.
        cache: a folder that keeps the features and the eigenpairs.
    """
    surface = placed(mesh, normalize)
    y = checked_labels(labels, surface.n_vertices)
    features = compute_features(surface, kinds, cache=cache)
    laplacian, mass = operators.laplacian(surface)
    values, vectors = _eigenbasis(surface, n_eigen, cache)
    grad_x, grad_y, _ = operators.gradient(surface)
    arguments = {
        "x_in": torch.from_numpy(features.stack()),
        "mass": torch.tensor(mass, dtype=torch.float32),
        "L": _as_coo(laplacian),
        "evals": torch.tensor(values, dtype=torch.float32),
        "evecs": torch.from_numpy(np.require(vectors, np.float32, ["C", "W"])),
        "gradX": _as_coo(grad_x),
        "gradY": _as_coo(grad_y),
        "faces": None if surface.faces is None else torch.tensor(surface.faces, dtype=torch.int64),
    }
    valid = torch.from_numpy(features.valid)
    return DiffusionNetInputs(arguments, valid, ignoring_invalid(y, features.valid), features.columns)


def _eigenbasis(surface: Surface, n_eigen: int, cache: PathLike | None) -> tuple[Floats, Floats]:
    if cache is None:
        return operators.eigenbasis(surface, n_eigen)
    content = surface_identity(surface)
    store, key = Cache(cache), digest("eigenbasis", content, kind_identity(HKS(n_eigen=n_eigen)))
    if (entry := store.read(key)) is None:
        table = np.vstack(operators.eigenbasis(surface, n_eigen), dtype=np.float32)  # the values, then the vectors
        store.write(key, entry := Entry(table, surface.used, surface.used))
    return entry.values[0], entry.values[1:]


def _as_coo(matrix: Any) -> Tensor:
    matrix.sum_duplicates()
    entries = matrix.tocoo()
    places, values = np.array(entries.coords, np.int64), entries.data.astype(np.float32)
    return torch.sparse_coo_tensor(
        torch.from_numpy(places), torch.from_numpy(values), matrix.shape, is_coalesced=True, check_invariants=False
    )
