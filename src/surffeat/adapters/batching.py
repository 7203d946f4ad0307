"""Batches of shapes of unequal size."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from surffeat.adapters.diffusionnet import DiffusionNetInputs
from surffeat.adapters.labels import IGNORED
from surffeat.adapters.points import PointInputs


def collate[Inputs: (DiffusionNetInputs, PointInputs)](items: Sequence[Inputs]) -> Inputs:
    """Batch the results of one adapter; a `collate_fn` for torch's `DataLoader`.

    Point samples are joined end to end. DiffusionNet's inputs gain a leading axis, and are padded with zero mass
    and zero eigenvector rows, which leave each mesh's output as it was.
    """
    if not items:
        raise ValueError("there is nothing to batch")
    if any(type(item) is not type(items[0]) or item.columns != items[0].columns for item in items):
        raise ValueError("the items of a batch must come from one adapter, with the same kinds")
    if len({None if item.y is None else item.y.ndim for item in items}) > 1:
        raise ValueError("the items of a batch must all have labels per vertex, all per shape, or all none")
    if isinstance(items[0], PointInputs):
        return _join_points(items)
    return _pad_meshes(items)


def stack_padded(parts: Sequence[Tensor], fill: int = 0) -> Tensor:
    """Stack tensors, dense or sparse, each padded at the end of every axis to the largest size."""
    shape = [max(sizes) for sizes in zip(*(part.shape for part in parts), strict=True)]
    if parts[0].is_sparse:
        grown = (torch.sparse_coo_tensor(p.indices(), p.values(), shape, check_invariants=False) for p in parts)
        return torch.stack(list(grown)).coalesce()
    if len(parts) == 1:
        return parts[0][None]
    stacked = parts[0].new_full((len(parts), *shape), fill)
    for place, part in enumerate(parts):
        stacked[place][tuple(slice(size) for size in part.shape)] = part
    return stacked


def _pad_meshes(items: Sequence[Any]) -> Any:
    def stack(parts: list[Any], fill: int = 0) -> Any:
        return None if any(part is None for part in parts) else stack_padded(parts, fill)

    arguments = {name: stack([item[name] for item in items]) for name in items[0]}
    valid, y = stack([item.valid for item in items]), stack([item.y for item in items], IGNORED)
    return DiffusionNetInputs(arguments, valid, y, items[0].columns)


def _join_points(items: Sequence[Any]) -> Any:
    def join(name: str) -> Any:
        parts = [getattr(item, name) for item in items]
        return None if any(part is None for part in parts) else torch.cat(torch.atleast_1d(parts))

    batch = torch.cat([item.batch + shape for shape, item in enumerate(items)])
    joined = {name: join(name) for name in vars(items[0]) if name not in ("batch", "columns")}
    return PointInputs(**joined, batch=batch, columns=items[0].columns)
