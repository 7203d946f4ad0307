"""Bringing features to a common scale."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from surffeat.adapters.diffusionnet import DiffusionNetInputs
from surffeat.adapters.points import PointInputs

_ROWS_PER_SHAPE = 2048
_NORMAL_90TH_DEVIATION = 1.645


class Standardizer(nn.Module):
    """Maps each column to `asinh((x - median) / spread)`: linear for typical values, logarithmic for outliers.

    Its two buffers are saved in the `state_dict` of any model that holds it.
    """

    median: Tensor
    spread: Tensor

    def __init__(self, n_columns: int) -> None:
        super().__init__()
        self.register_buffer("median", torch.zeros(n_columns))
        self.register_buffer("spread", torch.ones(n_columns))

    @staticmethod
    def fit(training_shapes: Iterable[Any]) -> Standardizer:
        """Fit to the valid rows of adapters' results or PyG `Data`, or to (n, columns) arrays, one for each shape."""
        rng = np.random.default_rng(0)
        parts = [
            rows if len(rows) <= _ROWS_PER_SHAPE else rng.choice(rows, _ROWS_PER_SHAPE, replace=False)
            for rows in map(_valid_rows, training_shapes)
        ]
        if not sum(map(len, parts)):
            raise ValueError("there are no valid rows to fit the standardisation to")
        columns = np.concatenate(parts).T.astype(np.float32, order="C")
        if not np.isfinite(columns).all():
            raise ValueError("the features to standardise hold NaN or infinity")
        median = np.median(columns, axis=1)
        fitted = Standardizer(len(columns))
        fitted.median[:] = torch.from_numpy(median)
        fitted.spread[:] = torch.tensor([_spread(*column) for column in zip(columns, median, strict=True)])
        return fitted

    def forward(self, x: Tensor) -> Tensor:
        return torch.asinh((x - self.median) / self.spread)


def _spread(column: np.ndarray, median: float) -> float:
    """The standard deviation, if the column is normal. Ties with the median, such as empty bins, do not count."""
    deviations = np.abs(column - median)
    deviations = deviations[deviations > 1e-6 * abs(median)]  # below that, it is float32's rounding
    return (
        float(np.quantile(deviations, 0.9)) / _NORMAL_90TH_DEVIATION if len(deviations) else abs(float(median)) or 1.0
    )


def _valid_rows(shape: Any) -> np.ndarray:
    if isinstance(shape, DiffusionNetInputs):
        rows = shape["x_in"][shape.valid]
    elif isinstance(shape, PointInputs) or hasattr(shape, "x"):
        rows = shape.x[getattr(shape, "valid", slice(None))]
    else:
        rows = torch.as_tensor(shape)
    if rows.ndim != 2:
        raise ValueError(f"each shape's features must be (n, columns), not {tuple(rows.shape)}: pass a list of shapes")
    return rows.numpy(force=True)
