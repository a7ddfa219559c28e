"""Our Chainer functions, against stock ones and against numerical gradients."""

import chainer
import chainer.functions as F
import numpy as np
import pytest
from nn.gradients import check, noise

from style.model.architecture import Layer
from style.nn import filters
from style.nn.convolution import Convolution, FrozenConvolution, LoweredLayer
from style.nn.gate import QuiltGate
from style.nn.normalization import normalize
from style.nn.pooling import AveragePool, EveryOther, MaxPool
from style.system.threads import thread_pool

LAYERS = [
    *(Layer("x", 32, 40, 3, border=border) for border in ("zero", "edge")),
    *(Layer("x", 3, 5, size, stride=2, border=border) for size in (4, 6) for border in ("zero", "edge")),
    *(Layer("x", 4, 3, size, upsample=2, border=border) for size in (3, 5) for border in ("zero", "edge")),
    Layer("x", 3, 8, 9),
    Layer("x", 4, 3, 9),
    Layer("x", 32, 8, 4, upsample=2, transposed=True),
    Layer("x", 4, 3, 9, transposed=True),
]


def stock(layer, x, weights, bias):
    x = x.transpose(0, 3, 1, 2)
    if layer.transposed:
        y = F.deconvolution_2d(x, weights, bias, layer.upsample, (layer.size - layer.upsample) // 2)
    else:
        pad = (layer.size - layer.stride) // 2
        x = x.repeat(layer.upsample, 2).repeat(layer.upsample, 3)
        x = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)], "edge" if layer.border == "edge" else "constant")
        y = F.convolution_2d(x, weights, bias, layer.stride)
    return y.array.transpose(0, 2, 3, 1)


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("seed", range(4))
def test_convolution_at_any_size_and_workspace(layer, seed, monkeypatch):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(filters, "CPU_WORKSPACE", int(10 ** random.uniform(1, 6)))
    unit = 4 if layer.size == 9 else layer.stride
    x = noise(random.integers(1, 4), *(unit * random.integers(1, 3 + 5 * seed, 2)), layer.inputs)
    weights, bias = noise(*layer.kernel_shape), noise(layer.outputs)

    def ours(x, weights, bias):
        return Convolution(LoweredLayer(layer, weights.array, bias.array, x.dtype))(x, weights, bias)

    with thread_pool(1 + seed % 3):
        np.testing.assert_allclose(
            ours(*map(chainer.Variable, (x, weights, bias))).array, stock(layer, x, weights, bias), atol=1e-9
        )
        check(ours, x, weights, bias)


@pytest.mark.parametrize(("size", "stride"), [(1, 1), (3, 1), (3, 2), (7, 2)])
@pytest.mark.parametrize("shape", [(1, 1), (8, 7), (5, 12)])
def test_frozen_convolution(size, stride, shape):
    weights, bias, x = noise(size, size, 32, 32), noise(32), noise(2, *shape, 32)
    dense = filters.Filter(weights, stride, size // 2, edge=size > 1)
    padded = np.pad(x.transpose(0, 3, 1, 2), [(0, 0)] * 2 + [(size // 2,) * 2] * 2, "edge")
    expected = F.relu(F.convolution_2d(padded, weights.transpose(3, 2, 0, 1), bias, stride)).array
    np.testing.assert_allclose(dense(x, bias, relu=True), expected.transpose(0, 2, 3, 1), atol=1e-9)
    check(lambda x: FrozenConvolution(dense, bias, relu=True)(x), x)


@pytest.mark.parametrize(
    ("before", "after"), [(None, None), ("elu", None), ("relu", None), (None, "elu"), (None, "relu")]
)
def test_norm_is_batch_norm_of_each_photo_alone(before, after):
    x, gamma, beta = noise(3, 5, 4, 6), noise(6), noise(6, seed=1)
    layer = Layer("x", 6, 6, 1, before=before, after=after)
    named = {None: F.identity, "elu": F.elu, "relu": F.relu}
    expected = [
        named[after](F.batch_normalization(named[before](photo.reshape(-1, 6)), gamma, beta)).array for photo in x
    ]
    with thread_pool(2):
        found = normalize(chainer.Variable(x), gamma, beta, layer)[0].array
        np.testing.assert_allclose(found.reshape(3, -1, 6), expected, atol=1e-9)
        check(lambda *inputs: normalize(*inputs, layer)[0], x, gamma, beta)


@pytest.mark.parametrize("shape", [(6, 8), (7, 5)])
def test_pooling_and_cropping(shape):
    x = np.abs(noise(2, *shape, 3))
    planar = x.transpose(0, 3, 1, 2)
    for node, expected in (
        (MaxPool, F.max_pooling_2d(planar, 3, 2, 1, cover_all=False).array),
        (AveragePool, F.average_pooling_2d(planar, 2).array),
        (EveryOther, planar[:, :, ::2, ::2]),
    ):
        np.testing.assert_allclose(node()(x).array, expected.transpose(0, 2, 3, 1))
        check(lambda x, node=node: node()(x), x)


def test_the_gate_lays_on_the_quilt():
    x, quilt = noise(2, 3, 4, 7), noise(2, 3, 4, 4)
    expected = x[1, 2, 3, :3] + x[1, 2, 3, 3:6] * quilt[1, 2, 3, 0] + x[1, 2, 3, 6] * quilt[1, 2, 3, 1:]
    np.testing.assert_allclose(QuiltGate(quilt)(x).array[1, 2, 3], expected)
    check(lambda x: QuiltGate(quilt)(x), x)
