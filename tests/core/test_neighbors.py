import numpy as np
import pytest
from known import rough_blob
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

import surffeat as sf


@pytest.mark.parametrize("rings", [None, 2, 3, 10**9])
def test_rings_hold_the_vertices_that_many_edges_away(rings):
    vertices, faces = rough_blob(200)
    edges = csr_array((np.ones(faces.size), (faces.ravel(), np.roll(faces, 1, axis=1).ravel())))
    hops = shortest_path(edges.toarray(), directed=False, unweighted=True)
    graph = sf.neighbors((vertices, faces), rings=rings)
    np.testing.assert_array_equal(graph.toarray(), (hops > 0) & (hops <= (rings or 1)))


@pytest.mark.parametrize("is_cloud", [False, True])
def test_a_radius_and_a_count_go_by_distance_in_the_callers_units(is_cloud):
    vertices, faces = rough_blob(300)
    vertices = 70 * vertices + 1e4
    mesh, apart = vertices if is_cloud else (vertices, faces), cdist(vertices, vertices)
    np.testing.assert_array_equal(sf.neighbors(mesh, radius=25).toarray(), (apart > 0) & (apart <= 25))
    ranks = apart.argsort(axis=1).argsort(axis=1)
    np.testing.assert_array_equal(sf.neighbors(mesh, k=7).toarray(), (ranks > 0) & (ranks <= 7))


@pytest.mark.parametrize(("options", "count"), [({"k": 3}, 3), ({"k": 1000}, 99), ({"rings": 2}, 18)])
def test_every_point_of_a_lattice_gets_the_same_count_despite_ties(options, count):
    assert set(sf.neighbors(sf.shapes.sheet(10)[0], **options).sum(axis=1)) == {count}


def test_a_soup_sums_over_the_same_neighbours_as_its_mesh_and_unused_rows_over_none():
    vertices, faces = rough_blob(200)
    corners = np.vstack([vertices[faces.ravel()], [9, 9, 9]])
    sums = sf.neighbors((corners, np.arange(faces.size).reshape(-1, 3)), rings=2) @ corners
    np.testing.assert_allclose(sums[:-1], (sf.neighbors((vertices, faces), rings=2) @ vertices)[faces.ravel()])
    assert not sums[-1].any()


def test_a_lone_point_has_no_neighbours():
    assert sf.neighbors(np.zeros((1, 3)), k=3).nnz == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [({"rings": 1, "k": 3}, "give one of"), ({"k": 0}, "k must be"), ({"radius": -1}, "radius must be")],
)
def test_unusable_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        sf.neighbors(sf.shapes.icosphere(1), **options)
