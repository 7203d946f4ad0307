"""Which side a mesh faces. Each shape is built facing the right way, spoiled, posed, and must come back."""

import numpy as np
import pytest
from known import feature, joined, rotation
from scipy.ndimage import gaussian_filter
from skimage.measure import marching_cubes

import surffeat as sf
from surffeat.shapes import blob, icosphere, sheet

BALL = icosphere(3)


def turned(mesh):
    return mesh[0], mesh[1][:, ::-1]


def placed(mesh, scale=1.0, at=(0, 0, 0)):
    return mesh[0] * scale + at, mesh[1]


def cut(mesh, height):
    """What lies below z = height."""
    return mesh[0], mesh[1][mesh[0][mesh[1], 2].mean(axis=1) < height]


def mapped(position, n=41):
    """The image of the square from -1 to 1, facing along the cross product of its two derivatives."""
    vertices, faces = sheet(n)
    return np.column_stack(position(*(2 * vertices[:, :2].T - 1))), faces


def tube(length, radius=1.0, share=1.0):
    return mapped(lambda u, v: (radius * np.cos(np.pi * share * u), radius * np.sin(np.pi * share * u), length / 2 * v))


def graph(height):
    return mapped(lambda x, y: (x, y, height(x, y)))


def marched(is_inside):
    vertices, faces, *_ = marching_cubes(is_inside(*np.mgrid[-12:13, -12:13, -12:13]) * 1.0, 0.5)
    return vertices - 12.0, faces[:, ::-1]


def holed(mesh, share):
    return mesh[0], mesh[1][np.random.default_rng(0).random(len(mesh[1])) > share]


def washer():
    """Four loose patches, as a CAD program exports them. Alone, the bore would be an inside-out tube."""

    def lid(z):
        return mapped(
            lambda u, v: ((2.5 - 1.49 * v) * np.cos(np.pi * u), (2.5 - 1.49 * v) * np.sin(np.pi * u), z + 0 * u)
        )

    return joined(tube(6, 4), turned(tube(6)), lid(3), turned(lid(-3)))


def kept_share(right, given, seed=0, **side):
    """The share of faces that are repaired to their winding in `right`, in a random pose and unit."""
    turn, scale = rotation(seed) if seed else np.eye(3), 10.0 ** (seed % 5 - 2)
    side = {name: np.asarray(value, float) @ turn * scale for name, value in side.items()}
    surface = sf.Surface(given[0] @ turn * scale, given[1], **side)
    repaired = {face for k in range(3) for face in map(tuple, np.roll(surface.repaired.faces, k, axis=1).tolist())}
    return np.mean([tuple(face) in repaired for face in surface.repaired_index[right[1]].tolist()])


GROUND = placed(graph(lambda x, y: 0 * x), 20, (0, 0, -1.5))
BODIES = {
    "a ball without one face": (BALL[0], BALL[1][1:]),
    "a ball cut near its top": cut(BALL, 0.8),
    "a ball cut near its middle": cut(BALL, 0.2),
    "a scan full of holes": holed(blob(1500, 1), 0.1),
    "a short tube": tube(1.2),
    "a long tube": tube(100),
    "a tube slit open": tube(10, share=0.75),
    "a thin coiled vessel": mapped(
        lambda u, v: (
            (r := 5 + 0.2 * np.cos(np.pi * u)) * np.cos(6 * v),
            r * np.sin(6 * v),
            v - 0.2 * np.sin(np.pi * u),
        )
    ),
    "a branching vessel": marched(lambda x, y, z: (x * x + y * y < 9) | ((y * y + z * z < 6) & (x > 0))),
    "a cell in the image's corner": marched(lambda x, y, z: (x - 7) ** 2 + (y - 7) ** 2 + (z - 7) ** 2 < 60),
    "a vessel's two walls": joined(tube(6, 1.5), turned(tube(6))),
    "a cut cell with a cavity": joined(cut(BALL, 0.5), turned(placed(BALL, 0.3))),
    "a cut through a cavity": joined(cut(BALL, 0.4), turned(cut(placed(BALL, 0.7), 0.4))),
    "a ball in a cavity in a ball": joined(BALL, turned(placed(BALL, 0.7)), placed(BALL, 0.3)),
    "a nucleus in a cut cell": joined(cut(BALL, 0.6), placed(BALL, 0.3)),
    "a whole cell and the tip of another": joined(BALL, placed(cut(BALL, -0.6), at=(3, 0, 0))),
    "a ball over the ground": joined(BALL, GROUND),
    "a cup over the ground": joined(cut(BALL, 0.5), GROUND),
    "a washer of loose patches": washer(),
}
SHEETS = {
    "a bowl": cut(BALL, 0),
    "a shallow cap": cut(BALL, -0.7),
    "a gutter": tube(10, share=0.5),
    "a steep saddle": graph(lambda x, y: 3 * (x * x - y * y)),
    "an egg crate": graph(lambda x, y: 0.4 * np.sin(10 * x) * np.sin(10 * y)),
    "a plate with deep pits": graph(lambda x, y: -0.3 * (np.sin(3 * np.pi * x) * np.sin(3 * np.pi * y)) ** 2),
    "a noisy plane": graph(lambda x, y: np.random.default_rng(0).normal(0, 0.1, len(x))),
    "a gyroid": marched(lambda *p: sum(np.sin(p[i] / 2) * np.cos(p[i - 2] / 2) for i in range(3)) > 0.01),
    "a floor and a ceiling": joined(GROUND, turned(placed(GROUND, at=(0, 0, 2)))),
}


@pytest.mark.parametrize("name", BODIES)
def test_what_nearly_encloses_a_volume_faces_outward_and_its_cavities_inward(name):
    right = BODIES[name]
    for seed in range(4):
        assert kept_share(right, right, seed) == kept_share(right, turned(right), seed) == 1


@pytest.mark.parametrize("name", SHEETS)
def test_a_sheet_keeps_its_winding(name):
    for seed in range(4):
        for mesh in (SHEETS[name], turned(SHEETS[name])):
            assert kept_share(mesh, mesh, seed) == 1


def test_a_sheet_does_not_turn_with_some_of_the_bodies_or_with_a_speck():
    other, speck = placed(BALL, at=(3, 0, 0)), placed(BALL, 0.01)
    assert kept_share(joined(BALL, other, GROUND), joined(BALL, turned(other), GROUND)) == 1
    assert kept_share(joined(speck, GROUND), joined(turned(speck), GROUND)) == 1


def test_a_ball_in_a_bowl_is_left_as_it_is():
    scene = joined(turned(cut(BALL, 0)), placed(BALL, 0.3, (0, 0, -0.6)))
    assert kept_share(scene, scene) == 1


def test_an_inside_out_ball_that_lies_mostly_outside_another_is_no_cavity():
    eye = placed(BALL, 0.2, (0.6, 0.6, 0.6))
    assert kept_share(joined(BALL, eye), joined(BALL, turned(eye))) == 1


@pytest.mark.parametrize(
    ("right", "side"),
    [
        (turned(BALL), {"normals": -BALL[0]}),
        (turned(BALL), {"normals": -BALL[0] * (np.arange(642) == 5)[:, None]}),
        (turned(BALL), {"normals": -BALL[0], "viewpoint": 2 * BALL[0]}),
        (turned(BALL), {"viewpoint": (0.3, 0.5, 0)}),
        (turned(BALL), {"viewpoint": 0.9 * BALL[0]}),
        (BALL, {"viewpoint": 2 * BALL[0]}),
        (BALL, {"viewpoint": (0, 0, 1.05)}),
        (icosphere(0), {"viewpoint": (0, 0.7, 0.8)}),
        (BALL, {"up": (0, 0, -1)}),
        (cut(BALL, 0.95), {"viewpoint": (0, 0, 9)}),
        (turned(cut(BALL, 0.3)), {"up": (0, 0, 1)}),
        (SHEETS["an egg crate"], {"up": (0, 0, 1)}),
        (turned(GROUND), {"viewpoint": (50, 0, -2)}),
        (joined(GROUND, BALL), {"up": (0, 0, 1)}),
    ],
)
def test_the_callers_side_comes_first_and_a_body_seen_from_outside_faces_outward(right, side):
    for seed in range(3):
        assert kept_share(right, right, seed, **side) == kept_share(right, turned(right), seed, **side) == 1


def test_a_wall_keeps_its_winding_whatever_is_up():
    for seed in range(4):
        for mesh in (GROUND, turned(GROUND)):
            assert kept_share(mesh, mesh, seed, up=(1, 0, 0)) == 1


def test_inward_normals_make_a_balls_curvature_negative():
    np.testing.assert_allclose(feature(sf.Surface(*BALL, normals=-BALL[0]), "curvature"), -1, rtol=0.01)


def test_repairs_count_the_turned_parts_and_orient_false_turns_none():
    cup = cut(BALL, 0.5)
    vertices, faces = joined(turned(cup), placed(turned(BALL), at=(3, 0, 0)), placed(BALL, at=(6, 0, 0)))
    repairs = sf.Surface(vertices, faces).repairs
    assert (repairs.turned_parts, repairs.flipped_faces) == (2, len(cup[1]) + len(BALL[1]))
    assert not sf.Surface(vertices, faces, orient=False).repairs.flipped_faces


@pytest.mark.parametrize("level", [0.5, 0.9, 1.5])
def test_all_the_cells_of_a_crowded_image_face_outward(level):
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(50, 50, 50)), 2)
    vertices, inward, *_ = marching_cubes(noise / noise.std(), level)
    assert not sf.Surface(vertices, inward[:, ::-1]).repairs.flipped_faces
    assert sf.Surface(vertices, inward).repairs.flipped_faces == len(inward)


def test_thousands_of_cavities_stay_cavities():
    centres = np.mgrid[-7:8, -7:8, -7:8].reshape(3, -1).T / 15
    foam = joined(cut(BALL, 0.9), *(placed(turned(icosphere(0)), 0.02, centre) for centre in centres))
    assert not sf.Surface(*foam).repairs.flipped_faces
    assert sf.Surface(*turned(foam)).repairs.flipped_faces == len(foam[1])
