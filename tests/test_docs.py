import re
from pathlib import Path

import numpy as np
import pytest

import surffeat as sf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def run(page):
    namespace = {"__name__": "__main__"}
    for block in BLOCK.findall(page.read_text("utf-8")):
        exec(compile(block, str(page), "exec"), namespace)
    return namespace


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_a_pages_code_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(page)


def test_the_example_kind_is_right_on_a_soup_with_flipped_faces_and_an_unused_vertex():
    kind = run(ROOT / "docs/adding-a-kind.md")["Bending"](rings=1)
    vertices, faces = sf.shapes.torus(60, 40, 1.0, 0.3)
    faces = np.where(np.random.default_rng(0).random((len(faces), 1)) < 0.5, faces, faces[:, ::-1])
    soup = np.vstack([vertices[faces.ravel()], [9, 9, 9]]), np.arange(faces.size).reshape(-1, 3)

    with pytest.warns(sf.InvalidRowsWarning, match="1 of 14401 rows"):
        bending = sf.compute_features(soup, kind)["bending"][:-1, 0]

    from_axis = np.hypot(*soup[0][:-1, :2].T)
    exact = (1 / 0.3 + abs(from_axis - 1) / (0.3 * from_axis)) / 2  # (|k1| + |k2|) / 2
    smooth = abs(from_axis - 1) > 0.01  # averaging rounds off the kink where k2 changes sign
    np.testing.assert_allclose(bending[smooth], exact[smooth], rtol=0.01)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
