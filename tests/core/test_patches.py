import numpy as np
import pytest
from known import joined, rough_blob
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

import surffeat as sf
from surffeat.neighborhoods.patches import Reach, for_each_patch
from surffeat.surface import Query


def neighborhoods(clean, wanted, reach):
    """(n, n) True where the column is a neighbour of the row, or the row itself."""
    found = np.eye(len(wanted), dtype=bool)

    def visit(patches):
        for first, asked, start, stop in zip(*patches[:3], patches.offsets[1:], strict=False):
            for bit in np.flatnonzero(asked >> np.arange(64) & 1):
                found[first + bit, patches.members[start:stop][patches.masks[start:stop] >> bit & 1 == 1]] = True

    for_each_patch(clean, wanted, reach, 1, visit)
    return found[wanted]


@pytest.mark.parametrize("reach", [Reach(1), Reach(4), Reach(0, 0.11), Reach(0, 0.3)])
def test_a_meshs_patches_equal_a_plain_graph_search(reach):
    clean = Query(sf.Surface(*joined(rough_blob(300), sf.shapes.sheet(9)))).clean
    ring, wanted = clean.mesh.ring, np.random.default_rng(0).random(len(clean.points)) < 0.4
    edges = csr_array((np.ones(len(ring.indices)), ring.indices, ring.offsets)).toarray()
    is_close = cdist(clean.points, clean.points) <= (reach.radius or np.inf)
    hops = [dijkstra(edges * is_close[centre], indices=centre) for centre in np.flatnonzero(wanted)]
    np.testing.assert_array_equal(neighborhoods(clean, wanted, reach), np.array(hops) <= (reach.rings or len(wanted)))


@pytest.mark.parametrize("reach", [Reach(2), Reach(0, 0.2)])
def test_a_clouds_patches_hold_the_nearest_points(reach):
    clean = Query(sf.Surface(rough_blob(300)[0])).clean
    wanted = np.arange(300) % 3 > 0
    distances = cdist(clean.points[wanted], clean.points)
    limits = reach.radius or np.sort(distances, axis=1)[:, [18]]
    np.testing.assert_array_equal(neighborhoods(clean, wanted, reach), distances <= limits)
