import warnings

import numpy as np
import pytest
import torch
import trimesh
from digitised import Organ, mask, tube
from known import rotation, rough_blob

import surffeat as sf
from surffeat import adapters
from surffeat.adapters.differentiable import algebra, shape_operators_of
from surffeat.shapes import blob, icosphere, sheet, torus
from surffeat.surface import Query

each_fit = pytest.mark.parametrize("options", [{}, {"rings": 2}, {"radius": 0.5}], ids=["default", "rings", "radius"])


def shaken(mesh, noise):
    return mesh[0] + np.random.default_rng(0).normal(scale=noise, size=mesh[0].shape), mesh[1]


def drawn(mesh):
    return np.array(mesh.vertices), np.array(mesh.faces)


def with_hub(n=300):
    """A cone whose tip has so many neighbours that its list gets a block of its own."""
    angles = np.arange(n) * 2 * np.pi / n
    rim = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(n)])
    return np.vstack([rim, [0, 0, 0.1]]), np.column_stack([np.arange(n), (np.arange(n) + 1) % n, np.full(n, n)])


GENERIC = {
    "mesh": lambda: rough_blob(300),
    "noisy mesh": lambda: shaken(blob(1000), 0.02),  # the default widens, onto merged levels
    "open sheet": lambda: shaken(sheet(10), 0.01),
    "creased cylinder": lambda: shaken(drawn(trimesh.creation.cylinder(1, 2)), 1e-3),
    "strip": lambda: shaken(tube(20, 2, 8), 1e-3),  # rings= falls back on the default
    "cloud": lambda: (rough_blob(300)[0], None),
}
SPECIAL = {
    "noisy cloud": lambda: (shaken(blob(1000), 0.03)[0], None),
    "mask": lambda: mask(Organ(5).level, 0.12),
    "torus": lambda: torus(24, 12),
    "box": lambda: drawn(trimesh.creation.box()),
    "hub": with_hub,
    "tetrahedron": lambda: (np.vstack([np.eye(3), [0, 0, 0]]), np.array([[0, 1, 2], [3, 1, 0], [3, 2, 1], [3, 0, 2]])),
    "map coordinates": lambda: (blob(100)[0] + 5e6, blob(100)[1]),
}


def core(vertices, faces, kind=sf.Curvature, **options):
    return sf.compute_features((vertices, faces), [kind(**options)], dtype=np.float64).stack()


@each_fit
@pytest.mark.parametrize("name", GENERIC | SPECIAL)
def test_it_equals_compute_features_and_has_finite_gradients(name, options, device):
    vertices, faces = (GENERIC | SPECIAL)[name]()
    points = torch.tensor(vertices, device=device, requires_grad=True)

    values = adapters.curvature(points, faces, **options)

    assert values.device == device
    np.testing.assert_allclose(values.detach().cpu(), core(vertices, faces, **options), rtol=1e-8, atol=1e-8)
    assert torch.autograd.grad(values.square().sum(), points)[0].isfinite().all()


@each_fit
@pytest.mark.parametrize("name", GENERIC)
def test_its_gradient_is_the_slope_of_compute_features(name, options, device):
    (vertices, faces), random, step = GENERIC[name](), np.random.default_rng(1), 1e-8
    direction, weights = random.normal(size=vertices.shape), random.normal(size=(len(vertices), 2))
    ahead, behind = (core(vertices + sign * step * direction, faces, **options) for sign in (1, -1))
    slopes, points = (ahead - behind) / (2 * step), torch.tensor(vertices, device=device, requires_grad=True)

    adapters.curvature(points, faces, **options).backward(torch.tensor(weights, device=device))

    # The fits round at 1e-13, which the step turns into 1e-5.
    expected = pytest.approx((slopes * weights).sum(), abs=1e-4 * np.linalg.norm(slopes))
    assert (points.grad.cpu().numpy() * direction).sum() == expected


@each_fit
@pytest.mark.parametrize("is_cloud", [False, True])
def test_it_passes_gradcheck(is_cloud, options, device):
    vertices, faces = shaken(icosphere(1), 0.03)
    points = torch.tensor(vertices, device=device, requires_grad=True)

    def function(points):
        return adapters.curvature(points, None if is_cloud else faces, **options)

    # CUDA adds in no fixed order.
    assert torch.autograd.gradcheck(function, points, fast_mode=is_cloud or "rings" not in options, nondet_tol=1e-9)
    assert torch.autograd.gradgradcheck(function, points, fast_mode=True, nondet_tol=1e-7)


@each_fit
def test_on_a_noisy_cloud_the_approximate_gradient_still_ignores_rigid_motion(options, device):
    points = torch.tensor(SPECIAL["noisy cloud"]()[0], device=device, requires_grad=True)
    (forces,) = torch.autograd.grad(adapters.curvature(points, **options).square().sum(), points)
    for parts in (forces, torch.linalg.cross(points, forces)):
        assert parts.sum(0).norm() < 1e-9 * parts.norm()


@each_fit
def test_mean_and_gaussian_curvature_equal_their_kinds(options):
    vertices, faces = rough_blob(200)
    kinds = {adapters.mean_curvature: sf.MeanCurvature, adapters.gaussian_curvature: sf.GaussianCurvature}
    for function, kind in kinds.items():
        expected = core(vertices, faces, kind, **options)[:, 0]
        np.testing.assert_allclose(function(vertices, faces, **options), expected, atol=1e-9)


@each_fit
@pytest.mark.parametrize("is_cloud", [False, True])
def test_on_a_sphere_the_gradients_are_those_of_one_over_its_radius(is_cloud, options, device):
    vertices, faces = icosphere(2)
    radius = torch.tensor(2.0, dtype=torch.float64, device=device, requires_grad=True)
    for function, slope in [(adapters.curvature, -1 / 4), (adapters.gaussian_curvature, -2 / 8)]:
        values = function(radius * torch.tensor(vertices, device=device), None if is_cloud else faces, **options)
        assert torch.autograd.grad(values.mean(), radius)[0].item() == pytest.approx(slope, rel=1e-3)


@each_fit
@pytest.mark.parametrize("is_cloud", [False, True])
@pytest.mark.parametrize("is_turned", [False, True])
def test_on_a_plane_the_gradient_tells_how_bending_would_curve_it(is_turned, is_cloud, options, device):
    vertices, faces = sheet(9)
    turn = rotation(0) if is_turned else np.eye(3)
    points = torch.tensor(vertices @ turn, device=device, requires_grad=True)
    bowl = np.outer(vertices[:, 0] ** 2 + vertices[:, 1] ** 2, turn[2]) / 2  # it has a curvature of 1

    adapters.curvature(points, None if is_cloud else faces, **options)[:, 0].mean().backward()

    assert points.grad.abs().max() < 100
    assert abs((points.grad.cpu().numpy() * bowl).sum()) == pytest.approx(1, rel=0.01)  # the ridges take a little


def test_mean_and_gaussian_curvature_pass_gradcheck_at_umbilics():
    vertices, faces = icosphere(1)
    for function in (adapters.mean_curvature, adapters.gaussian_curvature):
        points = torch.tensor(vertices, requires_grad=True)
        assert torch.autograd.gradcheck(lambda x, f=function: f(x, faces, rings=1), points, fast_mode=True)


@pytest.mark.parametrize("faces_are", ["shared", "own", "absent"])
def test_a_batch_of_any_rank_equals_the_loop_in_its_own_type(faces_are, device):
    vertices, faces = map(torch.tensor, blob(80))
    points = (vertices * (1 + torch.rand(2, 2, 1, 3))).to(device, torch.float32).requires_grad_()
    given = {"shared": faces.to(device), "own": faces.expand(2, 2, -1, -1), "absent": None}[faces_are]
    loop = [core(shape, None if given is None else faces) for shape in points.detach().flatten(0, 1)]

    values, valid = adapters.curvature(points, given, return_valid=True)
    values[1, 0].sum().backward()

    assert (values.dtype, values.device, valid.device, valid.shape) == (torch.float32, device, device, (2, 2, 80))
    np.testing.assert_allclose(values.detach().cpu(), np.reshape(loop, (2, 2, 80, 2)), atol=1e-6)
    assert points.grad.any(dim=(2, 3)).tolist() == [[False, False], [True, False]]


@each_fit
def test_welded_copies_share_their_vertexs_gradient(options):
    vertices, faces = map(torch.tensor, rough_blob(100))
    whole, soup = vertices.clone().requires_grad_(), vertices[faces.ravel()].requires_grad_()

    adapters.curvature(whole, faces, **options)[faces.ravel()].sum().backward()
    adapters.curvature(soup, torch.arange(len(soup)).view(-1, 3), **options).sum().backward()

    torch.testing.assert_close(soup.grad, (whole.grad / faces.ravel().bincount()[:, None])[faces.ravel()])


@each_fit
def test_rows_without_a_fit_hold_zeros_and_get_one_warning(options, device):
    line = np.arange(300.0).reshape(100, 3)
    padded = np.vstack([blob(90)[0], np.full((10, 3), np.nan)])
    points = torch.tensor(np.array([line, padded]), device=device, requires_grad=True)

    with pytest.warns(sf.InvalidRowsWarning, match="110 of 200 rows") as caught:
        values, valid = adapters.curvature(points, return_valid=True, **options)
    values.sum().backward()

    assert [warning.filename for warning in caught] == [__file__]
    assert valid.sum(1).tolist() == [0, 90]
    assert not values[~valid].any()
    assert not points.grad[~valid].any()
    assert points.grad[valid].isfinite().all()


@each_fit
def test_a_large_job_that_is_computed_again_in_blocks_has_the_same_gradient(options, monkeypatch):
    vertices, faces = rough_blob(200)
    points = torch.tensor(vertices, requires_grad=True)
    (expected,) = torch.autograd.grad(adapters.curvature(points, faces, **options).sum(), points)
    monkeypatch.setattr(algebra, "_BLOCK", 1000)
    (gradient,) = torch.autograd.grad(adapters.curvature(points, faces, **options).sum(), points)
    torch.testing.assert_close(gradient, expected)


def test_on_the_meta_device_it_gives_the_shapes_of_the_result_and_the_gradient():
    points = torch.empty(32, 1024, 3, device="meta", requires_grad=True)
    values, valid = adapters.curvature(
        points, torch.empty(2000, 3, dtype=torch.int64, device="meta"), return_valid=True
    )
    values.sum().backward()
    assert (values.shape, values.dtype, valid.shape) == ((32, 1024, 2), torch.float32, (32, 1024))
    assert values.is_meta
    assert valid.is_meta
    assert points.grad.shape == points.shape
    assert adapters.mean_curvature(torch.empty(0, 5, 3)).shape == (0, 5)


@pytest.mark.parametrize(("rings", "radius"), [(None, None), (2, None), (None, 0.8)])
@pytest.mark.parametrize("name", ["open sheet", "cloud"])
def test_given_neighbourhoods_every_step_of_the_fit_stays_on_the_meta_device(name, rings, radius):
    surface = sf.Surface(*GENERIC[name]())
    points = torch.empty(surface.n_vertices, 3, dtype=torch.float64, device="meta", requires_grad=True)
    shape_operators_of(points, Query(surface), rings, radius)[0].sum().backward()
    assert points.grad.is_meta


def test_it_does_not_warn_of_lost_gradients_and_leaves_its_input_alone():
    vertices, faces = blob(60)
    points = torch.tensor(vertices, requires_grad=True)
    with warnings.catch_warnings(action="error"):
        adapters.curvature(points, faces).sum().backward()
    np.testing.assert_array_equal(points.detach(), vertices)


def test_bad_input_is_refused_with_its_cause():
    vertices, faces = map(torch.tensor, blob(60))
    for arguments, options, error, message in [
        ((vertices.T,), {}, sf.SurfaceError, r"\(\.\.\., N, 3\), not \(3, 60\)"),
        ((vertices, faces.T), {}, sf.SurfaceError, r"faces must have shape \(M, 3\), not"),
        ((vertices, faces + 1), {}, sf.SurfaceError, "^face .* out of range"),
        ((torch.stack([vertices, 0 * vertices]), faces), {}, sf.SurfaceError, "shape 1 of the batch: every face"),
        ((vertices.cfloat(),), {}, sf.SurfaceError, "real numbers"),
        ((vertices,), {"rings": 2, "radius": 1}, ValueError, "not both"),
        ((vertices,), {"rings": [1, 2]}, ValueError, "rings must be a positive integer"),
        ((vertices,), {"radius": 0}, ValueError, "radius must be a positive"),
    ]:
        with pytest.raises(error, match=message):
            adapters.curvature(*arguments, **options)
