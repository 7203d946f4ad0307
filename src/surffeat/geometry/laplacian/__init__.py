"""The Laplacian of a mesh or cloud: non-negative weights on edges, and a lumped mass at each vertex."""

from typing import Literal

import numpy as np

from surffeat._remembered import remembered
from surffeat._sparse.matrix import Laplacian
from surffeat.geometry.laplacian.cloud import voronoi_laplacian
from surffeat.geometry.laplacian.mesh import tufted_laplacian
from surffeat.geometry.laplacian.reference import Reference, reference_laplacian
from surffeat.surface.clean import Clean
from surffeat.surface.query import Query

type Method = Literal["fast", "reference"]


def checked_method(method: Method) -> Method:
    if method not in ("fast", "reference"):
        raise ValueError(f'method must be "fast" or "reference", not {method!r}')
    return method


@remembered
def laplacian(clean: Clean) -> Laplacian:
    """A cloud's stray points have no edges and no mass."""
    return Laplacian(*(voronoi_laplacian(clean) if clean.mesh is None else tufted_laplacian(clean.points, clean.mesh)))


def reference_for(query: Query, method: Method) -> Reference | None:
    """What `method=` asks for. None stands for our own Laplacian and solver."""
    if checked_method(method) == "fast":
        return None
    return Reference(tuple(-query.to_clean(query.to_user_position(np.zeros(3)))))


def chosen_laplacian(clean: Clean, reference: Reference | None) -> Laplacian:
    return laplacian(clean) if reference is None else reference_laplacian(clean, reference)
