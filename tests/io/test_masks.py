import numpy as np
import pytest
import trimesh
from digitised import HALF_WIDTH, Organ, sampled_volume

import surffeat as sf

nibabel = pytest.importorskip("nibabel")
CENTRE = np.array([0.031, -0.047, 0.013])  # off the grid


def radii(points):
    return np.linalg.norm(points - CENTRE, axis=-1)


def ball(spacing=0.2):
    return sampled_volume(radii, spacing) < 1


def as_trimesh(surface):
    return trimesh.Trimesh(surface.vertices, surface.faces, process=False)


def curvature_error(level, spacing, exact):
    surface = sf.from_mask(sampled_volume(level, spacing) < 0, spacing)
    found, wanted = sf.compute_features(surface, "curvature")["curvature"], exact(surface.vertices - HALF_WIDTH)
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize("voxel", [(1, 1, 1), (1, 1, 2)])
def test_a_ball_of_30_voxels_has_the_area_volume_and_curvature_of_a_sphere(voxel):
    row = sf.describe(sf.from_mask(ball(np.array(voxel) / 30), voxel), n_eigen=0).iloc[0]

    assert row["area"] == pytest.approx(4 * np.pi * 30**2, rel=0.02)
    assert row["volume"] == pytest.approx(4 / 3 * np.pi * 30**3, rel=0.015)
    assert row["willmore"] == pytest.approx(4 * np.pi, rel=0.05)
    assert row["total_gaussian_curvature"] == pytest.approx(4 * np.pi, rel=0.05)
    assert (row["genus"], row["parts"]) == (0, 1)


def test_an_organs_default_curvature_is_close_and_finer_voxels_bring_it_closer():
    organ = Organ(0)
    coarse, fine = (curvature_error(organ.level, spacing, organ.curvatures) for spacing in (0.04, 0.02))
    assert fine < min(coarse, 0.13)  # the limits that curvature is held to on any mask of these voxels
    assert coarse < 0.2


def test_both_sides_of_a_membrane_three_voxels_thick_keep_their_curvature():
    def exact(points):
        return np.where(radii(points) > 0.5, 1 / 0.54, -1 / 0.46)[:, None] * np.ones(2)

    assert curvature_error(lambda points: abs(radii(points) - 0.5) - 0.04, 0.025, exact) < 0.13


@pytest.mark.parametrize(
    "mask",
    [np.ones((1, 1, 1)), np.ones((6, 7, 8)), np.ones((1, 9, 9)), np.random.default_rng(0).random((7, 7, 7)) < 0.4],
    ids=["one voxel", "the whole image", "one slice", "noise"],
)
def test_any_mask_gives_a_closed_outward_surface_with_the_volume_of_its_voxels(mask):
    mesh = as_trimesh(sf.from_mask(mask, (1, 2, 1.5)))
    assert mesh.is_watertight
    assert mesh.is_winding_consistent
    assert mesh.volume == pytest.approx(3 * mask.sum(), rel=0.015)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_a_nifti_file_is_placed_by_its_affine_even_if_that_mirrors(tmp_path, name):
    affine, mask = np.array([[0, 2, 0, 10], [1, 0, 0, -20], [0, 0, 1.5, 5], [0, 0, 0, 1]]), ball()
    image = nibabel.Nifti1Image(mask.astype(np.uint8), affine)
    image.to_filename(tmp_path / name)

    mesh = as_trimesh(sf.load(tmp_path / name))

    assert mesh.volume == pytest.approx(3 * mask.sum(), rel=1e-6)
    centre = nibabel.affines.apply_affine(affine, np.argwhere(mask)).mean(axis=0)
    np.testing.assert_allclose(mesh.center_mass, centre, atol=0.1)  # a tenth of the smallest voxel
    for same in (sf.from_mask(image), sf.from_mask(mask, affine=affine)):
        np.testing.assert_array_equal(same.vertices, mesh.vertices)


def test_labels_are_taken_apart_singly_or_merged():
    labels = np.zeros((12, 6, 6), np.int32)
    labels[:4], labels[4:] = 3, 100_000
    for label, parts, volume in [(None, 2, 432), (3, 1, 144), ([3, 100_000], 1, 432)]:
        mesh = as_trimesh(sf.from_mask(labels, label=label))
        assert (mesh.body_count, mesh.volume) == (parts, pytest.approx(volume))


def test_probabilities_are_cut_at_a_half():
    probabilities = np.clip(1.5 - sampled_volume(radii, 0.2), 0, 1)
    np.testing.assert_array_equal(sf.from_mask(probabilities).vertices, sf.from_mask(ball()).vertices)


@pytest.mark.parametrize(
    ("mask", "options", "message"),
    [
        (np.zeros((3, 3, 3)), {}, "empty"),
        (np.zeros((0, 3, 3)), {}, "empty"),
        ("aseg.mgz", {}, "nibabel.load"),
        (np.ones((3, 3)), {}, "three axes"),
        (np.ones((3, 3, 3, 2)), {}, "one volume at a time"),
        (np.full((3, 3, 3), -1000), {}, "negative values"),
        (np.full((3, 3, 3), 7.5), {}, "neither whole labels nor probabilities"),
        (np.random.default_rng(0).integers(255, size=(9, 9, 9)), {}, "grey levels"),
        (np.ones((3, 3, 3)), {"spacing": (1, 0, 1)}, "spacing must be"),
        (np.ones((3, 3, 3)), {"affine": np.zeros((4, 4))}, "affine must be"),
        (np.ones((3, 3, 3)), {"spacing": 2, "affine": np.eye(4)}, "only one of"),
        (np.ones((3, 3, 3)), {"label": 2}, r"no label 2; the labels are \[1\]"),
    ],
)
def test_what_is_no_mask_is_refused(mask, options, message):
    with pytest.raises(sf.SurfaceError, match=message):
        sf.from_mask(mask, **options)


def test_a_truncated_nifti_file_is_named(tmp_path):
    (tmp_path / "cut.nii").write_bytes(nibabel.Nifti1Image(ball().astype(np.uint8), np.eye(4)).to_bytes()[:1000])
    with pytest.raises(sf.SurfaceError, match=r"cut\.nii: the file is truncated"):
        sf.load(tmp_path / "cut.nii")
