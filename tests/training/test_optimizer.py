import chainer
import numpy as np
from nn.gradients import noise

from style.model import architecture
from style.nn.network import Network, random_weights
from style.training.optimizer import Optimizer, gradient_of, orthogonalize

TINY = architecture.build("brush", {"width": 8, "coarse_blocks": 1, "fine_blocks": 1})


def network_with_gradients(network=None, seed=0):
    network = network or Network(TINY, random_weights(TINY, 0))
    for parameter in network.params():
        parameter.grad = noise(*parameter.shape, seed=seed).astype("f")
    return network


def state_of(optimizer):
    serializer = chainer.serializers.DictionarySerializer()
    optimizer.serialize(serializer)
    return serializer.target


def test_without_muon_it_is_chainers_adam():
    ours, theirs = network_with_gradients(), network_with_gradients()
    optimizer, adam = Optimizer(ours, muon=False), chainer.optimizers.Adam(beta2=0.99).setup(theirs)
    for seed, adam.alpha in enumerate((0.01, 0.03, 0.002)):
        network_with_gradients(ours, seed), network_with_gradients(theirs, seed)
        optimizer.update(gradient_of(optimizer.parameters), optimizer.next_rates(adam.alpha))
        adam.update()
    for name, expected in theirs.namedparams():
        np.testing.assert_allclose(dict(ours.namedparams())[name].array, expected.array, atol=1e-6)
    found, expected = state_of(optimizer), state_of(adam)
    assert found.keys() == expected.keys() - {"t", "epoch"}
    for key in found:
        np.testing.assert_allclose(found[key], expected[key], atol=1e-6)


def test_muon_steps_evenly_along_each_hidden_kernels_own_gradient_and_the_last_layer_slowly():
    network, before = network_with_gradients(), random_weights(TINY, 0)
    optimizer = Optimizer(network, muon=True)
    optimizer.update(gradient_of(optimizer.parameters), optimizer.next_rates(0.2))
    for name, parameter in network.namedparams():
        step = before[name[1:]] - parameter.array
        if name.endswith("/W") and name != "/d3/W":
            left, _, right = np.linalg.svd(parameter.grad.reshape(len(step), -1), full_matrices=False)
            along = left.T @ step.reshape(len(step), -1) @ right.T
            np.testing.assert_allclose(along, np.eye(len(step)), atol=0.35)
        else:
            np.testing.assert_allclose(step, np.sign(parameter.grad) * (0.05 if name == "/d3/W" else 0.2), rtol=0.01)


def test_a_tall_matrix_is_orthogonalized_too():
    assert np.abs(np.linalg.svd(orthogonalize(noise(2, 30, 4)), compute_uv=False) - 1).max() < 0.35
