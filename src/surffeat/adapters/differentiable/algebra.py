"""Small tensor operations whose gradients stay finite, and the way from the core's arrays to a device."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from surffeat._types import Floats, Ints

TINY = 1e-100  # its square is still a number
_BLOCK = 2**18  # samples, which take about 200 MB


def beside(tensor: Tensor, array: Any) -> Tensor:
    """A copy of the array on the tensor's device."""
    array = np.asarray(array)
    return torch.from_numpy(array.astype(np.int64 if array.dtype.kind in "iu" else array.dtype)).to(tensor.device)


def valued(tensor: Tensor, values: Floats) -> Tensor:
    """The core's values, with this tensor's derivatives: so both sides settle a tie in the same way."""
    return beside(tensor, values) + (tensor - tensor.detach())


def dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(-1)


def cross(a: Tensor, b: Tensor) -> Tensor:
    return torch.linalg.cross(a, b)


def root(squares: Tensor) -> Tensor:
    """The square root, with a gradient of zero at zero."""
    return torch.where(squares > TINY, squares.clamp_min(TINY).sqrt(), 0)


def ratio(a: Tensor, b: Tensor) -> Tensor:
    """`a / b`, for a `b` that is positive, or else zero along with `a`."""
    return a / torch.where(b > TINY, b, 1)


def unit(vectors: Tensor) -> Tensor:
    return ratio(vectors, root(dot(vectors, vectors))[..., None])


def summed(values: Tensor, groups: Tensor, n_groups: int) -> Tensor:
    """Add up the rows of each group."""
    return values.new_zeros(n_groups, *values.shape[1:]).index_add(0, groups, values)


def frames_of(normals: Tensor, long_axes: Tensor) -> Tensor:
    """(m, 3, 3) right-handed rows: the tangent nearest to the long axis, the other tangent, and the normal."""
    short = unit(cross(normals, long_axes))
    return torch.stack([cross(short, normals), short, normals], 1)


def over_lists(function: Callable[[Ints, Ints, Any], Tensor], starts: Ints, counts: Ints) -> Tensor:
    """A row for each of some lists of unequal length, from `function(lists, entries, is_entry)` on padded blocks.

    Lists of like length share a block, so that one long list does not pad the rest. Large jobs are computed again
    in the backward pass, or their samples would all stay in memory.
    """
    order, results, first = np.argsort(-counts, kind="stable"), [], 0
    is_large = counts.sum() > 2 * _BLOCK and torch.is_grad_enabled()
    while first < len(order):
        width = max(int(counts[order[first]]), 1)
        lists = order[first : first + _BLOCK // width + 1]
        lists = lists[(2 * counts[lists] >= width) | (width <= 32)]

        def block(lists: Ints = lists, width: int = width) -> Tensor:
            is_entry = np.arange(width) < counts[lists, None]
            return function(lists, (starts[lists, None] + np.arange(width)) * is_entry, is_entry)

        results.append(checkpoint(block, use_reentrant=False, preserve_rng_state=False) if is_large else block())
        first += len(lists)
    return torch.cat(results)[beside(results[0], np.argsort(order))]
