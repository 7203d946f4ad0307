import numpy as np
import pytest
from known import joined, rough_blob

import surffeat as sf
from surffeat import shapes
from surffeat._sparse.problem import Problem
from surffeat.fields import smooth

VERTICES, FACES = SPHERE = shapes.icosphere(4)
X, Y, Z = VERTICES.T


@pytest.mark.parametrize("radius", [1e-4, 1e4])
@pytest.mark.parametrize("faces", [FACES, None], ids=["mesh", "cloud"])
def test_spherical_harmonics_fade_as_under_a_gaussian(faces, radius):
    harmonics, degrees = np.column_stack([Z, X * Y, X * Y * Z]), np.arange(1, 4)
    result = smooth(sf.Surface(radius * VERTICES, faces), harmonics, 0.2 * radius)
    np.testing.assert_allclose(result, harmonics * np.exp(-degrees * (degrees + 1) * 0.2**2 / 2), atol=1e-3)


@pytest.mark.parametrize("length", [1e-30, 0.01, 0.3, 1e30])
def test_the_integral_and_the_range_are_kept(length):
    mesh = rough_blob()
    values, mass = np.random.default_rng(0).random((len(mesh[0]), 3, 7)), sf.laplacian(mesh)[1]
    result = smooth(mesh, values, length)
    np.testing.assert_allclose(mass @ result.reshape(-1, 21), mass @ values.reshape(-1, 21), rtol=1e-5)
    assert values.min() - 1e-12 <= result.min() <= result.max() <= values.max() + 1e-12


def test_parts_do_not_mix_however_close():
    mesh = joined(SPHERE, (1.001 * VERTICES, FACES))
    levels = np.repeat([3.0, 8.0], len(Z))
    np.testing.assert_allclose(smooth(mesh, levels + np.tile(Z, 2), 1e3), levels, atol=1e-4)


def test_missing_values_stay_and_do_not_spread():
    values = np.column_stack([np.where(Z > 0, np.nan, 5), np.where(X > 0.9, np.inf, 7)]).astype(np.float32)
    result = smooth(SPHERE, values, 0.3)
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, values, rtol=1e-6)
    np.testing.assert_allclose(smooth(SPHERE, np.ma.array(5.0 + (Z > 0), mask=Z > 0), 0.3), values[:, 0])


def test_a_soup_gets_the_values_of_its_mesh_and_an_unused_vertex_none():
    corners = FACES.ravel()
    soup = np.vstack([VERTICES[corners], [9, 9, 9]]), np.arange(FACES.size).reshape(-1, 3)
    expected = np.append(smooth(SPHERE, X * Y, 0.2)[corners], np.nan)
    np.testing.assert_allclose(smooth(soup, np.append((X * Y)[corners], 1e9), 0.2), expected, atol=1e-9)


def test_labels_lose_their_speckles_and_are_never_averaged():
    rng, labels = np.random.default_rng(0), np.where(Z > 0, 900, -3).astype(np.int16)
    result = smooth(
        SPHERE, np.where(rng.random(len(Z)) < 0.2, rng.integers(40, size=len(Z), dtype=np.int16), labels), 0.2
    )
    assert result.dtype == np.int16
    assert set(result) == {900, -3}
    np.testing.assert_array_equal(result[abs(Z) > 0.1], labels[abs(Z) > 0.1])


def test_a_surface_keeps_its_factor(monkeypatch):
    surface = sf.Surface(*SPHERE)
    first = smooth(surface, Z, 0.1)
    monkeypatch.delattr(Problem, "factor")
    np.testing.assert_allclose(smooth(surface, 2 * Z, 0.1), 2 * first)


@pytest.mark.parametrize(
    ("values", "length", "cause"),
    [(Z[1:], 1, "a row for each"), (Z, 0, "positive"), (np.arange(len(Z)), 1, "astype"), (1.0, 1, "a row for each")],
)
def test_bad_arguments_name_their_cause(values, length, cause):
    with pytest.raises(ValueError, match=cause):
        smooth(SPHERE, values, length)
