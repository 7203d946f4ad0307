import csv

import numpy as np
import pytest

import surffeat as sf
from surffeat import shapes

nibabel, pandas = pytest.importorskip("nibabel"), pytest.importorskip("pandas")
SPHERE = shapes.icosphere(3, 2.0)


def save_mask(path, labels):
    nibabel.Nifti1Image(labels.astype(np.uint8), np.diag([1, 1, 2, 1])).to_filename(path)


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_sphere_has_its_known_measures_and_spectrum():
    row = sf.describe(SPHERE, n_eigen=8).iloc[0]
    exact = {"area": 16 * np.pi, "volume": 32 / 3 * np.pi, "sphericity": 1, "genus": 0, "parts": 1}
    exact |= {"willmore": 4 * np.pi, "mean_curvature_mean": 0.5, "gaussian_curvature_median": 0.25}
    exact |= {f"shape_dna_{i}": 4 * np.pi * value for i, value in enumerate([2] * 3 + [6] * 5, 1)}  # l (l + 1)
    assert row[list(exact)].to_dict() == pytest.approx(exact, rel=0.02)  # 642 vertices lose 0.9% of the volume


def test_handles_parts_and_holes_are_counted_and_an_open_surface_has_no_volume():
    torus = shapes.torus(32, 16)
    both = np.vstack([torus[0], SPHERE[0] + 9]), np.vstack([torus[1], SPHERE[1] + len(torus[0])])
    meshes = {"torus": torus, "both": both, "holed": (torus[0], torus[1][1:]), "cloud": SPHERE[0]}

    table = sf.describe(meshes, n_eigen=0).set_index("source")

    np.testing.assert_array_equal(table["genus"], [1, 1, 1, np.nan])
    assert table["parts"].tolist() == [1, 2, 1, 1]
    assert table["volume"].isna().tolist() == [False, False, True, True]


def test_statistics_are_weighted_by_area_and_all_shapes_share_their_bins():
    vertices, faces = shapes.sheet(40)
    graded = vertices ** [2, 1, 1]  # the vertices crowd at x = 0, but x is uniform over the area

    table = sf.describe([(graded, faces), (graded + np.array([1, 0, 0]), faces)], "xyz", n_eigen=0, bins=2)

    np.testing.assert_allclose(table["xyz_x_mean"], [0.5, 1.5], atol=1e-3)
    np.testing.assert_allclose(table["xyz_x_std"], 12**-0.5, atol=1e-3)
    np.testing.assert_allclose(table[["xyz_x_bin0", "xyz_x_bin1"]], np.eye(2), atol=0.03)  # the last edge is 0.05


def test_limits_fix_the_bins_and_must_name_a_column():
    row = sf.describe(SPHERE, n_eigen=0, bins=3, limits={"mean_curvature": (0, 1)}).iloc[0]
    assert [row[f"mean_curvature_bin{i}"] for i in range(3)] == [0, 1, 0]
    with pytest.raises(ValueError, match="limits names"):
        sf.describe(SPHERE, n_eigen=0, limits={"mean": (0, 1)})


def test_regions_share_out_the_area_as_archimedes_says():
    vertices, faces = shapes.icosphere(4)
    table = sf.describe((vertices, faces), regions=np.where(vertices[:, 2] > 0.5, "cap", "rest"))
    assert table["region"].tolist() == ["cap", "rest"]
    np.testing.assert_allclose(table[["area", "willmore"]].T, [[np.pi, 3 * np.pi]] * 2, rtol=0.03)  # a ragged rim
    with pytest.raises(sf.SurfaceError, match="one label for each of 2,562 vertices"):
        sf.describe((vertices, faces), regions=[0, 1])


def test_a_bare_array_of_voxels_is_sent_to_from_mask():
    with pytest.raises(sf.SurfaceError, match="from_mask"):
        sf.describe(np.ones((5, 5, 5)))


def test_a_shape_that_fails_gets_a_row_and_one_warning():
    with pytest.warns(sf.FailedShapesWarning, match="1 of the shapes failed"):
        table = sf.describe(["missing.obj", SPHERE], n_eigen=0)
    assert table["error"].notna().tolist() == table["area"].isna().tolist() == [True, False]


def test_one_command_turns_a_folder_of_masks_into_a_csv_past_a_bad_file(tmp_path, invoke):
    labels = np.ones((14, 8, 8))  # both labels touch the border
    labels[6:] = 2
    save_mask(tmp_path / "a.nii.gz", labels)
    (tmp_path / "b.nii.gz").write_text("not a mask")
    save_mask(tmp_path / "c.nii", labels == 2)

    result = invoke("describe", tmp_path, "--out", tmp_path / "shapes.csv", "--progress", "--workers", 1)

    table = pandas.read_csv(tmp_path / "shapes.csv")
    assert table["source"].tolist() == [str(tmp_path / name) for name in ("a.nii.gz", "a.nii.gz", "b.nii.gz", "c.nii")]
    np.testing.assert_array_equal(table["region"], [1, 2, np.nan, 1])
    np.testing.assert_allclose(table["volume"], [768, 1024, np.nan, 1024], rtol=1e-6)
    assert table["error"].str.contains("not gzip", na=False).tolist() == [False, False, True, False]
    assert result.exit_code == 1
    assert "3/3" in result.stderr
    assert "2 described, 1 failed" in result.stdout


def test_compute_takes_a_folder_of_masks(tmp_path, invoke):
    save_mask(tmp_path / "a.nii.gz", np.ones((6, 6, 6)))
    assert invoke("compute", tmp_path, "--kinds", "xyz", "--out", tmp_path / "out", "--workers", 1).exit_code == 0
    saved = sf.load_features(tmp_path / "out/a.nii.gz.npz")
    assert saved == sf.compute_features(tmp_path / "a.nii.gz", "xyz")


def test_names_of_files_and_regions_stay_text_in_a_spreadsheet(tmp_path, invoke, write_blob, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_blob(tmp_path / "=cmd.obj")
    colours = np.array([[1, 0, 0, 0], [2, 0, 0, 0]])
    nibabel.freesurfer.write_annot("=cmd.annot", np.arange(150) % 2, colours, ["@sum", "plain"])

    invoke("describe", ".", "--regions", "{folder}/{stem}.annot", "--out", "t.csv")

    rows = read_csv(tmp_path / "t.csv")
    assert [(row["source"], row["region"]) for row in rows] == [("'=cmd.obj", "'@sum"), ("'=cmd.obj", "plain")]


def test_features_become_a_row_for_each_vertex():
    vertices = np.vstack([SPHERE[0], [9, 9, 9]])
    with pytest.warns(sf.InvalidRowsWarning):
        table = sf.compute_features((vertices, SPHERE[1]), "xyz", at=[5, 642]).to_dataframe()
    assert table["valid"].to_dict() == {5: True, 642: False}
    np.testing.assert_allclose(table[["xyz_x", "xyz_y", "xyz_z"]], [vertices[5], [np.nan] * 3], rtol=1e-6)
