"""A local polynomial at each vertex, over a support that is chosen from the data or given as a radius.

docs/internals.md walks through the steps, and defines their terms.
"""

import numpy as np

from surffeat._types import Floats, Ints
from surffeat.geometry.fitting.jets import Jets, empty_jets
from surffeat.geometry.fitting.ladder import choose_radii
from surffeat.geometry.fitting.prepared import Prepared, prepared
from surffeat.geometry.fitting.quartic import fit_quartics
from surffeat.geometry.fitting.supports import narrowest_supports, supports_of_radii
from surffeat.surface.clean import Clean


def fit_surface(clean: Clean, radius: float | None) -> Jets:
    """Fit each vertex within `radius`, or a support of its own. One on a crease takes the fit of one side."""
    surface = prepared(clean)
    jets = empty_jets(len(surface.vertices))
    if (radii := wide_radii(surface, radius, jets)).any():
        for supports in supports_of_radii(surface.pyramid, radii):
            fit_quartics(supports, jets)
    if len(surface.vertices) == len(clean.points):
        return jets
    nodes = node_of_each_vertex(surface, jets, len(clean.points))
    jets = Jets(*(field.take(nodes, axis=0) for field in jets))
    jets.coefficients[nodes < 0] = np.nan
    return jets


def wide_radii(surface: Prepared, radius: float | None, jets: Jets) -> Floats:
    """What remains to be fitted at each node of level 1, or 0. Without a radius, first fit the narrowest supports."""
    pyramid, least_radii = surface.pyramid, surface.least_radii
    if radius is None:
        narrowest = narrowest_supports(pyramid)
        roughness = np.ones(len(least_radii)) if least_radii.all() else fit_quartics(narrowest, jets)
        return choose_radii(pyramid, narrowest, roughness, least_radii)
    return np.full(len(pyramid[1].points), min(max(radius, 1e-300), 1e3))


def node_of_each_vertex(surface: Prepared, jets: Jets, n_vertices: int) -> Ints:
    """-1 for a stray point. On a crease, the side with the most area times curvature, such as a drilled hole's wall."""
    nodes = np.full(n_vertices, -1)
    own = surface.vertices[:n_vertices]
    nodes[own] = np.arange(len(own))
    sides = n_vertices + np.argsort(_bending(jets.coefficients[n_vertices:], surface.pyramid[0].weights[n_vertices:]))
    nodes[surface.vertices.take(sides)] = sides  # the last wins
    return nodes


def _bending(coefficients: Floats, areas: Floats) -> Floats:
    _, _, uu, uv, vv = coefficients.T
    return areas * np.fmax(np.sqrt(uu * uu + vv * vv + uv * uv / 2) + 1e-3, 0)  # flat sides go by their area
