"""The loss that makes strokes follow the photo and the noise."""

from pathlib import Path

import numpy as np
import pytest
from helpers import scene
from nn.gradients import check

from style.model import file as modelfile
from style.training.losses import direction
from style.training.losses.perceptual import Loss


def stripes(degrees, side=48):
    y, x = np.mgrid[:side, :side]
    return np.sin(0.7 * (x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))))[None, ..., None]


@pytest.mark.parametrize("shape", [(2, 17, 17), (1, 20, 27), (1, 9, 16)])
def test_gradient(shape):
    light, photo, swirls = np.random.default_rng(shape).standard_normal((3, *shape, 1))
    loss = Loss(3, direction.direction_loss, direction.wanted_directions(photo * 0.05, swirls), 0.5)
    assert loss(light).array > 0
    check(lambda x: Loss(3, loss.function, *loss.arguments)(x), light)


@pytest.mark.parametrize("degrees", [0, 30, 45, 100])
def test_strokes_follow_the_photo_and_where_it_is_flat_the_noise(degrees):
    along, across = stripes(degrees), stripes(degrees + 90)
    for wanted in (direction.wanted_directions(along, across), direction.wanted_directions(0 * along, along)):
        assert direction.direction_loss(along, wanted, 0.5)[0] == 0
        assert direction.direction_loss(across, wanted, 0.5)[0] > 1


def test_a_painting_too_small_to_show_a_direction_trains(cli, training):
    scene(40, 40).save("painting.png")
    cli(*training, "--arch", "brush-swirl", "--steps", 2)
    assert modelfile.read(Path("models/painting.model")).architecture.name == "brush-swirl"
