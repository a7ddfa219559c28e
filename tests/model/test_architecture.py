import numpy as np
import pytest
from helpers import random_model

from style import engines
from style.model import architecture


@pytest.mark.parametrize("name", architecture.NAMES)
def test_layers_join_up_and_every_block_ends_in_the_shape_that_opened_it(name):
    described = architecture.build(name)
    shape, opened = (described.inputs, 1), []
    for layer, spacing in described.spacings.items():
        assert (layer.inputs, spacing) == shape
        assert (layer.norm is None) == (layer is described.layers[-1])
        opened += [shape] * layer.opens_block
        shape = layer.outputs, spacing * layer.stride // layer.upsample
        assert not layer.ends_block or opened.pop() == shape
    assert (shape, opened) == ((7 if described.gated else 3, 1), [])


@pytest.mark.parametrize("name", ["brush", "upstream"])
def test_nothing_beyond_the_halo_reaches_a_pixel(name):
    model = random_model(name)
    described, paint = model.architecture, engines.create(model)
    pixels = np.random.default_rng(0).integers(0, 256, (8, described.halo + 16, described.channels), np.uint8)
    whole, statistics = paint(pixels)
    pixels[:, -8:] = 0
    changed = np.abs(paint(pixels, statistics)[0] - whole.astype(int)).max((0, 2))
    assert changed[:8].max() == 0 < changed.max()
