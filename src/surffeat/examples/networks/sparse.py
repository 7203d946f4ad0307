"""Fixed neighbourhoods and sparse linear maps that are cheap to batch, on any device."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad


class Groups(NamedTuple):
    """Lists of rows of an array that has `n_rows`: group g is the next `sizes[g]` of the `members`."""

    sizes: Tensor
    members: Tensor
    n_rows: int

    @staticmethod
    def of(sizes: Any, members: Any, n_rows: int) -> Groups:
        sizes, members = (torch.from_numpy(np.array(part, np.int32).ravel()) for part in (sizes, members))
        return Groups(sizes, members, n_rows)

    @staticmethod
    def whole(n_rows: int) -> Groups:
        """One group of all the rows."""
        return Groups.of([n_rows], np.arange(n_rows), n_rows)

    @staticmethod
    def join(parts: Sequence[Groups], padded: bool = False) -> Groups:
        """The groups of concatenated arrays; if `padded`, of arrays and results each padded to the longest."""
        sizes, n_rows = [part.sizes for part in parts], [part.n_rows for part in parts]
        if padded:
            longest = max(map(len, sizes))
            sizes, n_rows = [pad(part, (0, longest - len(part))) for part in sizes], [max(n_rows)] * len(parts)
        starts = np.cumsum([0, *n_rows]).tolist()
        members = [part.members + start for part, start in zip(parts, starts, strict=False)]
        return Groups(torch.cat(sizes), torch.cat(members), starts[-1])

    @property
    def offsets(self) -> Tensor:
        return self.sizes.cumsum(0, dtype=torch.int32) - self.sizes

    def sum(self, x: Tensor, weights: Tensor | None = None) -> Tensor:
        return embedding_bag(self.members, x.contiguous(), self.offsets, mode="sum", per_sample_weights=weights)

    def max(self, x: Tensor) -> Tensor:
        return embedding_bag(self.members, x, self.offsets, mode="max")


class SparseMap(NamedTuple):
    """A sparse matrix that multiplies when called. It keeps its transpose, for the backward pass."""

    rows: Groups
    row_weights: Tensor
    columns: Groups
    column_weights: Tensor

    @staticmethod
    def of(matrix: Any) -> SparseMap:
        """Convert a scipy sparse matrix."""
        halves: list[Any] = []
        for half in (matrix.tocsr(), matrix.T.tocsr()):
            halves += Groups.of(np.diff(half.indptr), half.indices, half.shape[1]), torch.tensor(half.data).float()
        return SparseMap(*halves)

    @staticmethod
    def join(parts: Sequence[SparseMap], padded: bool = False) -> SparseMap:
        """The block-diagonal matrix of the parts."""
        rows, row_weights, columns, column_weights = zip(*parts, strict=True)
        return SparseMap(
            Groups.join(rows, padded), torch.cat(row_weights), Groups.join(columns, padded), torch.cat(column_weights)
        )

    def __call__(self, x: Tensor) -> Tensor:
        return _Product.apply(x, self)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: SparseMap) -> Tensor:
        ctx.matrix = matrix
        return matrix.rows.sum(x.detach(), matrix.row_weights)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.matrix.columns.sum(gradient, ctx.matrix.column_weights), None


def join_fields(parts: Sequence[Any]) -> Any:
    """Batch tuples of tensors, groups and maps, field by field."""
    first = parts[0]
    if isinstance(first, Tensor):
        return torch.cat(list(parts))
    if isinstance(first, Groups | SparseMap):
        return first.join(parts)
    return None if first is None else type(first)(*map(join_fields, zip(*parts, strict=True)))


def on_device(value: Any, device: torch.device) -> Any:
    """Move the tensors in nested named tuples."""
    if isinstance(value, tuple):
        return type(value)(*(on_device(field, device) for field in value))
    if not isinstance(value, Tensor):
        return value
    if device.type == "cuda" and value.is_cpu:  # a copy from unpinned memory waits for all the GPU's queued work
        return value.pin_memory().to(device, non_blocking=True)
    return value.to(device)


def n_bytes(value: Any) -> int:
    """The size of the tensors in nested tuples."""
    return sum(map(n_bytes, value)) if isinstance(value, tuple) else getattr(value, "nbytes", 0)
