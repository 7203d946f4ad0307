from dataclasses import dataclass

import numpy as np
import pytest
from known import MAIN_KINDS, feature, rough_blob

import surffeat as sf
from surffeat import _memory
from surffeat.kinds import BUILTIN_KINDS
from surffeat.shapes import icosphere

KINDS = [name for name in BUILTIN_KINDS if name != "fpfh"]
ON_A_MAP = np.array([650_000.0, 5_400_000.0, 300.0])


def test_the_result_has_a_name_for_each_column_in_the_order_asked():
    features = sf.compute_features(icosphere(2), {"b": "mean_curvature", "a": "curvature"})
    assert features.columns == ["b", "a_k1", "a_k2"]
    np.testing.assert_array_equal(features.stack(), np.hstack([features["b"], features["a"]]))
    assert features.stack().dtype == np.float32


@pytest.mark.parametrize("rows", [[899, 3, 3, 0], [7], [], np.arange(900) % 3 == 0], ids=len)
def test_at_gives_those_rows_of_the_full_result(rows):
    mesh = rough_blob(900)
    whole, some = sf.compute_features(mesh, KINDS), sf.compute_features(mesh, KINDS, at=rows)
    np.testing.assert_array_equal(some.stack(), whole.stack()[rows])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [([162], "at holds 162, which is out of range"), ([0.5], "indices .* not float64"), ([[1]], r"shape \(1, 1\)")],
)
def test_bad_rows_are_refused(rows, cause):
    with pytest.raises(ValueError, match=cause):
        sf.compute_features(icosphere(2), at=rows)


def test_the_number_of_workers_does_not_change_a_bit():
    mesh = rough_blob(12_000)
    one, three = (sf.compute_features(mesh, MAIN_KINDS, workers=count).stack() for count in (1, 3))
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize(("mode", "radius"), [("radius", 1), ("area", (4 * np.pi) ** -0.5)])
def test_normalize_centres_and_scales_first(mode, radius):
    vertices, faces = icosphere(4)
    features = sf.compute_features((vertices * 70 + 500, faces), ["xyz", "curvature"], normalize=mode)
    np.testing.assert_allclose(features["xyz"], vertices * radius, atol=1e-3)  # the mesh's area is 0.1% short
    np.testing.assert_allclose(features["curvature"], 1 / radius, rtol=1e-3)


def test_inputs_are_untouched_and_results_are_the_callers_own():
    vertices, faces = rough_blob(300)
    faces = faces[:, ::-1].copy()
    before, surface = (vertices.copy(), faces.copy()), sf.Surface(vertices, faces)
    first = sf.compute_features(surface, KINDS)
    expected = first.stack()
    for name in KINDS:
        first[name][:] = 7
    np.testing.assert_array_equal(sf.compute_features(surface, KINDS).stack(), expected)
    np.testing.assert_array_equal(vertices, before[0])
    np.testing.assert_array_equal(faces, before[1])


def test_any_object_with_a_name_and_compute_is_a_kind():
    @dataclass(frozen=True)
    class LogHeight:
        name = "log_height"

        def compute(self, surface):
            return [np.log(z) if z > 0 else np.nan for z in surface.vertices[:, 2]]

    vertices, faces = icosphere(2)
    with pytest.warns(sf.InvalidRowsWarning, match="log_height"):
        features = sf.compute_features((vertices, faces), [LogHeight(), "curvature"])
    np.testing.assert_array_equal(features.valid, vertices[:, 2] > 0)
    np.testing.assert_allclose(features["log_height"][:, 0], np.log(np.where(features.valid, vertices[:, 2], 1)), 1e-6)


@pytest.mark.parametrize(("kinds", "message"), [("hsk", "unknown kind"), ([], "empty"), (["hks", "hks"], "two kinds")])
def test_bad_kinds_are_named(kinds, message):
    with pytest.raises(ValueError, match=message):
        sf.compute_features(icosphere(1), kinds)


def test_a_job_that_cannot_fit_says_so(monkeypatch):
    monkeypatch.setattr(_memory, "available_memory", lambda: 10**8)
    with pytest.raises(MemoryError, match=r"needs about 0\.\d GB, and 0\.1 GB is available"):
        feature(np.random.default_rng(0).normal(size=(200_000, 3)), "shot")


@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
@pytest.mark.parametrize("rows", [None, [5]])
def test_map_coordinates_keep_every_digit_by_default(unit, rows):
    vertices, faces = icosphere(2, 500.0)
    vertices = (vertices + ON_A_MAP) * unit
    features = sf.compute_features((vertices, faces), ["xyz", "normals"], at=rows)
    np.testing.assert_array_equal(features.stack()[:, :3], vertices[rows or slice(None)])
    assert features["normals"].dtype == np.float32


def test_a_stray_point_at_the_origin_does_not_cost_a_map_its_digits():
    cloud = np.vstack([[0, 0, 0], icosphere(2)[0] + ON_A_MAP])
    np.testing.assert_array_equal(sf.compute_features(cloud, "xyz")["xyz"], cloud)


@pytest.mark.parametrize(
    ("offset", "options"), [(0, {}), (10, {}), (ON_A_MAP, {"dtype": np.float32}), (ON_A_MAP, {"normalize": "radius"})]
)
def test_coordinates_are_float32_near_the_origin_or_on_request(offset, options):
    vertices, faces = icosphere(2)
    assert sf.compute_features((vertices + offset, faces), "xyz", **options).stack().dtype == np.float32


@dataclass(frozen=True)
class Calling:
    function: object
    name = "calling"

    def compute(self, surface):
        return self.function(surface)


@pytest.mark.parametrize("subdivisions", [2, 3])
def test_a_builtin_kind_called_on_a_second_surface_answers_for_that_one(subdivisions):
    kind, small = sf.MeanCurvature(rings=1), sf.Surface(*icosphere(subdivisions, 0.8))
    both = Calling(lambda surface: np.hstack([kind.compute(surface), kind.compute(small)[-surface.n_vertices :]]))
    np.testing.assert_allclose(feature(icosphere(2), both) / [1, 1.25], 1, rtol=0.05)  # a ring spans 16 degrees


@pytest.mark.parametrize("kind", [sf.Curvature(rings=2), sf.SHOT()], ids=lambda kind: kind.name)
def test_a_builtin_kind_called_with_other_rows_answers_for_those(kind):
    mesh, halves = rough_blob(300), (np.arange(150), np.arange(150, 300))
    by_halves = Calling(lambda surface: np.vstack([kind.compute(surface, at=half) for half in halves]))
    np.testing.assert_array_equal(feature(mesh, by_halves), feature(mesh, kind))


@pytest.mark.parametrize("rows", [None, [7, 0]])
def test_a_subclass_of_a_builtin_kind_may_compute_from_the_surface_alone(rows):
    class Negated(sf.Curvature):
        def compute(self, surface):
            return -super().compute(surface)

    mesh = rough_blob(300)
    np.testing.assert_array_equal(feature(mesh, Negated(rings=2), at=rows), -feature(mesh, sf.Curvature(2), at=rows))
