"""The fit of the default and of `radius=`: `geometry.fitting.fit_surface`, as a function of the points."""

import numpy as np
from torch import Tensor

from surffeat._types import Bools
from surffeat.adapters.differentiable import ladder, quartic, supports
from surffeat.adapters.differentiable.algebra import beside, valued
from surffeat.adapters.differentiable.pyramid import MovingPyramid
from surffeat.geometry.fitting import node_of_each_vertex, wide_radii
from surffeat.geometry.fitting.jets import empty_jets
from surffeat.geometry.fitting.prepared import prepared
from surffeat.geometry.fitting.quartic import fit_quartics
from surffeat.geometry.fitting.supports import supports_of_radii
from surffeat.neighborhoods.nearest import owners
from surffeat.surface.clean import Clean


def weighted_jets(points: Tensor, clean: Clean, radius: float | None) -> tuple[Tensor, Bools]:
    """(k, 5) coefficients of u, v, u^2, uv and v^2, and where there is a fit. The other rows hold zeros."""
    surface, pyramid = prepared(clean), MovingPyramid(points, clean)
    known = empty_jets(len(surface.vertices))
    radii = wide_radii(surface, radius, known)
    groups = [supports.narrowest_supports(pyramid)]
    if radii.any():
        chosen = beside(points, radii) if radius else valued(ladder.choose_radii(pyramid, surface), radii)
        for fixed in supports_of_radii(surface.pyramid, radii):
            fit_quartics(fixed, known)
            groups.append(supports.supports_of_radii(pyramid, fixed, chosen))

    nodes = node_of_each_vertex(surface, known, len(points))
    has_fit = (nodes >= 0) & np.isfinite(known.coefficients).all(axis=1)[nodes]
    jets, is_pending = points.new_zeros(len(points), 5), has_fit.copy()
    for group in reversed(groups):  # the narrowest serve what is left
        serving = _support_of_each_node(group)[nodes]
        vertices = np.flatnonzero(is_pending & (serving >= 0))
        if len(vertices):
            needed, places = np.unique(serving[vertices], return_inverse=True)
            fits, rows = quartic.fit_quartics(pyramid, group, needed), beside(points, vertices)
            jets = jets.index_put((rows,), quartic.jets_at(fits, beside(points, places), points[rows]))
            is_pending[vertices] = False
    return jets, has_fit


def _support_of_each_node(group: quartic.MovingSupports) -> np.ndarray:
    """For each node of level 0, the support that serves it, or -1."""
    fixed = group.fixed
    of_owner, of_node = np.full(len(fixed.around.points), -1), np.full(len(fixed.vertices), -1)
    of_owner[fixed.owners] = np.arange(len(fixed.owners))
    of_node[fixed.served.indices] = of_owner[owners(fixed.served)]
    return of_node
