from dataclasses import replace

import numpy as np
import pytest
from helpers import largest_difference, random_model, sample

from style import engines
from style.engines import int8, ncnn_engine
from style.images.metrics import psnr
from style.model import file as modelfile
from style.model.patterns import with_pattern
from style.options.model import DEFAULT_STYLE
from style.system.threads import thread_pool
from style.weights import catalog


@pytest.fixture(autouse=True)
def on_any_processor(monkeypatch):
    monkeypatch.setattr(int8, "IS_FAST", True)
    monkeypatch.delenv("CHAINER_STYLE_INT8", raising=False)


def photos(model):
    """One above the other: an ordinary photo, a dark one, and one of loud colours."""
    dogs, stream, flowers = (
        np.asarray(sample(name, 160).resize((136, 80))) for name in ("dogs", "stream", "dandelions")
    )
    loud = (flowers * 3.0 - 256).clip(0, 255).astype(np.uint8)
    return with_pattern(np.vstack([dogs, stream // 4, loud]), model.pattern)


def with_statistics(model):
    return model if model.statistics else replace(model, statistics=engines.create(model)(photos(model))[1])


def bundled(name):
    return with_statistics(modelfile.read(catalog.path_of(name)))


@pytest.mark.parametrize("name", catalog.NAMES)
def test_each_bundled_style_stays_within_40_decibels_of_chainer(name):
    model = bundled(name)
    painted, expected = (engines.create(model, engine)(photos(model))[0] for engine in ("ncnn", "chainer"))
    assert min(psnr(*pair) for pair in zip(np.split(painted, 3), np.split(expected, 3), strict=True)) >= 40


def test_the_default_style_is_in_int8_and_tiles_and_bands_agree_exactly(monkeypatch):
    model = bundled(DEFAULT_STYLE)
    engine, pixels, halo = engines.create(model), photos(model), model.architecture.halo
    assert engine.in_int8
    whole = engine(pixels)[0]
    monkeypatch.setattr(ncnn_engine, "BAND_ELEMENTS", 5000)
    with thread_pool(2):
        assert largest_difference(engine(pixels[24:])[0][halo:], whole[24 + halo :]) <= 1


def test_a_model_that_int8_would_change_stays_in_float32():
    model = with_statistics(random_model("brush"))
    model.weights["d3/W"] *= 30
    engine, pixels = engines.create(model), photos(model)
    assert not engine.in_int8
    assert largest_difference(engine(pixels)[0], ncnn_engine.NcnnEngine(model, exact=True)(pixels)[0]) == 0


def test_old_models_other_processors_and_a_variable_keep_float32(monkeypatch):
    model = bundled(DEFAULT_STYLE)
    assert not engines.create(replace(model, statistics=None)).in_int8
    with monkeypatch.context() as patch:
        patch.setattr(int8, "IS_FAST", False)
        assert not engines.create(model).in_int8
    monkeypatch.setenv("CHAINER_STYLE_INT8", "0")
    assert not engines.create(model).in_int8
