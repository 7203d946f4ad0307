import html
import re
from base64 import b64decode

import numpy as np
import pytest
from click.testing import CliRunner

from surffeat import shapes
from surffeat.cli import main
from surffeat.plotting import view

pytest.importorskip("plotly")

VERTICES, FACES = SPHERE = shapes.icosphere(2)
X, Y, Z = VERTICES.T


def unpacked(array):
    return np.frombuffer(b64decode(array["bdata"]), array["dtype"]).reshape(np.array(array["shape"].split(","), int))


@pytest.mark.parametrize("faces", [FACES + 1, None], ids=["mesh", "cloud"])
def test_hovering_shows_the_callers_row_and_its_value_in_each_column(faces):
    vertices = np.vstack([[np.nan] * 3, VERTICES + 1e9])
    columns = {"x": np.append(0, X), "side": np.append(0, Z > 0)}

    figure = view((vertices, faces), columns, view=(0, 0), up="y")

    shape, buttons = figure.data[0], figure.layout.updatemenus[0].buttons
    rows = np.array(shape.text, int)
    np.testing.assert_allclose(np.column_stack([shape.x, shape.y, shape.z]), VERTICES[rows - 1], atol=1e-6)
    assert [button.label for button in buttons] == list(columns)
    for button, values in zip(buttons, columns.values(), strict=True):
        np.testing.assert_array_equal(unpacked(button.args[0]["customdata"][0]), values[rows])


def test_invalid_vertices_are_magenta_in_any_column_of_the_menu():
    figure = view(SPHERE, {"whole": Y, "half": np.where(X > 0, np.nan, Y)})
    whole, half = (unpacked(button.args[0]["vertexcolor"][0]) for button in figure.layout.updatemenus[0].buttons)
    np.testing.assert_array_equal((half == [255, 0, 255]).all(axis=1), X[np.array(figure.data[0].text, int)] > 0)
    assert not (whole == [255, 0, 255]).all(axis=1).any()


def test_the_menu_has_every_column_but_only_a_descriptors_first():
    buttons = view(SPHERE, {"p": VERTICES[:, :2], "wide": np.ones((len(X), 352))}).layout.updatemenus[0].buttons
    assert [button.label for button in buttons] == ["p_0", "p_1", "wide_0"]


def test_names_stay_text_in_a_page_that_loads_nothing(tmp_path):
    name = '</script><a href="x">$a$ &amp; %{x}</a>'

    layout = view(SPHERE, {name: X, "y": Y}, tmp_path / "a.html", title=name).layout

    for text in (layout.title.text, layout.updatemenus[0].buttons[0].label):
        assert html.unescape(text) == name
        assert not set(text) & set("<>$%")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert name not in page
    assert not re.search(r"<script[^>]* src=", page)


def test_the_plot_command_writes_a_page_for_an_html_output(tmp_path):
    np.savetxt(tmp_path / "ball.xyz", VERTICES)
    command = ["plot", str(tmp_path / "ball.xyz"), "-k", "xyz", "-o", str(tmp_path / "ball.html")]
    assert "no --size" in CliRunner().invoke(main, [*command, "--size", "100"]).output
    assert CliRunner().invoke(main, command).exit_code == 0
    assert '"label":"xyz_z"' in (tmp_path / "ball.html").read_text("utf-8")


def test_an_image_is_not_saved_as_a_page(tmp_path):
    with pytest.raises(ValueError, match="call plot"):
        view(SPHERE, X, tmp_path / "a.png")
