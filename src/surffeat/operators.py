"""The Laplacian, its eigenbasis and the gradient, in the caller's vertex order and units.

Unused vertices have rows of zeros. Of vertices that were welded, the first carries the mass and the Laplacian's
entries, and all get the same eigenvector and gradient rows.

`method="reference"` takes the Laplacian from robust-laplacian, and its eigenpairs from scipy's `eigsh`.
"""

from typing import Any

import numpy as np

from surffeat._memory import require_memory
from surffeat._options import positive_integer
from surffeat._sparse.matrix import Laplacian
from surffeat._types import Floats
from surffeat.geometry import gradient as clean_gradient
from surffeat.geometry.laplacian import Method, chosen_laplacian, reference_for
from surffeat.geometry.parts import is_speck
from surffeat.geometry.spectrum import spectrum, spectrum_memory
from surffeat.io import MeshLike, as_surface
from surffeat.neighborhoods.nearest import owners
from surffeat.surface import Query


def laplacian(mesh: MeshLike, *, method: Method = "fast") -> tuple[Any, Floats]:
    """Return the positive semi-definite (n, n) CSR array L, and the (n,) diagonal of the mass matrix M."""
    query = Query(as_surface(mesh))
    edges, weights, clean_mass = chosen_laplacian(query.clean, reference_for(query, method))
    first_row, mass = query.first_rows(), np.zeros(len(query.vertices))
    mass[first_row] = query.to_user(clean_mass, 2)
    return Laplacian(first_row[edges], weights, mass).matrix(), mass


def eigenbasis(mesh: MeshLike, n_eigen: int = 128, *, method: Method = "fast") -> tuple[Floats, Floats]:
    """Return the k lowest eigenvalues of `L phi = lambda M phi`, and (n, k) float32 M-orthonormal eigenvectors.

    k is `n_eigen`, or less if the surface is too small or the last eigenvalue's repeats don't all fit. The constant
    functions of the parts come first, except those of specks, and fill at most half of the columns.
    """
    surface, n_eigen = as_surface(mesh), positive_integer(n_eigen, "n_eigen")
    require_memory(spectrum_memory(surface.n_vertices, n_eigen), "The eigenbasis", "Ask for fewer eigenpairs.")
    query = Query(surface)
    modes = spectrum(query.clean, n_eigen, reference_for(query, method))
    n_parts = min(int(np.sum(~is_speck(modes.part_areas) & (modes.part_areas > 0))), (n_eigen + 1) // 2)
    parts = np.argsort(-modes.part_areas, stable=True)[:n_parts]
    count = modes.count_within(n_eigen - n_parts)
    area, vertices = query.to_user(modes.area, 2), query.vertices
    vectors = np.empty((len(vertices), n_parts + count), np.float32)
    vectors[:, :n_parts] = (modes.part[vertices, None] == parts) / np.sqrt(modes.part_areas[parts])
    vectors[:, n_parts:] = modes.functions(vertices)[:, :count]
    vectors[vertices < 0] = 0
    vectors *= (np.where(vectors.max(axis=0) < -vectors.min(axis=0), -1, 1) / area**0.5).astype(np.float32)
    return np.append(np.zeros(n_parts), modes.values[:count]) / area, vectors


def gradient(mesh: MeshLike) -> tuple[Any, Any, Floats]:
    """Return two (n, n) CSR arrays that give a function's gradient along x and y, and the (n, 3, 3) frames.

    The rows of a vertex's frame are x, y and the normal, right-handed. The gradient is the least-squares fit over the
    one-ring, or over a cloud's 30 nearest points.
    """
    from scipy.sparse import csr_array

    query = Query(as_surface(mesh))
    neighbors, weights, frames = clean_gradient.gradient(query.clean)
    first_row, vertices, k = query.first_rows(), query.vertices, len(frames)
    owner = owners(neighbors)
    places = np.append(owner, np.arange(k)), np.append(first_row[neighbors.indices], first_row)
    # The extra row, which is empty, is the one that -1 picks.
    along_x, along_y = (
        csr_array((np.append(column, -np.bincount(owner, column, k)), places), (k + 1, len(vertices)))[vertices]
        for column in query.to_user(weights.T, -1)
    )
    return along_x, along_y, frames[vertices] * query.surface.used[:, None, None]
