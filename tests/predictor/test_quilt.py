import numpy as np
import pytest
from helpers import ROOT, direction_of, load, stripes
from PIL import Image, ImageDraw

from style.predictor.quilt import Brushwork, make_quilt

STARRY_NIGHT = ROOT / "sample_images" / "paintings" / "starry-night.jpg"


@pytest.mark.parametrize("shape", [(32, 500), (150, 170)])
def test_the_quilt_has_even_contrast_and_no_seam(shape):
    light = make_quilt(np.asarray(load(STARRY_NIGHT).resize(shape)), True)[..., 0].astype(float)
    assert light.std() == pytest.approx(42, abs=2)
    for plane in (light, light.T):
        assert np.abs(plane[0] - plane[-1]).mean() < 1.5 * np.abs(np.diff(plane, axis=0)).mean()


def test_faint_brushwork_gets_dabs_in_the_paintings_hues():
    random = np.random.default_rng(0)
    warmth = np.asarray(Image.fromarray(random.normal(0, 1, (9, 9)).astype("f")).resize((500, 500)))[..., None]

    def dab_colours(grain, hue):
        painting = 128 + random.normal(0, grain, (500, 500, 1)) + hue * warmth * (1, 0, -1)
        quilt = make_quilt(painting.clip(0, 255).astype(np.uint8), True)
        return quilt[..., 1:].reshape(48, 12, 48, 12, 3).mean((1, 3)).std((0, 1))

    red, green, blue = dab_colours(grain=10, hue=15)
    assert min(red, blue) > 3 * green
    assert red > 3 * dab_colours(grain=40, hue=15)[0]
    assert dab_colours(grain=10, hue=0).max() < 1


def test_the_quilt_leaves_out_a_sun():
    grey = load(STARRY_NIGHT).convert("L").convert("RGB").resize((700, 600))
    ImageDraw.Draw(grey).ellipse((330, 280, 360, 310), "red")
    assert make_quilt(np.asarray(grey), True)[..., 1].max() < 150


def test_the_quilt_holds_brushwork_and_not_objects():
    random = np.random.default_rng(0)
    picture = Image.fromarray(random.normal(128, 10, (600, 600, 1)).repeat(3, 2).astype(np.uint8))
    for left, top in random.integers(0, 570, (25, 2)):
        ImageDraw.Draw(picture).ellipse((left, top, left + 24, top + 24), outline="red", width=3)
    brushwork = Brushwork(np.asarray(picture))
    assert (brushwork.quilt(True)[..., 1] > 200).mean() < 2e-4
    assert brushwork.contrast == pytest.approx(10, abs=1)


def test_smooth_paint_gets_no_sharp_dabs():
    random = np.random.default_rng(0)
    texture = np.asarray(Image.fromarray(random.normal(0, 1, (170, 170)).astype("f")).resize((500, 500)))[..., None]

    def roughness(contrast):
        light = make_quilt((128 + contrast * texture).repeat(3, 2).astype(np.uint8), True)[..., 0].astype(float)
        return np.quantile(np.abs(np.diff(light, axis=0)), 0.99)

    assert roughness(4) < 0.7 * roughness(14)


@pytest.mark.parametrize(("drawn", "hatched"), [(0, 0), (90, 0), (60, 45), (140, 135)])
def test_hatching_keeps_a_diagonal_and_otherwise_runs_across(drawn, hatched):
    hatching = Brushwork(np.asarray(stripes(300, 300, drawn))).hatching(0, 0)
    assert abs((direction_of(128 + 40 * hatching) - hatched + 90) % 180 - 90) < 10
    for plane in (hatching, hatching.T):
        assert np.abs(plane[0] - plane[-1]).mean() < 1.5 * np.abs(np.diff(plane, axis=0)).mean()


def test_dots_are_told_from_strokes():
    random, dots = np.random.default_rng(0), Image.new("RGB", (400, 400))
    for left, top in random.integers(-8, 400, (9000, 2)):
        ImageDraw.Draw(dots).ellipse((left, top, left + 7, top + 7), tuple(random.integers(40, 220, 3).tolist()))
    assert Brushwork(np.asarray(dots)).is_dotted
    assert not Brushwork(np.asarray(load(STARRY_NIGHT).resize((600, 480)))).is_dotted


def test_a_bold_hand_hatches_more_widely():
    brushwork = Brushwork(np.asarray(load(STARRY_NIGHT).resize((300, 240))))
    fine, bold = (np.diff(brushwork.hatching(boldness, 0) > 0, axis=0).mean() for boldness in (0, 1))
    assert bold < 0.8 * fine
