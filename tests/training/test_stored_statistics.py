"""A network that is trained with stored statistics."""

import chainer
import chainer.functions as F
import numpy as np
import pytest
from nn.gradients import check

from style.model import architecture
from style.nn.network import Network, random_weights
from style.nn.normalization import normalize
from style.system.threads import thread_pool
from style.training.statistics import measure_statistics

TINY = architecture.build("brush-flow", {"width": 8, "coarse_blocks": 1, "fine_blocks": 1})


def network():
    random = np.random.default_rng(0)
    statistics = {norm: random.uniform(0.2, 1, (2, size)).astype("f") for norm, size in TINY.norms.items()}
    return Network(TINY, random_weights(TINY, 0), statistics)


@pytest.mark.parametrize("measure", [False, True])
@pytest.mark.parametrize(("before", "after"), [(None, None), ("elu", None), (None, "elu")])
def test_a_norm_is_chainers_fixed_batch_norm(before, after, measure):
    random, activations = np.random.default_rng(0), {None: F.identity, "elu": F.elu}
    x, (gamma, beta) = random.standard_normal((3, 5, 4, 6)), random.standard_normal((2, 6))
    moments = random.uniform(0.2, 2, (2, 1, 6))
    expected = F.fixed_batch_normalization(activations[before](x.reshape(-1, 6)), gamma, beta, *moments[:, 0])

    def ours(*inputs):
        return normalize(*inputs, architecture.Layer("x", 6, 6, 1, before=before, after=after), moments, measure)[0]

    with thread_pool(2):
        found = ours(chainer.Variable(x), gamma, beta).array
        np.testing.assert_allclose(found.reshape(-1, 6), activations[after](expected).array, atol=1e-9)
        check(ours, x, gamma, beta)


def test_the_network_is_local():
    crops = np.random.default_rng(0).integers(0, 256, (1, 16, 32 + TINY.halo, 7), np.uint8).repeat(2, 0)
    crops[1, :, -16:] = 0
    stored = network()
    first, second = stored(stored.from_pixels(crops))[0].array
    np.testing.assert_allclose(first[:, :16], second[:, :16], atol=1e-5)
    assert np.abs(first - second).max() > 0.05


def test_measured_statistics_paint_as_a_crops_own_and_never_magnify_a_dead_channel():
    weights, crop = random_weights(TINY, 0), np.random.default_rng(0).integers(0, 256, (1, 32, 32, 7), np.uint8)
    weights["d2/b"][3] = -60
    own = Network(TINY, weights)
    statistics = measure_statistics(own, list(crop))
    expected, moments = own(own.from_pixels(crop))
    found, _ = Network(TINY, weights, statistics)(own.from_pixels(crop))
    np.testing.assert_allclose(found.array, expected.array, atol=1e-3)
    assert moments["d2n"][1, 0, 3] < 1e-6 < 1e-3 < statistics["d2n"][1, 3]


@pytest.mark.gpu
def test_gradients_on_a_gpu_match_the_cpu():
    crops, gradients = np.random.default_rng(0).integers(0, 256, (2, 16, 16, 7), np.uint8), []
    for device in map(chainer.get_device, ("@numpy", "@cupy:0")):
        stored = network().to_device(device)
        stored.cleargrads()
        F.sum(stored(stored.from_pixels(device.send(crops)))[0] ** 2).backward()
        gradients.append({name: chainer.cuda.to_cpu(each.grad) for name, each in stored.namedparams()})
    for name, expected in gradients[0].items():
        assert np.linalg.norm(gradients[1][name] - expected) < 0.02 * np.linalg.norm(expected), name
