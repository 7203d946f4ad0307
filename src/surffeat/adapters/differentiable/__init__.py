"""Curvature that is differentiable in the vertices.

The core makes every discrete choice, on the CPU: repairs, sides, creases, merged levels and each support's members.
These modules repeat in torch what varies continuously, each after its namesake in the core.
"""

import math
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor

from surffeat._options import positive_integer, positive_number
from surffeat._types import Bools
from surffeat.adapters.differentiable.algebra import beside, root, summed, valued
from surffeat.adapters.differentiable.through_vertex import ring_jets
from surffeat.adapters.differentiable.weighted import weighted_jets
from surffeat.adapters.tensors import faces_of_each
from surffeat.errors import InvalidRowsWarning, SurfaceError
from surffeat.surface import Query, Surface
from surffeat.surface.validation import as_numbers


def curvature(
    vertices: Any,
    faces: Any = None,
    *,
    rings: int | None = None,
    radius: float | None = None,
    return_valid: bool = False,
) -> Any:
    """(..., N, 2) the principal curvatures k1 >= k2 that `Curvature` gives, differentiable in `vertices`.

    The result has the device and the floating type of `vertices`. Where k1 = k2, both have the gradient of their mean.

    Args:
        vertices: (..., N, 3) positions, with any number of batch axes.
        faces: (M, 3) triangles that all the shapes share, or (..., M, 3). Without them the shapes are clouds.
        rings: as for `Curvature`, but only one number.
        radius: likewise.
        return_valid: also return the (..., N) mask that is False where a row holds zeros.
    """
    operators, valid, dtype = _shape_operators(vertices, faces, rings, radius)
    xx, xy, yy = operators.unbind(-1)
    mean, deviation = (xx + yy) / 2, _length((xx - yy) / 2, xy)
    values = torch.stack([mean + deviation, mean - deviation], -1).to(dtype)
    return (values, valid) if return_valid else values


def mean_curvature(
    vertices: Any,
    faces: Any = None,
    *,
    rings: int | None = None,
    radius: float | None = None,
    return_valid: bool = False,
) -> Any:
    """(..., N) half the shape operator's trace, which is smooth at umbilics too. The arguments are `curvature`'s."""
    operators, valid, dtype = _shape_operators(vertices, faces, rings, radius)
    values = ((operators[..., 0] + operators[..., 2]) / 2).to(dtype)
    return (values, valid) if return_valid else values


def gaussian_curvature(
    vertices: Any,
    faces: Any = None,
    *,
    rings: int | None = None,
    radius: float | None = None,
    return_valid: bool = False,
) -> Any:
    """(..., N) the shape operator's determinant, which is smooth at umbilics too. The arguments are `curvature`'s."""
    operators, valid, dtype = _shape_operators(vertices, faces, rings, radius)
    values = (operators[..., 0] * operators[..., 2] - operators[..., 1] ** 2).to(dtype)
    return (values, valid) if return_valid else values


def _length(x: Tensor, y: Tensor) -> Tensor:
    """`hypot`, with a gradient of zero at zero."""
    is_zero = (x == 0) & (y == 0)
    return torch.where(is_zero, 0, torch.hypot(torch.where(is_zero, 1, x), y))


def _shape_operators(vertices: Any, faces: Any, rings: Any, radius: Any) -> tuple[Tensor, Tensor, torch.dtype]:
    """Their (..., N, 3) entries xx, xy and yy in float64, which rows are valid, and the type to answer in."""
    if rings is not None and radius is not None:
        raise ValueError("give rings or radius, not both")
    rings = None if rings is None else positive_integer(rings, "rings")
    radius = None if radius is None else positive_number(radius, "radius")
    if not torch.is_tensor(vertices):
        vertices = torch.from_numpy(np.array(as_numbers(vertices, "vertices"), np.float64))
    if vertices.ndim < 2 or vertices.shape[-1] != 3:
        raise SurfaceError(f"vertices must have shape (..., N, 3), not {tuple(vertices.shape)}")
    dtype = vertices.dtype if vertices.is_floating_point() else torch.get_default_dtype()
    batch = vertices.shape[:-2]
    if vertices.is_meta or not math.prod(batch):  # there are no numbers to find neighbours by
        return vertices.double(), torch.empty(vertices.shape[:-1], dtype=torch.bool, device=vertices.device), dtype

    shapes = vertices.reshape(math.prod(batch), *vertices.shape[-2:])
    results = []
    for number, (shape, own_faces) in enumerate(zip(shapes, faces_of_each(faces, batch), strict=True)):
        try:
            query = Query(Surface(shape, own_faces))
        except SurfaceError as error:
            raise SurfaceError(f"shape {number} of the batch: {error}" if batch else str(error)) from None
        results.append(shape_operators_of(shape.double(), query, rings, radius))
    valid = np.stack([valid for _, valid in results]).reshape(vertices.shape[:-1])
    if not valid.all():
        warnings.warn(
            f"{np.count_nonzero(~valid)} of {valid.size} rows are invalid and hold zeros (see return_valid): "
            "they are in no proper face, are not finite, or have no normal or too few neighbours",
            InvalidRowsWarning,
            stacklevel=3,
        )
    return torch.stack([operators for operators, _ in results]).reshape(vertices.shape), beside(vertices, valid), dtype


def shape_operators_of(vertices: Tensor, query: Query, rings: int | None, radius: float | None) -> tuple[Tensor, Bools]:
    """One shape's, and which are valid. The values come from `query`, and the derivatives from `vertices`."""
    clean, used = query.clean, np.flatnonzero(query.vertices >= 0)
    rows, owners = beside(vertices, used), beside(vertices, query.vertices[used])
    # A welded vertex moves as the mean of its copies, so they share its gradient and stay together.
    n_copies = beside(vertices, np.bincount(query.vertices[used]))[:, None]
    points = valued(query.to_clean(summed(vertices[rows], owners, len(clean.points)) / n_copies), clean.points)
    if rings is None:
        jets, has_fit = weighted_jets(points, clean, None if radius is None else query.to_clean(radius))
    else:
        jets, has_fit = ring_jets(points, clean, rings)
    operators = query.to_user(_from_jets(jets + 0 * points[:, :1]), -1)  # in the graph, even if nothing has a fit
    valid = (query.vertices >= 0) & has_fit[query.vertices]
    return torch.zeros_like(vertices).index_put((rows,), operators[owners]), valid


def _from_jets(jets: Tensor) -> Tensor:
    """As `kinds.curvature.shape_operator`: in an orthonormal basis, where it is symmetric."""
    u, v, uu, uv, vv = jets.unbind(1)
    area = root(1 + u * u + v * v)
    shrink = 1 / (area * (area + 1))
    p, q, r = 1 - shrink * u * u, -shrink * u * v, 1 - shrink * v * v
    a, b, c = -2 * uu / area, -uv / area, -2 * vv / area
    xx, yy = a * p * p + 2 * b * p * q + c * q * q, a * q * q + 2 * b * q * r + c * r * r
    return torch.stack([xx, a * p * q + b * (p * r + q * q) + c * q * r, yy], 1)
