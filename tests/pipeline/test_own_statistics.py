"""Models without stored statistics."""

import numpy as np
import pytest
from helpers import largest_difference, random_model, sample, scene
from PIL import Image
from pipeline.models import measuring, stylizer

from style import engines
from style.images.metrics import psnr
from style.pipeline import own_statistics, postprocess, tiling
from style.pipeline.canvas import Canvas
from style.pipeline.own_statistics import Mosaic


@pytest.mark.parametrize(("engine", "seed"), [("ncnn", 0), ("chainer", 1)])
@pytest.mark.parametrize("name", ["brush", "brush-swirl", "brush-quilt", "brush-flow", "upstream", "upstream-resize"])
def test_tiles_equal_one_pass_given_the_statistics(engine, name, seed):
    random, model = np.random.default_rng(seed), random_model(name)
    photo = Image.fromarray(random.integers(0, 256, (*random.integers(170, 260, 2), 3), np.uint8))
    canvas, run = (
        Canvas(photo, None, int(random.integers(0, 20)), model),
        engines.create(model, engine),
    )
    whole, statistics = own_statistics.paint(run, canvas)
    assert largest_difference(tiling.paint(run, canvas, statistics, limit=15_000), whole) <= 1


@pytest.mark.parametrize("flat_sky", [False, True])
def test_estimated_statistics_are_close(flat_sky):
    photo, paint = sample(longest=900), stylizer(measuring())
    if flat_sky:
        photo.paste((120, 170, 230), (0, 0, photo.width, photo.height // 2))
    canvas = Canvas(photo, None, 16, paint.model)
    assert (
        28 < psnr(*(own_statistics.paint(paint.engine, canvas, limit=limit)[0] for limit in (420_000, 10**8))) < np.inf
    )


def test_a_photo_that_is_all_hidden_can_be_tiled():
    paint, photo = stylizer(measuring()), scene(200, 200)
    canvas = Canvas(photo, Image.new("L", photo.size), 16, paint.model)
    assert own_statistics.paint(paint.engine, canvas, limit=30_000)[0].size == photo.size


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
    first = tiling.paint(run, canvas, Mosaic(run, canvas, 10_000).statistics, 10_000)
    whole, tiled = own_statistics.paint(run, canvas)[0], own_statistics.paint(run, canvas, limit=10_000)[0]
    assert psnr(first, whole) < 30
    assert psnr(tiled, whole) > psnr(first, whole) + 3 if name == "brush" else tiled == first


def test_a_small_cut_out_is_the_same_on_any_canvas():
    paint, results = stylizer(measuring()), []
    for size in (3000, 2000), (480, 400):
        photo = Image.new("RGBA", size)
        photo.paste(sample("dogs").resize((120, 90)), (160, 160))
        results.append(paint(photo).crop((160, 160, 280, 250)))
    assert psnr(*results) > 33


def test_scattered_cut_outs_are_not_missed():
    paint, photo = stylizer(measuring()), Image.new("RGBA", (700, 500))
    for corner in (10, 20), (570, 400):
        photo.paste(sample("dogs").resize((120, 90)), corner)
    canvas = Canvas(postprocess.fill_hidden(photo), photo.getchannel("A"), 16, paint.model)
    estimate = Mosaic(paint.engine, canvas, 250_000).statistics
    # Only the estimate is in question, so one part is painted with each set of statistics.
    near, box = canvas.cropped((0, 0, 240, 200)), (10, 20, 130, 110)
    both = own_statistics.paint(paint.engine, canvas)[1], estimate
    assert psnr(*(tiling.paint(paint.engine, near, each).crop(box) for each in both)) > 27


def test_a_cut_out_looks_as_it_would_alone():
    paint, photo = stylizer(measuring(), padding=0), Image.new("RGBA", (320, 200))
    photo.paste(sample(longest=160), (0, 0))
    alone, box = paint(sample(longest=160)), (0, 0, 160, 120)
    counting_everything = paint(postprocess.fill_hidden(photo)).crop(box)
    assert psnr(paint(photo).crop(box).convert("RGB"), alone) > psnr(counting_everything, alone) + 3
