import numpy as np
import pytest
from helpers import largest_difference, random_model, sample, scene, stylizer
from PIL import Image, ImageFilter

import style
from style import engines
from style.images.metrics import psnr
from style.model import file as modelfile
from style.pipeline import postprocess, tiling
from style.pipeline.canvas import Canvas
from style.pipeline.mosaic import Mosaic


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
def test_median_is_pillows(seed, monkeypatch):
    monkeypatch.setattr(postprocess, "_BAND_PIXELS", 50)
    random = np.random.default_rng(seed)
    image = Image.fromarray(random.integers(0, 256, (*random.integers(1, 2 + 15 * seed, 2), 3), np.uint8))
    assert largest_difference(postprocess.median(image, 3), image.filter(ImageFilter.MedianFilter(3))) == 0


@pytest.mark.parametrize("engine", engines.NAMES)
@pytest.mark.parametrize("name", ["brush", "brush-swirl", "brush-quilt", "brush-flow", "upstream", "upstream-resize"])
@pytest.mark.parametrize("seed", range(2))
def test_tiles_equal_one_pass_given_the_statistics(engine, name, seed):
    random, model = np.random.default_rng(seed), random_model(name)
    photo = Image.fromarray(random.integers(0, 256, (*random.integers(170, 260, 2), 3), np.uint8))
    canvas, run = (
        Canvas(photo, None, int(random.integers(0, 20)), model),
        engines.create(model, engine),
    )
    whole, statistics = tiling.paint(run, canvas)
    assert largest_difference(tiling.paint(run, canvas, statistics, limit=15_000)[0], whole) <= 1


@pytest.mark.parametrize("flat_sky", [False, True])
def test_estimated_statistics_are_close(flat_sky):
    photo, paint = sample(longest=900), stylizer()
    if flat_sky:
        photo.paste((120, 170, 230), (0, 0, photo.width, photo.height // 2))
    canvas = Canvas(photo, None, 16, paint.model)
    assert 28 < psnr(*(tiling.paint(paint.engine, canvas, limit=limit)[0] for limit in (420_000, 10**8))) < np.inf


def test_a_photo_that_is_all_hidden_can_be_tiled():
    paint, photo = stylizer(), scene(200, 200)
    canvas = Canvas(photo, Image.new("L", photo.size), 16, paint.model)
    assert tiling.paint(paint.engine, canvas, limit=30_000)[0].size == photo.size


class Limited:
    """An engine with room for only so many pixels."""

    description = "GPU 0"

    def __init__(self, engine, room):
        self.engine, self.room = engine, room

    def __call__(self, pixels, *options):
        if pixels.shape[0] * pixels.shape[1] > self.room:
            raise MemoryError
        return self.engine(pixels, *options)


@pytest.mark.parametrize(
    ("name", "engine", "hidden"),
    [("upstream", "ncnn", False), ("brush", "ncnn", False), ("brush", "chainer", False), ("brush", "ncnn", True)],
)
def test_a_poor_estimate_is_corrected_for_our_networks(name, engine, hidden):
    model, photo = random_model(name), scene(300, 60).convert("L").convert("RGB")
    photo.paste((255, 0, 0), (240, 0, 300, 60))  # which the mosaic's one patch misses
    alpha = Image.new("L", photo.size, 255) if hidden else None
    if hidden:
        alpha.paste(0, (0, 48, 300, 60))
    canvas, run = Canvas(photo, alpha, 0, model), engines.create(model, engine)
    first = tiling.paint(run, canvas, Mosaic(run, canvas, None, 10_000).statistics, 10_000)[0]
    whole, tiled = tiling.paint(run, canvas)[0], tiling.paint(run, canvas, limit=10_000)[0]
    assert psnr(first, whole) < 30
    assert psnr(tiled, whole) > psnr(first, whole) + 3 if name == "brush" else tiled == first


def test_a_small_cut_out_is_the_same_on_any_canvas():
    paint, results = stylizer(), []
    for size in (3000, 2000), (480, 400):
        photo = Image.new("RGBA", size)
        photo.paste(sample("dogs").resize((120, 90)), (160, 160))
        results.append(paint(photo).crop((160, 160, 280, 250)))
    assert psnr(*results) > 33


def test_scattered_cut_outs_are_not_missed():
    paint, photo = stylizer(), Image.new("RGBA", (700, 500))
    for corner in (10, 20), (570, 400):
        photo.paste(sample("dogs").resize((120, 90)), corner)
    canvas = Canvas(postprocess.fill_hidden(photo), photo.getchannel("A"), 16, paint.model)
    estimate = Mosaic(paint.engine, canvas, None, 250_000).statistics
    # Only the estimate is in question, so one part is painted with each set of statistics.
    near, box = canvas.cropped((0, 0, 240, 200)), (10, 20, 130, 110)
    both = tiling.paint(paint.engine, canvas)[1], estimate
    assert psnr(*(tiling.paint(paint.engine, near, each)[0].crop(box) for each in both)) > 27


def test_the_default_stroke_goes_by_what_is_visible(tiny_model, monkeypatch):
    monkeypatch.setattr("style.options.strokes.UNSCALED_PIXELS", 20_000)
    monkeypatch.setattr("style.options.strokes.AUTO_PIXELS", 10_000)
    photo, paint = Image.new("RGBA", (500, 400)), style.load(tiny_model)
    photo.paste(scene(60, 50), (20, 20))
    photo.paste(scene(60, 50), (420, 330))
    assert paint(photo) == paint(photo, stroke=1)
    assert paint(photo.convert("RGB")) == paint(photo.convert("RGB"), stroke="auto")


def test_running_out_of_memory_leads_to_smaller_tiles_then_a_message(tiny_model):
    photo, paint = sample(longest=800), stylizer(modelfile.read(tiny_model))
    expected, engine = paint(photo), paint.engine
    paint._runner.engine = Limited(engine, 400_000)
    assert psnr(paint(photo), expected) > 20
    paint._runner.engine = Limited(engine, 100)
    with pytest.raises(style.StyleError, match=r"out of memory on GPU 0.*`size`"):
        paint(photo)


def cut_out(hidden):
    photo = Image.new("RGBA", (320, 200), (*hidden, 0))
    photo.paste(sample(longest=160), (0, 0))
    return photo


def test_hidden_pixels_change_nothing():
    black, green = (stylizer()(cut_out(hidden)) for hidden in ((0, 0, 0), (0, 255, 0)))
    assert largest_difference(black, green) == 0
    assert largest_difference(black.getchannel("A"), cut_out((0, 0, 0)).getchannel("A")) == 0


def test_a_cut_out_looks_as_it_would_alone():
    paint, photo = stylizer(padding=0), cut_out((0, 0, 0))
    alone, box = paint(sample(longest=160)), (0, 0, 160, 120)
    counting_everything = paint(postprocess.fill_hidden(photo)).crop(box)
    assert psnr(paint(photo).crop(box).convert("RGB"), alone) > psnr(counting_everything, alone) + 3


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


def test_api_errors():
    for call in (lambda: style.load("nothing"), lambda: style.load(device="tpu"), lambda: style.load()("a.jpg")):
        with pytest.raises(style.StyleError):
            call()
