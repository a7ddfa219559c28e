"""No look changes unnoticed, and each keeps the photo's light."""

import numpy as np
import pytest
from helpers import load

import style
from models.draw_looks import FOLDER, LOOKS, draw
from style.images.metrics import psnr
from style.weights import catalog


@pytest.mark.parametrize("name", LOOKS)
def test_a_look_is_the_stored_one(name, monkeypatch):
    monkeypatch.setenv("CHAINER_STYLE_INT8", "0")
    # A prediction also depends on how this machine decodes and scales the painting.
    assert psnr(draw(name), load(FOLDER / f"{name}.png")) > (40 if name in catalog.NAMES else 30)


@pytest.mark.parametrize("name", catalog.NAMES)
def test_a_darkened_photo_gives_a_darker_picture(name):
    paint, photo = style.load(name), np.asarray(load(FOLDER / "photo.png"))
    day, dusk, night = (paint((photo * share).astype(np.uint8)).mean() for share in (1, 0.45, 0.12))
    assert day > dusk + 3 > night + 6
