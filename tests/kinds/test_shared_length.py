import numpy as np
import pytest
from known import feature

import surffeat as sf
from surffeat.shapes import blob, icosphere, torus


@pytest.mark.parametrize("kind", [sf.HKS, sf.SIHKS, sf.Multiscale])
def test_the_root_of_a_shapes_own_area_as_length_gives_the_default(kind):
    vertices, faces = blob(400)
    surface = sf.Surface(vertices * 37, faces)
    with_length = feature(surface, kind(length=surface.vertex_areas.sum() ** 0.5))
    np.testing.assert_allclose(with_length, feature(surface, kind()), atol=1e-3, rtol=1e-3)  # mollified areas differ


@pytest.mark.parametrize("radius", [0.5, 1.5])
def test_with_a_length_a_sphere_gives_its_heat_trace_and_curvature_in_that_unit(radius):
    mesh, degree, length = icosphere(4, radius), np.arange(60), 4.0
    times = np.geomspace(0.004, 0.4, 16) * length**2 / radius**2
    heat = (2 * degree + 1) @ np.exp(-np.outer(degree * (degree + 1), times)) / (4 * np.pi * (radius / length) ** 2)

    features = sf.compute_features(mesh, [sf.HKS(length=length), sf.Multiscale(length=length)])

    np.testing.assert_allclose(features["hks"].mean(axis=0), heat, rtol=0.03)  # as for the default times
    mean_curvatures = 10 * np.sinh(3 * np.arctanh(features["multiscale"][:, :12:3]))
    np.testing.assert_allclose(np.median(mean_curvatures, axis=0), length / radius, rtol=0.01)


def test_a_tube_three_times_as_long_keeps_its_columns():
    short, long = (torus(30 * times, 10, 6.0 * times, 1.0) for times in (1, 3))

    def change(kind):
        return np.abs(feature(long, kind).mean(axis=0) - feature(short, kind).mean(axis=0)).max()

    assert change(sf.Multiscale(length=(4 * np.pi**2 * 6) ** 0.5)) < 0.05 < change(sf.Multiscale()) / 3


def test_a_wave_column_at_a_set_energy_is_the_published_sum():
    surface, energies = sf.Surface(*blob(300)), np.array([3.0, 4.5])
    values, vectors = (part[..., 1:] for part in sf.eigenbasis(surface, 128))
    area = surface.vertex_areas.sum()
    weights = np.exp(-((np.log(values * area)[:, None] - energies) ** 2) / (2 * 0.4**2))

    wks = feature(surface, sf.WKS(energies=energies, deviation=0.4))

    np.testing.assert_allclose(wks, area * vectors**2 @ (weights / weights.sum(axis=0)), rtol=1e-3)


def test_a_narrow_band_is_valid_on_its_nodal_lines():
    assert sf.compute_features(blob(2000), sf.WKS(energies=0.0, deviation=0.01)).valid.all()


def test_a_shape_far_smaller_than_the_length_is_still_valid():
    assert sf.compute_features(blob(400), [kind(length=1e5) for kind in (sf.HKS, sf.SIHKS, sf.Multiscale)]).valid.all()


@pytest.mark.parametrize(
    ("kind", "cause"),
    [(sf.HKS(length=0.01, n_eigen=8), "64 eigenpairs miss"), (sf.WKS(energies=(3, 100)), "1 of WKS's 2 energies")],
)
def test_scales_that_the_eigenpairs_cannot_resolve_get_a_warning(kind, cause):
    with pytest.warns(UserWarning, match=cause):
        sf.compute_features(blob(200), kind)


def test_bad_lengths_and_energies_are_refused():
    for make, cause in [
        (lambda: sf.Multiscale(length=0), "length must be"),
        (lambda: sf.HKS(times=1.0, length=1.0), "not both"),
        (lambda: sf.WKS(energies=[1, np.nan]), "finite numbers"),
    ]:
        with pytest.raises(ValueError, match=cause):
            make()
