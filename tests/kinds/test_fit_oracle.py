"""The kernels of the default fit, against a plain search and `lstsq` on the same supports."""

import math

import numpy as np
import pytest
from digitised import Organ, mask
from known import curvatures_of_jet, rough_blob

import surffeat as sf
from surffeat.geometry.fitting.jets import empty_jets
from surffeat.geometry.fitting.prepared import prepared
from surffeat.geometry.fitting.quartic import fit_quartics
from surffeat.geometry.fitting.supports import narrowest_supports, supports_of_radii
from surffeat.surface import Query

POWERS = np.array([(degree - j, j) for degree in range(5) for j in range(degree + 1)])


def frame_of(supports, i):
    owner, normal = supports.owners[i], supports.normals[i]
    short = np.cross(normal, supports.around.long_axes[owner])
    short /= np.linalg.norm(short)
    return supports.around.points[owner], np.array([np.cross(short, normal), short, normal])


def samples_of(supports, i):
    """The members' u and v in semi-axes, their heights and their weights."""
    level, (centre, axes), (long, short) = supports.level, frame_of(supports, i), supports.semi_axes[i]
    local = (level.points - centre) @ axes.T
    depth, facing = 1 - ((local / [long, short, long]) ** 2).sum(axis=1), level.normals @ axes[2]
    rings = [{int(supports.starts[i])}]
    while len(rings) <= supports.rings or (len(rings) <= supports.rings + 2 and sum(map(len, rings)) < 24):
        met = {int(w) for v in rings[-1] for w in level.graph.indices[slice(*level.graph.offsets[v : v + 2])]}
        rings.append({w for w in met.difference(*rings) if depth[w] > 1e-6 and (facing[w] > 1e-6 or len(rings) == 1)})
    members = sorted(set().union(*rings))
    weights = depth.clip(0) * np.clip(2 * facing, 0.05 * np.isin(np.arange(len(depth)), [*rings[0], *rings[1]]), 1)
    weights = weights * level.weights if supports.is_weighted else weights
    return local[members, :2] / [long, short], local[members, 2], weights[members]


def least_squares(flat, targets, weights, n_terms):
    """The coefficients, padded to a quartic's, and the weighted sum of squares that they leave."""
    ridges = [(0, 1e-10, 1e-9, 1e-5, 1e-5)[i + j] / math.comb(i + j, j) for i, j in POWERS[:n_terms]]
    terms = (flat[:, None] ** POWERS[:n_terms]).prod(axis=2) * np.sqrt(weights)[:, None]
    matrix = np.vstack([terms, np.diag(np.sqrt(weights.sum() * np.array(ridges)))])
    right = np.append(targets * np.sqrt(weights), np.zeros(n_terms))
    solution = np.linalg.lstsq(matrix, right)[0]
    return np.pad(solution, (0, 15 - n_terms)), ((matrix @ solution - right) ** 2).sum()


def slow_fit(supports, i):
    """The height as a function of a position, and the roughness. None if the kernel would treat it specially."""
    (flat, heights, weights), sizes = samples_of(supports, i), supports.semi_axes[i]
    if len(heights) < 20:
        return None
    bend = 0
    for _ in range(60):
        uu, uv, vv = (least_squares(flat, heights - bend * heights**2, weights, 6)[0] / (sizes**POWERS).prod(1))[3:6]
        halves = np.linalg.eigvalsh([[uu, uv / 2], [uv / 2, vv]])
        bend = (halves**3).sum() / (halves**2).sum()
    (cubic, before), (quartic, after) = (least_squares(flat, heights - bend * heights**2, weights, n) for n in (10, 15))
    doubt = 1.25 * (after / (len(heights) - 15)) / ((before - after) / 5)
    coefficients = cubic + (quartic - cubic) / (1 + doubt**2)

    def height(position):
        value = coefficients @ ((position / sizes) ** POWERS).prod(axis=1)
        return 2 * value / (1 + np.sqrt(1 - 4 * bend * value))

    return height, np.sqrt(after / weights.sum() * len(heights) / (len(heights) - 15)) / sizes[1]


def curvatures_by_differences(height, position, step):
    z = np.array([[height(position + step * np.array([i, j])) for j in (-1, 0, 1)] for i in (-1, 0, 1)])
    slopes = np.array([z[2, 1] - z[0, 1], z[1, 2] - z[1, 0]]) / (2 * step)
    seconds = np.array([2 * np.diff(z[:, 1], 2)[0], z[2, 2] - z[2, 0] - z[0, 2] + z[0, 0], 2 * np.diff(z[1], 2)[0]])
    return curvatures_of_jet(*slopes, *seconds / (4 * step**2))


@pytest.mark.parametrize(
    ("make", "radius"),
    [
        (lambda: rough_blob(1500), None),
        (lambda: rough_blob(1500), 0.35),
        (lambda: (Organ(5).cloud(3000, 0.0005),), None),
        (lambda: mask(Organ(5).level, 0.04), 0.3),
    ],
    ids=["narrow", "radius", "cloud", "merged nodes"],
)
def test_the_fit_equals_plain_least_squares(make, radius):
    query = Query(sf.Surface(*make()))
    pyramid = prepared(query.clean).pyramid
    groups = [narrowest_supports(pyramid)]
    if radius:
        groups = list(supports_of_radii(pyramid, np.full(len(pyramid[1].points), query.to_clean(radius))))
    supports, jets = max(groups, key=lambda group: len(group.owners)), empty_jets(len(pyramid[0].points))
    roughness = fit_quartics(supports, jets)

    fits = {i: fit for i in range(0, len(roughness), len(roughness) // 25) if (fit := slow_fit(supports, i))}
    assert len(fits) > 15
    for i, (height, expected_roughness) in fits.items():
        vertex = supports.served.indices[supports.served.offsets[supports.owners[i]]]
        centre, axes = frame_of(supports, i)
        expected = curvatures_by_differences(height, axes[:2] @ (supports.vertices[vertex] - centre), 1e-4)
        # The kernel takes three steps towards e, where this takes sixty.
        scale = abs(expected).max()
        np.testing.assert_allclose(curvatures_of_jet(*jets.coefficients[vertex]), expected, atol=2e-3 * scale)
        assert roughness[i] == pytest.approx(expected_roughness, rel=0.01)
