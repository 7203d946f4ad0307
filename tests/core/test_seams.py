"""Copies of a vertex are welded within the data's own precision, and real gaps stay open."""

import numpy as np
import pytest
from known import feature, joined, rotation

import surffeat as sf
from surffeat.shapes import blob, sheet


def as_text(values, style):
    return np.char.mod(style, values).astype(float)


def float32_steps(corners, rng):
    corners = corners.astype(np.float32)
    return corners + np.spacing(corners) * rng.integers(-1, 2, corners.shape).astype(np.float32)


ROUNDINGS = {
    "float32": float32_steps,
    "float32 at a distance": lambda corners, rng: float32_steps(corners + 3000, rng),
    "float32 in small units": lambda corners, rng: float32_steps(corners * 1e-9, rng),
    "float32 printed in full": lambda corners, rng: as_text(float32_steps(corners, rng), "%.9g"),
    "float32 to six decimals": lambda corners, rng: as_text(float32_steps(corners * 3, rng), "%.6f"),
    "three decimals": lambda corners, rng: as_text(corners + rng.uniform(0, 1e-3, corners.shape), "%.3f"),
    "four decimals as float32": lambda corners, rng: np.float32(
        as_text(corners / 10 + rng.uniform(0, 1e-4, corners.shape), "%.4f")
    ),
    "six digits": lambda corners, rng: as_text(corners * rng.uniform(1, 1 + 1e-6, corners.shape), "%g"),
    "millimetres on a map": lambda corners, rng: as_text(corners + 5.4e6 + rng.uniform(0, 1e-3, corners.shape), "%.3f"),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ROUNDINGS)
def test_a_soup_whose_copies_differ_by_rounding_gets_its_own_vertices_back(name, seed):
    vertices, faces = blob(600, seed)
    corners = ROUNDINGS[name](vertices[faces.ravel()] * 30 + 20 * seed, np.random.default_rng(seed))
    surface = sf.Surface(corners, np.arange(faces.size).reshape(-1, 3))
    assert surface.repaired.n_vertices == len(set(zip(faces.ravel(), surface.repaired_index, strict=True))) == 600


def test_a_text_files_last_digit_does_not_change_the_hks(tmp_path):
    vertices, faces = blob(600, 1)
    corners = vertices[faces.ravel()] + np.random.default_rng(0).uniform(0, 1e-6, (faces.size, 3))
    facet = "facet normal 0 0 0\nouter loop\n" + "vertex %.6f %.6f %.6f\n" * 3 + "endloop\nendfacet\n"
    (tmp_path / "a.stl").write_text("solid\n" + facet * len(faces) % tuple(corners.ravel()) + "endsolid\n")
    surface = sf.load(tmp_path / "a.stl")
    expected = feature((vertices, faces), "hks")[faces.ravel()]
    np.testing.assert_allclose(feature(surface, "hks")[surface.faces.ravel()], expected, rtol=1e-3)


def _side_by_side(gap, direction=(1, 0, 0)):
    vertices, faces = sheet(11)
    return joined((vertices, faces), (vertices + np.array([direction[0], 0, 0]) + gap * np.array(direction), faces))


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 0, 1)], ids=["beside", "above"])
@pytest.mark.parametrize(
    ("gap", "stored"),
    [
        (1e-9, lambda points: points @ rotation(1)),
        (1e-5, lambda points: np.float32(points @ rotation(1))),
        (1e-5, lambda points: as_text(points @ rotation(1), "%.6f")),
        (1e-2, lambda points: points),
        (1e-3, lambda points: points),
        (1e-4, lambda points: np.float32(points)),
        (1e-2, lambda points: np.rint(points * 100)),
        (1e-4, lambda points: as_text(points * 10 + 5.4e6, "%.3f")),
        (1e-2, lambda points: np.float32(points * 100 + 5.4e6)),
    ],
)
def test_a_real_gap_stays_open(gap, stored, direction):
    vertices, faces = _side_by_side(gap, direction)
    assert not sf.Surface(stored(vertices), faces).repairs


def test_edges_as_short_as_the_last_digit_are_not_collapsed():
    x, y = np.meshgrid(np.arange(700), np.arange(2), indexing="ij")
    corner = 2 * np.arange(699)[:, None]
    strip = np.column_stack([x.ravel(), y.ravel(), 0 * x.ravel()]) / 1000
    assert not sf.Surface(strip, np.vstack([np.add(corner, [0, 2, 1]), np.add(corner, [1, 2, 3])])).repairs


@pytest.mark.parametrize(("copies", "noise"), [(2, 1e-14), (3, 1e-11), (2, 1e-8), (100, 1e-14)])
def test_a_clouds_points_repeated_within_rounding_count_once(copies, noise):
    points = blob(600, 2)[0]
    repeated = np.tile(points, (copies, 1)) + np.random.default_rng(0).normal(0, noise, (600 * copies, 3))
    np.testing.assert_allclose(feature(repeated, "hks"), np.tile(feature(points, "hks"), (copies, 1)), rtol=1e-4)


def test_the_points_of_small_clouds_far_apart_stay_distinct():
    points = blob(600, 2)[0]
    assert not sf.Surface(np.vstack([points, points + 1e9, points * 1e-4 + 5])).repairs
