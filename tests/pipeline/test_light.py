import itertools
from pathlib import Path

import numpy as np
import pytest
from helpers import largest_difference, sample
from PIL import Image
from pipeline.models import measuring, stored, stylizer

from style.model import file as modelfile
from style.pipeline.light import EVEN, apply_curve, even_out, measure
from style.video.temporal import TemporalStylizer


def exposed(photo, share):
    return photo.point(lambda level: level * share)


@pytest.mark.parametrize("seed", range(20))
def test_the_curve_keeps_black_white_and_the_order_of_greys(seed):
    random, greys = np.random.default_rng(seed), Image.linear_gradient("L").resize((1, 256)).convert("RGB")
    light = EVEN._make(random.choice([0, 3, 40, 120, 230, 255], 3))
    levels = np.asarray(apply_curve(greys, light, random.random()), int)[:, 0, 0]
    assert (levels[0], levels[-1]) == (0, 255) and np.diff(levels).min() >= 0
    assert apply_curve(sample(longest=40), light, 1) == sample(longest=40)


def test_the_dial_runs_from_the_photos_light_to_an_even_one():
    dark = np.asarray(exposed(sample(longest=100), 0.3))
    means = [even_out(dark, dial).mean() for dial in (1, 0.6, 0.3, 0)]
    assert means == sorted(means) and means[0] == dark.mean() and abs(means[-1] - EVEN.brightness) < 15


def test_what_is_hidden_has_no_light():
    photo = Image.new("RGBA", (40, 40), (255, 0, 0, 0))
    assert measure(photo) == EVEN
    photo.paste((50, 50, 50, 255), (0, 0, 9, 9))
    assert measure(photo) == pytest.approx((50, 0, 0), abs=0.01)


def test_a_darker_photo_gives_a_darker_picture_unless_it_is_evened_out():
    def means(**options):
        paint = stylizer(stored("gauguin"), **options)
        return [np.mean(paint(exposed(sample(longest=120), share))) for share in (1, 0.5, 0.2)]

    assert np.diff(means()).max() < -15
    assert np.ptp(means(photo_light=0)) < 15


def test_the_curve_leaves_a_model_without_statistics_alone_even_in_a_blend():
    photo, old, new = exposed(sample(longest=80), 0.4), stylizer(measuring()), stylizer(stored())
    assert old(photo) == stylizer(measuring(), photo_light=0)(photo) == stylizer(measuring(), photo_light=1)(photo)
    modelfile.write(measuring(), Path("old.model"))
    blend = stylizer(stored(), blend="old.model:0.5")
    assert largest_difference(blend(photo), Image.blend(old(photo), new(photo), 0.5)) <= 1


@pytest.mark.parametrize("steady", [True, False])
def test_a_fade_goes_to_black_and_comes_back(steady):
    photo, paint = sample(longest=120), TemporalStylizer(stylizer(stored("pencil")), steady)
    means = [np.mean(paint(exposed(photo, abs(step) / 12))) for step in range(-12, 13)]
    assert np.diff(means[:13]).max() < 0 == means[12] < np.diff(means[12:]).min()
    assert means[-1] == pytest.approx(means[0], abs=3)
    assert np.min(paint(Image.new("RGB", photo.size, "white"))) == 255


def test_what_comes_into_view_does_not_change_the_rest_and_a_cut_does():
    plain, still = exposed(sample(longest=240), 0.4), stylizer(stored())
    lit, far = plain.copy(), (170, 0, 240, 160)
    lit.paste("white", (0, 0, 60, 160))

    def steps(paint):
        parts = [np.asarray(paint(frame).crop(far), float) for frame in (plain, lit, plain, lit)]
        return [np.abs(a - b).mean() for a, b in itertools.pairwise(parts)]

    paint = TemporalStylizer(still, steady=False)
    assert max(steps(paint)) < 0.2 * min(steps(still))
    resumed = TemporalStylizer(still, steady=False)
    resumed.restore(paint.state)
    assert resumed(lit) == paint(lit) != still(lit)
    assert paint(sample("room", 240)) == still(sample("room", 240))
