"""The lowest eigenpairs of a connected graph by scipy's solvers: slow, and the oracle for `search`."""

import numpy as np

from surffeat._sparse.matrix import Laplacian
from surffeat._sparse.pairs import SPARE, Pairs, value_after, whole_count
from surffeat._sparse.panels import to_panels


def arpack_pairs(laplacian: Laplacian, count: int) -> Pairs:
    """Find about `count` pairs with `eigsh` in shift-invert mode."""
    from scipy.linalg import eigh
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import eigsh

    n, total, n_wanted = len(laplacian.mass), laplacian.mass.sum(), count + SPARE + 2
    stiffness, mass = laplacian.matrix(), diags_array(laplacian.mass / total)
    if n_wanted < n:
        values, vectors = eigsh(stiffness, n_wanted, mass, sigma=-0.01, v0=np.random.default_rng(0).normal(size=n))
    else:  # eigsh cannot find them all
        values, vectors = eigh(stiffness.toarray(), mass.toarray())
    order = np.argsort(values)[1:]
    values = values[order] / total
    kept = whole_count(values, count)
    panels = to_panels(vectors[:, order[:kept]] / np.sqrt(total), np.float32)
    return Pairs(values[:kept], panels, np.arange(n), value_after(values, kept))
