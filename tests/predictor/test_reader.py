import chainer
import numpy as np
import pytest
from helpers import largest_difference, load, scene

import style
from style.options.model import MEDIA
from style.predictor import reader
from style.predictor.resnet import features
from style.training.losses.networks import ResNet50
from style.weights import pretrained

pytestmark = pytest.mark.usefixtures("resnet")


@pytest.mark.parametrize("seed", range(3))
def test_the_numpy_resnet_is_the_loss_network(seed):
    random, weights = np.random.default_rng(seed), pretrained.from_hub("resnet50")
    picture = random.standard_normal((*random.integers(16, 60, 2), 3), np.float32)
    ours = dict(features(weights, picture))
    for name, feature in ResNet50(weights, np)(chainer.Variable(picture[None]), ours).items():
        np.testing.assert_allclose(ours[name], feature.array[0], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("medium", MEDIA)
def test_the_medium_that_is_read_is_used_and_printed(cli, monkeypatch, medium):
    stored = reader._stored
    bias = np.float32([1e9 * (each == medium) for each in MEDIA])
    monkeypatch.setattr(reader, "_stored", lambda key: bias if key == "bias" else stored(key))
    scene(64, 48).save("a.png")
    printed = cli("generate", "a.png", "-s", "a.png", "-o", "b.png")
    assert medium in (printed.out + printed.err).splitlines()[0]
    assert largest_difference(load("b.png"), style.from_painting("a.png", medium=medium)("a.png")) == 0
