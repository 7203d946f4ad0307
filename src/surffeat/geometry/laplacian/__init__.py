"""The Laplacian of a mesh or cloud: non-negative weights on edges, and a lumped mass at each vertex."""

from typing import Any, NamedTuple

import numpy as np

from surffeat._remembered import remembered
from surffeat._types import Floats, Ints
from surffeat.geometry.laplacian.cloud import voronoi_laplacian
from surffeat.geometry.laplacian.mesh import tufted_laplacian
from surffeat.surface.clean import Clean


class Laplacian(NamedTuple):
    """An edge may be listed more than once. A cloud's stray points have no edges and no mass."""

    edges: Ints  # (e, 2)
    weights: Floats
    mass: Floats

    def degrees(self) -> Floats:
        """The matrix's diagonal."""
        return np.bincount(self.edges.ravel(), np.repeat(self.weights, 2), len(self.mass)).astype(float)

    def matrix(self) -> Any:
        """L as a positive semi-definite scipy CSR array."""
        from scipy.sparse import csr_array

        n = len(self.mass)
        (a, b), diagonal = self.edges.T.astype(np.int32), np.arange(n, dtype=np.int32)
        places = np.concatenate([a, b, diagonal]), np.concatenate([b, a, diagonal])
        return csr_array((np.concatenate([-self.weights, -self.weights, self.degrees()]), places), (n, n))


@remembered
def laplacian(clean: Clean) -> Laplacian:
    return Laplacian(*(voronoi_laplacian(clean) if clean.mesh is None else tufted_laplacian(clean.points, clean.mesh)))
