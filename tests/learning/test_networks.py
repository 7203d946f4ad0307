import copy

import numpy as np
import pytest
import torch
from scipy.sparse import random_array

from surffeat.examples import Config, load_model, train
from surffeat.examples.networks import NETWORK_TYPES, Network
from surffeat.examples.networks.layers import HalfDropout
from surffeat.examples.networks.sparse import Groups, SparseMap, on_device
from surffeat.examples.networks.tangent_calculus import tangent_calculus
from surffeat.examples.preparation import View, prepare
from surffeat.kinds import resolve_kinds
from surffeat.shapes import blob, icosphere
from surffeat.surface import Surface

every_network = pytest.mark.parametrize("name", NETWORK_TYPES)
both_heads = pytest.mark.parametrize("segment", [False, True])


def network_and_shapes(name, segment):
    view, kinds = View(name, segment, 1024, 64, "radius"), resolve_kinds("curvature")
    shapes = [prepare(Surface(*blob(size, size)), view, kinds, None) for size in (50, 300, 120, 200)]
    return NETWORK_TYPES[name](2, 3, segment=segment, width=8, dropout=False), shapes


def run(network, shapes):
    return network(torch.cat([shape.x for shape in shapes]), network.join([shape.geometry for shape in shapes]))


@every_network
@both_heads
def test_a_batch_gives_each_shapes_own_output(name, segment):
    network, shapes = network_and_shapes(name, segment)
    for _ in range(20):  # with its first statistics, batch norm lets little of the input through
        run(network, shapes)
    network.eval()
    alone = torch.cat([run(network, [shape]) for shape in shapes])
    torch.testing.assert_close(run(network, shapes), alone, atol=1e-4, rtol=1e-4)


@every_network
@both_heads
def test_each_network_overfits_a_few_shapes(name, segment):
    network, shapes = network_and_shapes(name, segment)
    x = torch.cat([shape.x for shape in shapes])
    labels = (x[:, 0] > x[:, 0].median()).long() if segment else torch.tensor([0, 1, 2, 1])
    optimizer = torch.optim.Adam(network.parameters(), 1e-2)
    for _ in range(300):
        loss = torch.nn.functional.cross_entropy(logits := run(network, shapes), labels)
        accuracy = (logits.argmax(1) == labels).float().mean()
        if loss < 0.03 and accuracy >= 0.99:
            break
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    assert accuracy >= 0.99


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@every_network
@both_heads
def test_cuda_gives_the_cpus_outputs_and_gradients(name, segment):
    network, shapes = network_and_shapes(name, segment)
    twin, cuda = copy.deepcopy(network).cuda(), torch.device("cuda")
    batch = twin.join([on_device(shape.geometry, cuda) for shape in shapes])
    outputs = run(network, shapes), twin(torch.cat([shape.x for shape in shapes]).cuda(), batch).cpu()
    weights = torch.randn(outputs[0].shape)
    for output in outputs:
        (output * weights).sum().backward()
    ours, theirs = (torch.cat([p.grad.cpu().ravel() for p in each.parameters()]) for each in (network, twin))
    torch.testing.assert_close(*outputs, atol=1e-3, rtol=1e-3)
    assert (ours - theirs).norm() < 0.02 * ours.norm()  # rounding can hand a maximum to another point


def test_a_new_network_needs_only_an_entry_in_the_table(monkeypatch, tmp_path):
    class Pointwise(Network):
        def __init__(self, n_inputs, n_classes, *, segment, width):
            super().__init__()
            self.layers = torch.nn.Sequential(torch.nn.Linear(n_inputs, width), torch.nn.Linear(width, n_classes))

        @staticmethod
        def geometry(inputs, segment):
            return None

        def forward(self, x, batch):
            return self.layers(x)

    monkeypatch.setitem(NETWORK_TYPES, "pointwise", Pointwise)
    result = train(Config("generated_parts", "pointwise", "angle_defect", epochs=5, width=7), tmp_path)

    assert result.curve[-1].loss < result.curve[0].loss
    assert load_model(tmp_path).network.layers[0].weight.equal(result.model.network.layers[0].weight)
    assert result.model.network.layers[0].out_features == 7
    with pytest.raises(ValueError, match="pointwise has a fixed depth"):
        Config(network="pointwise", depth=2)


def test_a_groups_maximum_is_that_of_its_rows():
    x, members = torch.randn(6, 3), [4, 0, 1, 5, 4]
    assert Groups.of([3, 2], members, 6).max(x).equal(torch.stack([x[members[:3]].amax(0), x[members[3:]].amax(0)]))


def test_a_sparse_map_and_its_gradient_are_the_matrixs():
    matrix = random_array((7, 5), density=0.4, rng=0)
    x, upstream = torch.randn(5, 3, requires_grad=True), torch.randn(7, 3)
    (product := SparseMap.of(matrix)(x)).backward(upstream)
    np.testing.assert_allclose(product.detach(), matrix @ x.detach().numpy(), atol=1e-6)
    np.testing.assert_allclose(x.grad, matrix.T @ upstream.numpy(), atol=1e-6)


def test_dropout_drops_half_and_keeps_the_mean():
    dropped = HalfDropout()(torch.ones(10_000, 8))
    assert dropped.unique().tolist() == [0, 2]
    np.testing.assert_allclose(dropped.mean(0), 1, atol=0.04)  # four standard errors


def errors_on_a_spheres_first_harmonic(subdivisions):
    """z has gradient `uphill`, whose divergence is -2z. Turned by a quarter it has that as its curl."""
    points = icosphere(subdivisions)[0]
    calculus = tangent_calculus(points, points)
    z, up = points[:, 2], np.array([0.0, 0.0, 1.0])
    uphill = (calculus.frames @ up).ravel()
    swirl = np.einsum("nij,nj->ni", calculus.frames, np.cross(up, points)).ravel()
    pairs = [
        (calculus.gradient @ z, uphill),
        (calculus.div_curl @ uphill, np.outer(z, [-2, 0]).ravel()),
        (calculus.div_curl @ swirl, np.outer(z, [0, 2]).ravel()),
        *((calculus.hodge @ (calculus.div_curl @ field), 2 * field) for field in (uphill, swirl)),
    ]
    return np.array([np.linalg.norm(found - exact) / np.linalg.norm(exact) for found, exact in pairs])


def test_deltanets_operators_are_right_on_a_sphere():
    assert errors_on_a_spheres_first_harmonic(5).max() < 0.01  # the ridge shrinks each derivative by 0.3%


def test_without_the_ridge_deltanets_operators_converge_at_second_order(monkeypatch):
    monkeypatch.setattr("surffeat.examples.networks.tangent_calculus._RIDGE", 0.0)
    coarse, fine = map(errors_on_a_spheres_first_harmonic, (3, 4))
    assert (fine < coarse / 3).all()  # half the spacing gives a quarter of the error
