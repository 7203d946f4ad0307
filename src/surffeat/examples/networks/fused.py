"""Single-pass CPU kernels for the steps that torch spends most on, after matrix products.

Each has a plain torch twin where it is called, which serves other devices and machines with many cores.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from surffeat._kernels.jit import kernel
from surffeat._types import Floats, Ints

_MOST_THREADS = 2  # the kernels are serial
_BLOCK = 256  # rows summed in float32 before the sum moves to float64


def suits(x: Tensor) -> bool:
    """Whether the kernels should handle `x`."""
    is_plain = x.device.type == "cpu" and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return is_plain and torch.get_num_threads() <= _MOST_THREADS


def _arrays(*values: Any) -> list[Any]:
    """A kernel's arguments. Outputs must be contiguous, so that the arrays are views of them."""
    return [value.detach().contiguous().numpy() if isinstance(value, Tensor) else value for value in values]


class NormalizedRelu(torch.autograd.Function):
    """Batch norm, then leaky ReLU. It also returns the batch's mean and variance, which carry no gradient."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, eps: float, slope: float) -> tuple[Tensor, ...]:
        sums, out = np.zeros((2, x.shape[1])), x.new_empty(x.shape)
        origin = x[:: len(x) // 8 + 1].mean(0)  # near the mean, so that the variance does not cancel
        _sum_powers(*_arrays(x, origin, x.new_empty(sums.shape), sums))
        shift, square = sums / len(x)
        mean, variance = origin + x.new_tensor(shift), x.new_tensor(np.maximum(square - shift**2, 0))
        precision = (variance + eps).rsqrt()
        affine = torch.stack([mean, weight * precision, bias])
        _activate(*_arrays(x, affine, out, np.float32(slope)))
        ctx.save_for_backward(x, affine, precision)
        ctx.slope = np.float32(slope)
        ctx.mark_non_differentiable(mean, variance)
        return out, mean, variance

    @staticmethod
    def backward(ctx: Any, gradient: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        x, affine, precision = ctx.saved_tensors
        sums, out = np.zeros((2, x.shape[1])), x.new_empty(x.shape)
        _gate(*_arrays(x, affine, gradient, out, x.new_empty(sums.shape), ctx.slope, sums))
        total, moment = x.new_tensor(sums)
        _remove_trend(*_arrays(x, affine, total / len(x), moment * precision**2 / len(x), out))
        return out, moment * precision, total, None, None


@kernel
def _sum_powers(x: Floats, origin: Floats, partial: Floats, sums: Floats) -> None:
    for start in range(0, len(x), _BLOCK):
        partial[:] = 0
        for row in range(start, min(start + _BLOCK, len(x))):
            for c in range(x.shape[1]):
                offset = x[row, c] - origin[c]
                partial[0, c] += offset
                partial[1, c] += offset * offset
        sums += partial


@kernel
def _activate(x: Floats, affine: Floats, out: Floats, slope: np.float32) -> None:
    for row in range(len(x)):
        for c in range(x.shape[1]):
            y = (x[row, c] - affine[0, c]) * affine[1, c] + affine[2, c]
            out[row, c] = y if y > 0 else y * slope


@kernel
def _gate(
    x: Floats, affine: Floats, gradient: Floats, out: Floats, partial: Floats, slope: np.float32, sums: Floats
) -> None:
    """Pass the gradient through the ReLU. Sum it, and its product with the centred input."""
    for start in range(0, len(x), _BLOCK):
        partial[:] = 0
        for row in range(start, min(start + _BLOCK, len(x))):
            for c in range(x.shape[1]):
                offset, passed = x[row, c] - affine[0, c], gradient[row, c]
                passed = passed if offset * affine[1, c] + affine[2, c] > 0 else passed * slope
                out[row, c] = passed
                partial[0, c] += passed
                partial[1, c] += passed * offset
        sums += partial


@kernel
def _remove_trend(x: Floats, affine: Floats, level: Floats, trend: Floats, out: Floats) -> None:
    for row in range(len(x)):
        for c in range(x.shape[1]):
            out[row, c] = (out[row, c] - level[c] - (x[row, c] - affine[0, c]) * trend[c]) * affine[1, c]


class GroupMax(torch.autograd.Function):
    """Each column's maximum over each group of rows. No group is empty."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, sizes: Tensor, members: Tensor) -> Tensor:
        largest, ctx.winners = _group_max(x, sizes, members)
        ctx.shape = x.shape
        return largest

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        out = gradient.new_zeros(ctx.shape)
        _add_to_winners(*_arrays(gradient, ctx.winners, out))
        return out, None, None


class MaxOfProduct(torch.autograd.Function):
    """`GroupMax` of `x @ weight.T`, with the mean and covariance of x, which give the product's batch statistics.

    Only the winners have a gradient, so the backward pass never forms an array of the product's size.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, sizes: Tensor, members: Tensor) -> tuple[Tensor, ...]:
        largest, winners = _group_max(x @ weight.T, sizes, members)
        mean = x.mean(0)
        ctx.save_for_backward(x, weight, winners, mean)
        return largest, mean, x.T @ x / len(x) - mean.outer(mean)

    @staticmethod
    def backward(ctx: Any, of_largest: Tensor, of_mean: Tensor, of_covariance: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, winners, mean = ctx.saved_tensors
        symmetric = (of_covariance + of_covariance.T) / len(x)
        of_x, of_weight = torch.addmm(of_mean / len(x) - mean @ symmetric, x, symmetric), x.new_zeros(weight.shape)
        _add_products_of_winners(*_arrays(of_largest, winners, x, weight, of_x, of_weight))
        return of_x, of_weight, None, None


def _group_max(x: Tensor, sizes: Tensor, members: Tensor) -> tuple[Tensor, Tensor]:
    largest = x.new_empty(len(sizes), x.shape[1])
    winners = torch.empty_like(largest, dtype=torch.int32)
    _find_winners(*_arrays(x, sizes, members, largest, winners))
    return largest, winners


@kernel
def _find_winners(x: Floats, sizes: Ints, members: Ints, largest: Floats, winners: Ints) -> None:
    start = 0
    for group in range(len(sizes)):
        first = members[start]
        for c in range(x.shape[1]):
            largest[group, c], winners[group, c] = x[first, c], first
        for place in range(start + 1, start + sizes[group]):
            row = members[place]
            for c in range(x.shape[1]):
                value, best, winner = x[row, c], largest[group, c], winners[group, c]
                # Arithmetic, as a conditional would become a masked store, which is slow.
                winners[group, c] = winner ^ ((winner ^ row) & -np.int32(value > best))
                largest[group, c] = max(best, value)
        start += sizes[group]


@kernel
def _add_to_winners(gradient: Floats, winners: Ints, out: Floats) -> None:
    for group in range(len(winners)):
        for c in range(winners.shape[1]):
            out[winners[group, c], c] += gradient[group, c]


@kernel
def _add_products_of_winners(
    gradient: Floats, winners: Ints, x: Floats, weight: Floats, of_x: Floats, of_weight: Floats
) -> None:
    for group in range(len(winners)):
        for c in range(winners.shape[1]):
            row, factor = winners[group, c], gradient[group, c]
            if factor != 0:
                for k in range(x.shape[1]):
                    of_x[row, k] += factor * weight[c, k]
                    of_weight[c, k] += factor * x[row, k]
