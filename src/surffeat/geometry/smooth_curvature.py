"""Curvatures averaged by diffusion, whose cost does not grow with the width of the average."""

from collections.abc import Sequence

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._kernels.threads import in_chunks
from surffeat._kernels.vectors import dot, minus, row
from surffeat._types import Floats
from surffeat.geometry.diffusion import smoothed
from surffeat.geometry.faces import angle_sums
from surffeat.geometry.gradient import Gradient, gradient
from surffeat.geometry.laplacian import laplacian
from surffeat.geometry.spectrum import at_unit_area
from surffeat.surface.clean import Clean

_WIDEST = 2.0  # at area 1. Wider averages hardly differ, and cannot be factored in float32


def smooth_curvatures(clean: Clean, lengths: Sequence[float], scaled_area: float = 1.0) -> Floats:
    """(k, len(lengths), 3) the mean curvature, (k1 - k2) / 2 and the Gaussian curvature, at `scaled_area`.

    Only signed quantities are averaged, so that noise cancels. (k1 - k2) / 2 comes from the averaged normals.
    """
    normals, operator, area = gradient(clean).frames[:, 2], laplacian(clean), at_unit_area(clean, None).area
    area /= scaled_area
    # From the Laplacian, since its averages converge on any triangulation. Those of the normals' divergence do not.
    mean = np.einsum("ij,ij->i", operator.matrix() @ clean.points, normals) / (2 * operator.mass + 1e-300)
    if clean.mesh is None:
        gaussian = np.subtract(*_curvatures_of(clean, normals).T ** 2)
    else:
        gaussian = np.where(clean.boundary, 0, 2 * np.pi - angle_sums(clean)) / operator.mass
    fields = np.column_stack([normals, mean * area**0.5, gaussian * area])
    result = np.empty((len(fields), len(lengths), 3))
    for index, length in enumerate(lengths):
        averages = smoothed(clean, fields, min(length / scaled_area**0.5, _WIDEST))
        result[:, index, ::2] = averages[:, 3:]
        result[:, index, 1] = _curvatures_of(clean, np.nan_to_num(averages[:, :3]))[:, 1] * area**0.5
    return result


def _curvatures_of(clean: Clean, normals: Floats) -> Floats:
    """(k, 2) the mean and half the difference of the eigenvalues of the normals' symmetrised gradient."""
    out = np.empty((len(normals), 2))
    in_chunks(_differentiate, len(out), 32768, gradient(clean), np.ascontiguousarray(normals), out)
    return out


@kernel
def _differentiate(start: int, stop: int, operator: Gradient, normals: Floats, out: Floats) -> None:
    (offsets, indices), weights, frames = operator
    for v in range(start, stop):
        x_axis, y_axis = row(frames[v], 0), row(frames[v], 1)
        xx = xy = yy = 0.0
        for i in range(offsets[v], offsets[v + 1]):
            change = minus(row(normals, indices[i]), row(normals, v))
            x, y = dot(change, x_axis), dot(change, y_axis)
            xx, xy, yy = xx + weights[i, 0] * x, xy + weights[i, 0] * y + weights[i, 1] * x, yy + weights[i, 1] * y
        out[v, 0], out[v, 1] = (xx + yy) / 2, np.sqrt((xx - yy) * (xx - yy) + xy * xy) / 2
