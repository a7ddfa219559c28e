from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, load, scene
from PIL import Image, ImageOps

import style
from style.predictor import painting

STARRY_NIGHT = ROOT / "sample_images" / "paintings" / "starry-night.jpg"


@pytest.mark.parametrize("seed", range(5))
def test_a_margin_is_cropped_away(seed):
    random, original = np.random.default_rng(seed), load(STARRY_NIGHT)
    scan = ImageOps.expand(original, tuple(random.integers(0, 200, 4).tolist()), (250, 248, 240))
    scan = Image.fromarray((np.asarray(scan) + random.normal(0, 2, (*scan.size[::-1], 3))).clip(0, 255).astype("u1"))
    cropped = painting.without_margin(scan)
    assert 0.95 < cropped.width / original.width <= 1.005
    assert 0.95 < cropped.height / original.height <= 1.005


def test_a_thumbnail_is_not_blown_up_into_blur():
    assert painting.read(load(STARRY_NIGHT).resize((100, 100)), None).size <= 250


@pytest.mark.parametrize(
    ("picture", "words"),
    [
        (Image.new("RGB", (300, 300), "teal"), "one flat colour"),
        (ImageOps.expand(Image.new("RGB", (12, 12)), 200, "white"), "cropped to its marks"),
        (scene(20, 300), "too small"),
        (Image.new("RGBA", (300, 300)), "transparent"),
    ],
)
def test_what_cannot_be_a_style_is_refused(refused, picture, words):
    picture.save("p.png")
    assert words in refused("generate", STARRY_NIGHT, "-s", "p.png")
    assert not Path("out.jpg").exists()


def test_a_folder_of_works_is_one_style():
    Path("works").mkdir()
    for name, tint in {"red": (1, 0.3, 0.3), "blue": (0.3, 0.3, 1), "tall": (0.6, 0.6, 0.6)}.items():
        grey = load(STARRY_NIGHT).convert("L").resize((90, 300) if name == "tall" else (300, 200))
        Image.fromarray((np.asarray(grey)[..., None] * tint).astype(np.uint8)).save(f"works/{name}.png")
    photo = Image.new("RGB", (128, 64), (220, 30, 60))
    photo.paste((30, 40, 220), (64, 0, 128, 64))
    painted = np.asarray(style.from_painting("works", medium="flat", style_size=200)(photo), int)
    (red, _, not_blue), (not_red, _, blue) = painted[32, 20], painted[32, 108]
    assert red > 2 * not_blue
    assert blue > 2 * not_red


@pytest.mark.parametrize("count", [0, 9])
def test_a_folder_of_none_or_too_many_is_refused(refused, count):
    Path("works").mkdir()
    for index in range(count):
        scene(40, 40, index).save(f"works/{index}.png")
    assert f"holds {count} pictures" in refused("generate", STARRY_NIGHT, "-s", "works")
