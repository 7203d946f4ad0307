import numpy as np
import pytest
from scipy.spatial import KDTree

import surffeat as sf
from surffeat.neighborhoods.nearest import nearest, within
from surffeat.surface import Query


def cloud(name):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1500, 3))
    return {
        "uneven": points * np.exp(4 * rng.normal(size=(1500, 1))),
        "outliers": np.vstack([points, 1e3 * points[:5]]),
        "lattice": np.mgrid[:30, :30, :1].reshape(3, -1).T,
        "line": points * [1, 0, 0],
    }[name]


@pytest.mark.parametrize("count", [1, 12, 90])
@pytest.mark.parametrize("name", ["uneven", "outliers", "lattice", "line"])
def test_neighbours_equal_those_of_scipys_tree(name, count):
    clean = Query(sf.Surface(cloud(name))).clean
    tree, centres = KDTree(clean.points), np.arange(0, len(clean.points), 3)
    reaches = tree.query(clean.points[centres], count + 1)[0][:, -1]
    radius = 1.01 * np.median(reaches)

    (neighbors, found_reaches), in_ball = nearest(clean, centres, count), within(clean, centres, radius)

    np.testing.assert_allclose(found_reaches, reaches, rtol=1e-12)
    for found, radii in ((neighbors, reaches * (1 + 1e-6)), (in_ball, radius)):
        expected = tree.query_ball_point(clean.points[centres], radii)
        for centre, ours, theirs in zip(centres, np.split(found.indices, found.offsets[1:-1]), expected, strict=True):
            assert list(ours) == sorted(set(theirs) - {centre})


def test_a_crowd_of_ties_pushes_out_no_nearer_point():
    clean = Query(sf.Surface(np.vstack([[0, 0, 0], [0.5, 0.5, 0.5], sf.shapes.icosphere(2)[0]]))).clean
    neighbors, _ = nearest(clean, clean.index_of_row[:1], 6)
    assert len(neighbors.indices) == 106
    assert clean.index_of_row[1] in neighbors.indices
