"""Numbers that belong to a whole surface."""

import numpy as np

from surffeat._types import Floats
from surffeat.geometry.parts import is_speck, label_parts
from surffeat.geometry.spectrum import at_unit_area, spectrum
from surffeat.surface import Query
from surffeat.surface.adjacency import Mesh, lowest_connected

_SPARE_PAIRS = 10  # the solver cuts no repeated eigenvalue, and a ball's come in nines by the twentieth


def shape_measures(query: Query, area: float) -> dict[str, float]:
    """Volume, sphericity, genus and parts, with NaN for what the surface does not have."""
    clean, mesh = query.clean, query.clean.mesh
    if mesh is None:
        parts = np.count_nonzero(~is_speck(at_unit_area(clean, None).part_areas))
        return {"volume": np.nan, "sphericity": np.nan, "genus": np.nan, "parts": int(parts)}
    a, b, c = (clean.points.take(corner, axis=0) for corner in mesh.faces.T)
    volume = np.nan if clean.boundary.any() else query.to_user(abs((np.cross(a, b) * c).sum()) / 6, 3)
    return {
        "volume": volume,
        "sphericity": (36 * np.pi) ** (1 / 3) * volume ** (2 / 3) / area,
        "genus": _genus(mesh),
        "parts": int(label_parts(len(clean.points), mesh.faces).max()) + 1,
    }


def _genus(mesh: Mesh) -> float:
    """The number of handles, by Euler's formula. NaN if an edge has three faces, or two that are wound differently."""
    sides, corners, mates = np.arange(mesh.faces.size), mesh.faces.ravel(), mesh.mates
    following, is_open = np.roll(sides.reshape(-1, 3), -1, axis=1).ravel(), mates == sides
    if (mates[mates] != sides).any() or (corners[mates] == corners)[~is_open].any():
        return np.nan
    # Each fan of faces counts as a vertex, so that sheets which meet in a point come apart.
    fans = label_parts(len(sides), np.column_stack([sides, following[mates]])[~is_open])
    n_fans, rims = int(fans.max()) + 1, np.column_stack([fans, fans[following]])[is_open]
    n_parts = int(label_parts(n_fans, fans.reshape(-1, 3)).max()) + 1
    n_holes = len(np.unique(lowest_connected(n_fans, rims)[rims]))
    euler = n_fans - (len(sides) + len(rims)) // 2 + len(mesh.faces)
    return n_parts - (euler + n_holes) / 2


def shape_dna(query: Query, length: int) -> Floats:
    """The lowest positive eigenvalues times the area (Reuter et al. 2006), then NaN if the mesh has too few."""
    values: Floats = np.empty(0)
    count = length + _SPARE_PAIRS
    while len(values) < length and count < 2 * (len(query.clean.points) + length + _SPARE_PAIRS):
        values, count = spectrum(query.clean, count, None).values[:length], 2 * count
    return np.append(values, np.full(length - len(values), np.nan))
