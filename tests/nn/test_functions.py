"""Our Chainer functions, against stock ones and against numerical gradients."""

import chainer
import chainer.functions as F
import numpy as np
import pytest
from chainer.gradient_check import check_backward

from style.model.architecture import Conv, Deconv
from style.nn import filters
from style.nn.convolution import Convolution, FrozenConvolution, LoweredLayer
from style.nn.normalization import normalize
from style.nn.pooling import AveragePool, Crop, MaxPool
from style.system.threads import thread_pool
from style.training.losses import perceptual
from style.training.losses.colour import NearestColourLoss

LAYERS = [
    *(Conv("x", 32, 40, 3, border=border) for border in ("zero", "edge")),
    *(Conv("x", 3, 5, size, stride=2, border=border) for size in (4, 6) for border in ("zero", "edge")),
    *(Conv("x", 4, 3, size, upsample=2, border=border) for size in (3, 5) for border in ("zero", "edge")),
    Conv("x", 3, 8, 9),
    Conv("x", 4, 3, 9),
    Deconv("x", 32, 8, 4, upsample=2),
    Deconv("x", 4, 3, 9),
]


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape)


def check(function, *inputs):
    output = function(*map(chainer.Variable, inputs))
    check_backward(function, inputs, noise(*output.shape, seed=9), eps=1e-6, atol=1e-6, rtol=1e-5)


def stock(layer, x, weights, bias):
    x = x.transpose(0, 3, 1, 2)
    if isinstance(layer, Deconv):
        y = F.deconvolution_2d(x, weights, bias, layer.upsample, (layer.size - layer.upsample) // 2)
    else:
        pad = (layer.size - layer.stride) // 2
        x = x.repeat(layer.upsample, 2).repeat(layer.upsample, 3)
        x = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)], "edge" if layer.border == "edge" else "constant")
        y = F.convolution_2d(x, weights, bias, layer.stride)
    return y.array.transpose(0, 2, 3, 1)


@pytest.mark.parametrize("layer", LAYERS, ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_convolution_at_any_size_and_workspace(layer, seed, monkeypatch):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(filters, "CPU_WORKSPACE", int(10 ** random.uniform(1, 6)))
    unit = 4 if layer.size == 9 else layer.stride
    x = noise(random.integers(1, 4), *(unit * random.integers(1, 3 + 5 * seed, 2)), layer.inputs)
    pair = (layer.outputs, layer.inputs) if isinstance(layer, Conv) else (layer.inputs, layer.outputs)
    weights, bias = noise(*pair, layer.size, layer.size), noise(layer.outputs)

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
    named = {None: F.identity, "elu": F.elu, "relu": F.relu}
    expected = [
        named[after](F.batch_normalization(named[before](photo.reshape(-1, 6)), gamma, beta)).array for photo in x
    ]
    with thread_pool(2):
        found = normalize(chainer.Variable(x), gamma, beta, before, after)[0].array
        np.testing.assert_allclose(found.reshape(3, -1, 6), expected, atol=1e-9)
        check(lambda *inputs: normalize(*inputs, before, after)[0], x, gamma, beta)


@pytest.mark.parametrize("shape", [(6, 8), (7, 5)])
def test_pooling_and_cropping(shape):
    x = np.abs(noise(2, *shape, 3))
    planar = x.transpose(0, 3, 1, 2)
    for node, expected in (
        (MaxPool, F.max_pooling_2d(planar, 3, 2, 1, cover_all=False).array),
        (AveragePool, F.average_pooling_2d(planar, 2).array),
        (lambda: Crop(slice(1, 4), slice(None, None, 2)), planar[:, :, 1:4, ::2]),
    ):
        np.testing.assert_allclose(node()(x).array, expected.transpose(0, 2, 3, 1))
        check(lambda x, node=node: node()(x), x)


def test_loss_gradients():
    x, other = noise(2, 6, 5, 3), noise(2, 6, 5, 3, seed=1)
    palette = perceptual.histogram_of(other)
    for function in (
        lambda x: perceptual.style(x, np.zeros((4, 3)), perceptual.style_target_of(other), 1)[:2],
        lambda x: perceptual.palette(x, np.zeros((1, palette.shares.size)), palette, 1)[:2],
        lambda x: perceptual.content(x, other, 0.1),
        perceptual.variation,
        lambda x: NearestColourLoss(other).mismatch(x, other),
        lambda x: perceptual.outlier_loss(x, 1),
    ):
        assert function(x)[0] > 0
        check(lambda x, function=function: perceptual.Loss(3, function)(x), x)


def test_a_missing_rare_colour_costs_more_than_as_much_of_a_common_one():
    def colours(blue, yellow, black):
        return np.repeat([[-1, -1, 1.0], [2, 2, -1], [-2, -2, -2]], [blue, yellow, black], 0)[None, None]

    target = perceptual.histogram_of(colours(49, 2, 49))
    running_error = np.zeros((1, target.shares.size))
    missing, wrong = (
        perceptual.palette(each, running_error, target, 1)[0] for each in (colours(50, 0, 50), colours(47, 2, 51))
    )
    assert missing > wrong


def test_style_loss_is_zero_for_the_painting_and_ignores_the_features_scale():
    painting, x, running_error = noise(1, 9, 9, 4), noise(1, 9, 9, 4, seed=1), np.zeros((5, 4))
    assert perceptual.style(painting, running_error, perceptual.style_target_of(painting), 1)[0] == pytest.approx(0)
    values = [perceptual.style(x * k, running_error, perceptual.style_target_of(painting * k), 1)[0] for k in (1, 300)]
    assert values[0] == pytest.approx(values[1], rel=1e-4)


def test_crops_that_are_right_on_average_are_pushed_only_by_their_own_share():
    crops, target = (
        np.array([-1.0, 1.0]).reshape(2, 1, 1, 1),
        perceptual.StyleTarget(np.zeros(1), np.zeros((1, 1)), 1, 1),
    )
    _, whole, step = perceptual.style(crops, np.zeros((2, 1)), target, 1)
    assert not step.any()
    np.testing.assert_allclose(perceptual.style(crops, np.zeros((2, 1)), target, 0.2)[1], 0.2 * whole)


def test_a_photos_colours_take_the_nearest_pigments_however_rare():
    grey, green, red = [0, 0, 0], [0, -1.5, 0], [0, 1.5, 0.5]
    pigments = NearestColourLoss(np.repeat(np.float32([grey, green, red]), [900, 5, 95], 0).reshape(1, 10, 100, 3))
    photo = np.float32([[0.5, 0.1, 0], [0, -0.8, 0.3], [-1, 0.9, 0]]).reshape(1, 1, 3, 3)
    np.testing.assert_allclose(pigments.hues_for(photo)[0, 0], np.array([grey, green, red])[:, 1:], atol=0.05)


def test_a_two_tone_painting_ignores_the_photos_hues():
    light, hues = noise(1, 9, 9, 1), noise(1, 4, 4, 2)
    assert NearestColourLoss(light * [1, 0.3, 0.8]).mismatch(hues, 0 * hues)[0] == 0
