"""A cloud without its strays."""

from typing import NamedTuple

import numpy as np

from surffeat._remembered import remembered
from surffeat._types import Ints
from surffeat.geometry.strays import on_surface
from surffeat.geometry.vicinity import cloud_of
from surffeat.surface.clean import Clean


class Sheet(NamedTuple):
    """The points on a surface, as a cloud of their own: what is computed on it cannot depend on the strays."""

    cloud: Clean
    vertices: Ints  # their numbers in the whole cloud
    n_whole: int

    def spread(self, values: np.ndarray, fill: float = np.nan) -> np.ndarray:
        """Rows for the whole cloud, from the sheet's."""
        if len(values) == self.n_whole:
            return values
        whole = np.full((self.n_whole, *values.shape[1:]), fill, values.dtype)
        whole[self.vertices] = values
        return whole


def without_strays(clean: Clean) -> Clean:
    """What sets the centre, size and default radii. A mesh, or a cloud that is no surface, stays whole."""
    if clean.mesh is not None or not len((sheet := sheet_of(clean)).vertices):
        return clean
    return sheet.cloud


def sheet_of(clean: Clean) -> Sheet:
    """It is empty if the cloud is no surface."""
    n = len(clean.points)
    return _proper_sheet(clean) or Sheet(clean, np.arange(n), n)  # a Clean that remembered itself would be freed late


@remembered
def _proper_sheet(clean: Clean) -> Sheet | None:
    vertices = np.flatnonzero(on_surface(clean))
    n = len(clean.points)
    return None if len(vertices) == n else Sheet(cloud_of(clean.points[vertices]), vertices, n)
