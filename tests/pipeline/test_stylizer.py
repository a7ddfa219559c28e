from dataclasses import replace

import numpy as np
import pytest
from helpers import largest_difference, random_model, sample, scene
from PIL import Image, ImageFilter
from pipeline.models import stored, stylizer

import style
from style import engines
from style.images.metrics import psnr
from style.pipeline import postprocess, tiling
from style.pipeline.palette import Palette
from style.pipeline.stylizer import Stylizer


@pytest.mark.parametrize("name", ["brush", "upstream"])
def test_output_has_the_inputs_size(name):
    random, model = np.random.default_rng(0), random_model(name)
    for size in [(1, 1), (1, 9), (2, 1), (80, 53), *random.integers(1, 70, (8, 2)).tolist()]:
        look = {"padding": int(random.integers(0, 9)), "stroke": random.choice([1, 0.7, 2.5, 40])}
        assert stylizer(model, keep_colors=True, **look)(scene(*size)).size == tuple(size)


def test_strength_blends_with_the_photo():
    photo = scene(40, 30)
    assert largest_difference(stylizer(strength=0)(photo), photo) == 0
    expected = 0.75 * np.asarray(photo) + 0.25 * np.asarray(stylizer()(photo))
    assert largest_difference(stylizer(strength=0.25)(photo), expected) <= 1


@pytest.mark.parametrize("seed", range(6))
def test_median_is_pillows(seed):
    random = np.random.default_rng(seed)
    image = Image.fromarray(random.integers(0, 256, (*random.integers(1, 2 + 15 * seed, 2), 3), np.uint8))
    for size in 3, 5, 9:
        assert postprocess.median(image, size) == image.filter(ImageFilter.MedianFilter(size))


def test_the_default_stroke_goes_by_what_is_visible(tiny_model, monkeypatch):
    monkeypatch.setattr("style.options.strokes.UNSCALED_PIXELS", 20_000)
    monkeypatch.setattr("style.options.strokes.AUTO_PIXELS", 10_000)
    photo, paint = Image.new("RGBA", (500, 400)), style.load(tiny_model)
    photo.paste(scene(60, 50), (20, 20))
    photo.paste(scene(60, 50), (420, 330))
    assert paint(photo) == paint(photo, stroke=1)
    assert paint(photo.convert("RGB")) == paint(photo.convert("RGB"), stroke="auto")


def cut_out(hidden):
    photo = Image.new("RGBA", (320, 200), (*hidden, 0))
    photo.paste(sample(longest=160), (0, 0))
    return photo


def test_hidden_pixels_change_nothing():
    black, green = (stylizer()(cut_out(hidden)) for hidden in ((0, 0, 0), (0, 255, 0)))
    assert largest_difference(black, green) == 0
    assert largest_difference(black.getchannel("A"), cut_out((0, 0, 0)).getchannel("A")) == 0


def test_no_dark_halo_flows_in():
    photo = Image.new("RGBA", (50, 40))
    photo.paste((200, 120, 40, 255), (10, 10, 21, 19))
    assert largest_difference(postprocess.fill_hidden(photo), Image.new("RGB", (50, 40), (200, 120, 40))) <= 16


def test_auto_stroke_gives_one_look_at_any_resolution(monkeypatch):
    monkeypatch.setattr("style.options.strokes.AUTO_PIXELS", 62_500)
    small, large = (stylizer(stroke="auto")(sample().resize(size)) for size in ((320, 240), (640, 480)))
    assert psnr(large.reduce(2), small) > 24


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16", "F", "HSV", "YCbCr"])
def test_api_takes_any_mode_and_leaves_it_alone(mode, tiny_model):
    photo = scene(21, 13).convert("L" if mode == "I;16" else "RGB").convert(mode)
    before = photo.copy()
    painted = style.load(tiny_model, device="cpu")(photo)
    assert (painted.mode, painted.size, photo) == ("RGB", (21, 13), before)


@pytest.mark.parametrize("name", ["starry-night", "gauguin", "pencil"])
def test_tiles_agree_with_one_pass(name, monkeypatch):
    photo, paint = sample(longest=420), stylizer(stored(name))
    whole = paint(photo)
    monkeypatch.setattr(tiling, "MAX_PASS_PIXELS", 40_000)
    assert psnr(paint(photo), whole) > 50


def test_memory_that_runs_short_gives_tiles_for_a_while_and_then_a_message(monkeypatch):
    engine, passes, room = engines.create(stored()), [], 10**9

    def limited(window, *options):
        if np.prod(window.shape) > room:
            raise MemoryError
        passes.append(window.shape)
        return engine(window, *options)

    limited.description = "GPU 0"
    monkeypatch.setattr(engines, "create", lambda *_: limited)
    monkeypatch.setattr("style.pipeline.runner._SMALLEST_PASS", 10_000)
    photo, paint, counts = sample(longest=400), Stylizer(stored()), []
    expected = paint(photo)
    for room in [120_000, *[10**9] * 9]:  # noqa: B007
        passes.clear()
        assert psnr(paint(photo), expected) > 50
        counts.append(len(passes))
    assert counts[0] == counts[1] > 1 == counts[-1]
    room = 100
    with pytest.raises(style.StyleError, match=r"out of memory on GPU 0.*`size`"):
        paint(photo)


@pytest.mark.parametrize("count", [2, 21, 65])
def test_a_palette_is_read_trilinearly(count):
    random = np.random.default_rng(count)
    table = random.integers(0, 256, (count, count, count, 3), np.uint8)
    pixels = random.integers(0, 256, (30, 40, 3), np.uint8)
    pixels[0, :2] = [[0], [255]]
    expected = Image.fromarray(pixels).filter(ImageFilter.Color3DLUT(count, table.transpose(2, 1, 0, 3) / 255))
    assert psnr(Palette(table)(Image.fromarray(pixels)), expected) > 40


def test_the_palette_is_the_models_last_step():
    inverse = 255 - np.moveaxis(np.indices((2, 2, 2), np.uint8), 0, -1) * 255
    photo, paint = scene(60, 40), stylizer(replace(stored(), palette=inverse), strength=0.5)
    expected = (255 - np.asarray(stylizer(stored())(photo))) / 2 + np.asarray(photo) / 2
    assert largest_difference(paint(photo), expected) <= 5


def test_a_photo_decoded_small_gives_the_same_print():
    photo, paint = sample().resize((1200, 900)), stylizer(stored(), stroke=3)
    assert paint.least_size(photo.size) == (400, 300)
    assert paint(photo.reduce(2), photo.size) == paint(photo)
    assert stylizer(stored(), stroke=3, strength=0.5, fit="600x600").least_size(photo.size) == (600, 450)
    for whole in {"strength": 0.5}, {"keep_skin": True}, {"detail": scene(4, 4)}, {"stroke": 0.5}:
        assert stylizer(stored(), **{"stroke": 3, **whole}).least_size(photo.size) == photo.size


@pytest.mark.parametrize("stroke", [1, 4])
def test_a_360_photo_has_no_join(stroke):
    half = sample().resize((150 * stroke, 150 * stroke))
    photo, paint = Image.fromarray(np.hstack([half, np.fliplr(half)])), stylizer(stored(), stroke=stroke)
    for wraps in True, False:
        painted = np.asarray(paint(photo, wraps=wraps), float)
        steps = np.abs(painted - np.roll(painted, 1, 1)).mean((0, 2))
        assert (steps[0] < 1.25 * steps[::stroke].mean()) == wraps
