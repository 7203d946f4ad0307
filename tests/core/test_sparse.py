from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from known import rough_blob
from scipy.sparse import coo_array, diags_array, eye_array
from scipy.sparse.linalg import splu

from surffeat._sparse import search
from surffeat._sparse.cholesky import factorize
from surffeat._sparse.dense import dense_eigenpairs
from surffeat._sparse.dissection import dissect
from surffeat._sparse.filter import Filter
from surffeat._sparse.matrix import BLOCK, Laplacian, symmetric
from surffeat._sparse.panels import combine, from_panels, inner, to_panels
from surffeat._sparse.problem import pose


def graph(name, n):
    """A Laplacian with random weights and masses, and its vertices' positions."""
    rng = np.random.default_rng(n)
    if name == "mesh":
        positions, faces = rough_blob(n)
        edges = faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)  # each twice
    else:
        path = np.column_stack([np.arange(n - 1), np.arange(1, n)])
        others = {"hub": path * [0, 1], "random": rng.integers(n, size=(n, 2)), "path": path[:0]}[name]
        edges, positions = np.vstack([path, others[others[:, 0] != others[:, 1]]]), np.zeros((n, 3))
    return Laplacian(edges.astype(np.uint32), rng.uniform(0.1, 2, len(edges)), rng.uniform(0.5, 2, n) / n), positions


def as_symmetric(laplacian):
    return symmetric(laplacian.edges, -laplacian.weights, laplacian.degrees() + 1)


def symmetric_form(laplacian):
    scale = diags_array(laplacian.mass**-0.5)
    return scale @ laplacian.matrix() @ scale


def test_entries_at_one_place_add_up_as_in_scipy():
    laplacian, _ = graph("mesh", 50)
    half = coo_array((-laplacian.weights, laplacian.edges.T), (50, 50)).toarray()
    np.testing.assert_allclose(as_symmetric(laplacian).dense(), half + half.T + np.diag(laplacian.degrees() + 1))


@pytest.mark.parametrize("name", ["mesh", "hub", "random", "path"])
def test_the_ordering_is_a_permutation_into_pieces_that_no_edge_joins(name):
    laplacian, positions = graph(name, 7001)
    order, bounds = dissect(as_symmetric(laplacian), positions)
    np.testing.assert_array_equal(np.sort(order), np.arange(7001))
    assert len(bounds) == 5
    assert not np.any(bounds % BLOCK)
    a, b = np.searchsorted(bounds, np.argsort(order), "right")[laplacian.edges.T]
    assert np.all((a == b) | (np.maximum(a, b) == len(bounds)))


@pytest.mark.parametrize("name", ["mesh", "hub"])
def test_the_ordering_fills_in_about_as_little_as_superlus_minimum_degree(name):
    laplacian, positions = graph(name, 7001)
    order, matrix = dissect(as_symmetric(laplacian), positions).order, laplacian.matrix() + eye_array(7001)
    ours = splu(matrix[order][:, order].tocsc(), "NATURAL", diag_pivot_thresh=0).L.nnz
    assert (
        ours < 2 * splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0).L.nnz
    )  # a hub left in gives 1,000 times


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float64, 1e-12)])
@pytest.mark.parametrize(
    ("name", "n"), [("mesh", 5), ("mesh", 1001), ("mesh", 12_003), ("hub", 500), ("random", 300), ("path", 11_000)]
)
def test_the_factor_solves_as_superlu_does(name, n, dtype, tolerance):
    laplacian, positions = graph(name, n)
    problem, (right, added) = pose(laplacian, positions), np.random.default_rng(0).normal(size=(2, n, 16))
    order = np.argsort(problem.row_of_vertex)
    x = to_panels(right[order], dtype)[0]
    problem.factor(3 / n, dtype).solve(x, 0.5, to_panels(added[order], dtype)[0])
    expected = splu((eye_array(n) + 3 / n * symmetric_form(laplacian)).tocsc()).solve(right + 0.5 * added)
    np.testing.assert_allclose(x[problem.row_of_vertex], expected, atol=tolerance)


def test_a_kept_factor_serves_many_solves_at_once():
    matrix = as_symmetric(graph("random", 64)[0])
    factor, panels = factorize(matrix, np.array([0, 64]), np.float64), to_panels(np.eye(64), np.float64)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(factor.solve, panels))
    np.testing.assert_allclose(from_panels(panels), np.linalg.inv(matrix.dense()), atol=1e-14)


def test_products_of_panels_equal_numpys():
    rng = np.random.default_rng(0)
    tall, small = rng.normal(size=(5000, 48)), rng.normal(size=(48, 32))
    panels = to_panels(tall, np.float64)
    np.testing.assert_allclose(from_panels(combine(panels, small)), tall @ small, atol=1e-12)
    np.testing.assert_allclose(inner(panels, panels[1]), tall.T @ tall[:, 16:32], atol=1e-10)


@pytest.mark.parametrize("gap", [0, 1e-12, 1e-7, 1e-3])
@pytest.mark.parametrize("n", [2, 7, 150])
def test_dense_eigenvectors_are_orthonormal_however_close_their_values(n, gap):
    axes = np.linalg.qr(np.random.default_rng(n).normal(size=(n, n)))[0]
    expected = 1 + np.arange(n) // 3 / n + gap * (np.arange(n) % 3)
    matrix = axes * expected @ axes.T
    values, vectors = dense_eigenpairs(matrix, 40)
    np.testing.assert_allclose(values, expected[:40], atol=1e-13)
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=1e-12)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(len(values)), atol=1e-7)  # the stored vectors are float32


@pytest.mark.parametrize("spacing", [1e-4, 10, 1e7])
@pytest.mark.parametrize("name", ["mesh", "hub", "random", "path"])
def test_the_lowest_pairs_are_lapacks_however_wrong_the_guess_at_their_spacing(name, spacing):
    laplacian, positions = graph(name, 500)
    pairs = search.lowest_pairs(pose(laplacian, positions), 30, spacing)
    expected = np.linalg.eigvalsh(symmetric_form(laplacian).toarray())[1:32]
    np.testing.assert_allclose([*pairs.values, pairs.next_value], expected, rtol=1e-4)


def test_an_eigenvalue_repeated_more_often_than_a_panel_is_wide_is_found_whole():
    n_arms, length = 40, 30
    outer = np.arange(1, n_arms * length + 1)
    edges = np.column_stack([np.where(outer % length == 1, 0, outer - 1), outer]).astype(np.uint32)
    star = Laplacian(edges, np.ones(len(edges)), np.full(len(edges) + 1, 1 / len(edges)))
    values = search.lowest_pairs(pose(star, np.zeros((len(star.mass), 3))), 80, 1).values
    np.testing.assert_allclose(values, np.linalg.eigvalsh(symmetric_form(star).toarray())[1:81], rtol=1e-4)


def test_the_true_residual_notices_two_eigenvectors_mixed_by_a_twentieth():
    problem = pose(*graph("mesh", 500))
    pairs = search.lowest_pairs(problem, 30, 10)
    operator, both = Filter(problem, 2 * pairs.values[-1], np.float32), pairs.panels[0][:, [0, 5]]
    assert search._true_residual(problem, pairs, operator) < search._TRUE_RESIDUAL
    pairs.panels[0][:, [0, 5]] = both @ [[1, 0.05], [-0.05, 1]]
    assert search._true_residual(problem, pairs, operator) > search._TRUE_RESIDUAL
