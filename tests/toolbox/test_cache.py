import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import surffeat as sf
from surffeat import shapes
from surffeat.cache import Cache, identity, kind_identity
from surffeat.kinds.curvature import Curvature

VERTICES, FACES = MESH = shapes.blob(120)


@pytest.fixture
def computed(monkeypatch):
    """A list that grows whenever curvature is really computed."""
    calls, evaluate = [], Curvature.evaluate
    monkeypatch.setattr(Curvature, "evaluate", lambda *arguments: calls.append(1) or evaluate(*arguments))
    return calls


def test_an_entry_serves_the_same_content_under_any_name_and_beside_other_kinds(tmp_path, computed):
    first = sf.compute_features(MESH, cache=tmp_path)
    second = sf.compute_features(
        (VERTICES.tolist(), FACES.astype(np.uint16)), {"x": "xyz", "k": "curvature"}, cache=tmp_path
    )

    assert len(computed) == 1
    np.testing.assert_array_equal(second["k"], first["curvature"])


@pytest.mark.parametrize(
    "change",
    [
        {"mesh": (VERTICES * 2, FACES)},
        {"mesh": (VERTICES, FACES[1:])},
        {"mesh": VERTICES},
        {"mesh": sf.Surface(*MESH, normals=VERTICES)},
        {"mesh": sf.Surface(*MESH, orient=False)},
        {"mesh": sf.Surface(*MESH, up=(0, 0, 1))},
        {"mesh": sf.Surface(*MESH, viewpoint=(0, 0, 0))},
        {"kinds": Curvature(rings=2)},
        {"at": [3, 1]},
        {"normalize": "area"},
        {"dtype": np.float64},
    ],
)
def test_any_change_of_content_or_options_is_computed_afresh(tmp_path, computed, change):
    sf.compute_features(MESH, cache=tmp_path)
    arguments = {"mesh": MESH} | change

    cached = sf.compute_features(**arguments, cache=tmp_path)

    assert len(computed) == 2
    assert cached == sf.compute_features(**arguments)


def test_a_new_version_or_new_library_code_is_computed_afresh(tmp_path, computed, monkeypatch):
    sf.compute_features(MESH, cache=tmp_path)
    monkeypatch.setattr(Curvature, "version", Curvature.version + 1)
    sf.compute_features(MESH, cache=tmp_path)
    monkeypatch.setattr("surffeat.cache.identity._library_digest", lambda: "upgraded")
    sf.compute_features(MESH, cache=tmp_path)
    assert len(computed) == 3


def test_a_users_kind_is_cached_by_its_options_and_version_and_only_with_a_version(tmp_path):
    @dataclass
    class Height:
        factor: float
        name, version = "height", 1

        def compute(self, surface):
            return self.factor * surface.vertices[:, 2]

    def height(kind):
        return sf.compute_features(MESH, kind, dtype=np.float64, cache=tmp_path)["height"][:, 0]

    for factor in (2, 3, 2):
        np.testing.assert_array_equal(height(Height(factor)), factor * VERTICES[:, 2])
    Height.compute = lambda self, surface: surface.vertices[:, 0]
    np.testing.assert_array_equal(height(Height(2)), 2 * VERTICES[:, 2])
    Height.version = 2
    np.testing.assert_array_equal(height(Height(2)), VERTICES[:, 0])
    del Height.version
    height(Height(5))
    assert len(list(tmp_path.rglob("*.npz"))) == 3


def test_a_kind_has_no_identity_with_a_function_as_an_option_or_with_only_a_builtins_version():
    @dataclass
    class Mapped:
        function: object
        name, version, compute = "mapped", 1, print

    class Unversioned(Curvature):
        pass

    assert kind_identity(Mapped(lambda x: x)) is kind_identity(Unversioned()) is None
    assert len({None, kind_identity(Mapped(Curvature(2))), kind_identity(Mapped(Curvature(3)))}) == 3


@pytest.mark.parametrize(
    ("kind", "library"),
    [
        (sf.MeanCurvature(rings=5, method="libigl"), "libigl"),
        (sf.FPFH(), "open3d"),
        (sf.HKS(method="reference"), "robust-laplacian"),
        (sf.WKS(method="reference"), "scipy"),
    ],
)
def test_an_upgrade_of_the_library_that_does_the_work_starts_new_entries(kind, library, tmp_path, monkeypatch):
    def identities():  # as a new process finds them
        identity._installed_version.cache_clear()
        return kind_identity(kind), kind_identity(sf.SHOT())

    before = identities()
    (record := tmp_path / f"{library.replace('-', '_')}-99.dist-info").mkdir()
    (record / "METADATA").write_text(f"Name: {library}\nVersion: 99\n")
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        upgraded = identities()

    assert identities() == before
    assert (upgraded[0] == before[0], upgraded[1] == before[1]) == (False, True)


def test_a_cached_map_keeps_its_digits_after_a_request_for_float32(tmp_path):
    far = VERTICES + 5e6
    sf.compute_features(far, "xyz", dtype=np.float32, cache=tmp_path)
    for _ in range(2):
        np.testing.assert_array_equal(sf.compute_features(far, "xyz", cache=tmp_path)["xyz"], far)


def test_random_damage_to_an_entry_never_changes_the_result(tmp_path):
    expected, rng = sf.compute_features(MESH, cache=tmp_path), np.random.default_rng(0)
    (path,) = tmp_path.rglob("*.npz")
    whole = path.read_bytes()
    for trial in range(300):
        damaged, place = bytearray(whole), rng.integers(len(whole))
        damaged[place] ^= 1 << rng.integers(8)
        path.write_bytes(damaged if trial % 5 else damaged[:place])
        assert sf.compute_features(MESH, cache=tmp_path) == expected


def test_concurrent_writers_leave_one_whole_entry(tmp_path):
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(lambda _: sf.compute_features(MESH, cache=tmp_path), range(32)))

    assert all(result == sf.compute_features(MESH) for result in results)
    (path,) = tmp_path.glob("*/*")
    np.testing.assert_array_equal(Cache(tmp_path).read(path.stem).values, results[0]["curvature"])


def test_a_cached_result_warns_of_its_invalid_rows_too(tmp_path):
    for _ in range(2):
        with pytest.warns(sf.InvalidRowsWarning, match="1 unused vertices"):
            sf.compute_features((np.vstack([VERTICES, [9, 9, 9]]), FACES), cache=tmp_path)


def test_a_cache_that_cannot_be_written_costs_only_a_warning(tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(UserWarning, match="cannot write to the cache"):
        assert sf.compute_features(MESH, cache=tmp_path / "file/cache") == sf.compute_features(MESH)


def test_a_version_1_entry_opens_but_only_under_its_own_key(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "fixtures/cache_v1", tmp_path / "cache")
    shutil.copy(folder / "ab/abcd.npz", folder / "ab/abef.npz")

    assert Cache(folder).read("abcd").values.tolist() == [[1.5], [0]]
    assert Cache(folder).read("abef") is None
