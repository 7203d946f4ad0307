import numpy as np
import pytest
import trimesh

import surffeat as sf
from surffeat import shapes

matplotlib = pytest.importorskip("matplotlib")

VERTICES, FACES = SPHERE = shapes.icosphere(3)
X, Y, Z = VERTICES.T


def drawn(mesh, values, **options):
    """The picture from the front, as hues with the bottom row first, and its colour bar's axes."""
    ax = sf.plot(mesh, values, **{"view": (0, 0), "size": 50, "up": "y"} | options).axes[0]
    image = np.asarray(ax.images[0].get_array())
    return np.where(image[..., 3], hue(image[..., :3] / 255), np.nan), ax.child_axes[0]


def hue(color):
    return matplotlib.colors.rgb_to_hsv(np.asarray(color)[..., :3])[..., 0]


@pytest.mark.parametrize("mesh", [SPHERE, VERTICES], ids=["mesh", "cloud"])
def test_labels_appear_on_the_near_side_the_right_way_round(mesh):
    labels = np.where(Z < -0.2, 4, (X > 0) + 2 * (Y > 0))

    hues, bar = drawn(mesh, labels)

    quarters = [hues[30, 30], hues[30, 70], hues[70, 30], hues[70, 70]]
    turns = (quarters - hue(matplotlib.colormaps["tab10"](range(4))) + 0.5) % 1 - 0.5
    np.testing.assert_allclose(turns, 0, atol=0.01)  # 8-bit colours
    assert [label.get_text() for label in bar.get_yticklabels()] == list("01234")


def test_a_sphere_covers_a_disc():
    hues, _ = drawn(SPHERE, Y)
    assert np.isfinite(hues).mean() == pytest.approx(np.pi / 4 * 0.9**2, rel=0.02)  # it spans 90% of the side


def test_a_label_keeps_its_colour_whatever_others_are_present():
    assert drawn(SPHERE, np.where(X > 0, 200, -1))[0][50, 70] == drawn(SPHERE, np.where(X > 0, 200, 300))[0][50, 70]


def test_signed_values_are_centred_on_zero_and_outliers_do_not_set_the_limits():
    values = Y + 0.5
    values[0] = 1e9

    hues, bar = drawn(SPHERE, values)

    low, high = bar.get_ylim()
    assert -low == high == pytest.approx(np.percentile(values, 98))
    assert 0.55 < hues[8, 50] < 0.7  # blue
    assert min(hues[90, 50], 1 - hues[90, 50]) < 0.06  # red
    assert drawn(SPHERE, Y + 3)[1].get_ylim() == pytest.approx(np.percentile(Y + 3, [2, 98]))


def test_invalid_vertices_are_magenta_and_stay_out_of_the_limits():
    hues, bar = drawn(SPHERE, np.where(X > 0, 0, Y + 3), valid=X <= 0)

    assert hues[50, 70] == pytest.approx(5 / 6)
    assert bar.get_ylim()[0] > 2


@pytest.mark.parametrize("values", [0 * X, 0 * X + 7, np.nan * X, X > 0])
def test_constant_missing_and_boolean_values_are_drawn(values):
    assert np.isfinite(drawn(SPHERE, values)[0][50, 50])


def test_a_file_and_a_notebook_get_the_same_png_with_titles_as_plain_text(tmp_path):
    figure = sf.plot(SPHERE, ["curvature", "xyz"], path=tmp_path / "a.png", title=r"$\notmath$", size=150)

    assert [ax.get_title() for ax in figure.axes] == ["curvature_k1", "xyz_x"]
    assert figure._repr_png_()[:24] == (tmp_path / "a.png").read_bytes()[:24]  # signature, width and height


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"values": X[1:]}, "a row for each"),
        ({"values": X, "limits": (1, 0)}, "low < high"),
        ({"values": X, "size": 10**5}, "at most"),
        ({"values": "curvature", "column": 2}, "no column 2"),
    ],
)
def test_bad_arguments_name_their_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        sf.plot(SPHERE, **options)


@pytest.mark.parametrize("size", [100, 500])
@pytest.mark.parametrize("scale", [1e-9, 3e-5, 0.02, 0.3, 1, 2e5])
def test_colour_bar_labels_stay_inside_the_picture(tmp_path, scale, size):
    sf.plot(SPHERE, {"a": Y * scale}, path=tmp_path / "a.png", size=size)
    assert (matplotlib.image.imread(tmp_path / "a.png")[:, -2:] == 1).all()


def brightness(mesh, **options):
    ax = sf.plot(mesh, np.zeros(len(mesh[0])), size=100, up="y", **options).axes[0]
    return np.asarray(ax.images[0].get_array())[..., 0].astype(int)


@pytest.mark.parametrize("as_soup", [False, True])
def test_a_coarse_sphere_is_shaded_smoothly_whatever_its_seams_and_winding(as_soup):
    vertices, faces = shapes.icosphere(1)
    if as_soup:
        vertices = vertices[np.random.default_rng(0).permuted(faces, axis=1).ravel()]
        faces = np.arange(faces.size).reshape(-1, 3)
    assert abs(np.diff(brightness((vertices, faces))[60:140, 60:140])).max() <= 2  # flat facets differ by 30


def test_a_cube_keeps_its_creases():
    cube = trimesh.creation.box()
    shades, counts = np.unique(brightness((cube.vertices, cube.faces)), return_counts=True)
    assert len(shades[shades > 0]) == 3
    assert counts.min() > 1000


def test_a_soup_keeps_the_values_of_each_face():
    vertices, faces = shapes.sheet(2)
    soup = vertices[faces.ravel()], np.arange(6).reshape(2, 3)
    hues = drawn(soup, np.repeat([0, 1], 3))[0]
    assert np.isclose(hues, hue(matplotlib.colormaps["tab10"](0)), atol=0.01).mean() == pytest.approx(
        0.81 / 2, abs=0.02
    )


def test_dpi_multiplies_the_pixels_and_text_grows_with_the_size(tmp_path):
    small, _, large = (
        sf.plot(SPHERE, {"a": Y}, path=tmp_path / f"{size}_{dpi}.png", size=size, dpi=dpi).axes[0]
        for size, dpi in [(500, 20), (500, 60), (1000, 20)]
    )
    coarse, fine = (matplotlib.image.imread(tmp_path / f"500_{dpi}.png").shape[:2] for dpi in (20, 60))
    np.testing.assert_allclose(fine, np.multiply(coarse, 3), atol=1)
    assert large.title.get_fontsize() == 2 * small.title.get_fontsize()


def test_each_column_gets_a_row_of_views_with_one_bar():
    axes = sf.plot(SPHERE, {"side": Z > 0, "y": Y}, view=[(0, 0), (180, 0)], size=50, up="y").axes
    front, back = (hue(np.asarray(ax.images[0].get_array())[50, 50] / 255) for ax in axes[:2])
    np.testing.assert_allclose([back, front], hue(matplotlib.colormaps["tab10"]([0, 1])), atol=0.01)
    assert [(ax.get_title(), len(ax.child_axes)) for ax in axes] == [("side", 0), ("", 1), ("y", 0), ("", 1)]


def test_shared_limits_give_a_value_one_colour_in_all_panels():
    first, second = sf.plot(SPHERE, {"a": Y + 3, "b": 2 * Y + 3}, limits="shared", view=(0, 0), size=50).axes
    assert second.child_axes[0].get_ylim() == pytest.approx(np.percentile([Y + 3, 2 * Y + 3], [2, 98]))
    hues = [hue(np.asarray(ax.images[0].get_array())[row, 50] / 255) for ax, row in [(first, 80), (second, 65)]]
    assert hues[0] == pytest.approx(hues[1], abs=0.01)
