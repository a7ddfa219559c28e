"""Each medium looks like itself, in the painting's colours."""

import functools

import numpy as np
import pytest
from helpers import ROOT, load, scene
from PIL import Image, ImageDraw, ImageFilter, ImageOps

import style
from style.images.metrics import psnr
from style.options.model import MEDIA

PAINTINGS = ROOT / "sample_images" / "paintings"
INKS = (240, 228, 200), (200, 70, 50), (60, 110, 170), (90, 140, 90), (225, 175, 130), (120, 80, 60)


def poster(outline):
    """Discs of flat ink, with black outlines of this width."""
    picture, random = Image.new("RGB", (900, 900), INKS[0]), np.random.default_rng(0)
    for index, (left, top) in enumerate(random.integers(-60, 800, (40, 2))):
        box = left, top, left + 190, top + 190
        ImageDraw.Draw(picture).ellipse(box, INKS[index % len(INKS)], (15, 15, 20), 2 * outline)
    return picture.reduce(2)


@functools.cache
def painter(medium):
    if medium == "line":
        drawing = ImageOps.colorize(
            load(PAINTINGS / "starry-night.jpg").convert("L"), (50, 30, 20), INKS[0], None, 40, 110
        )
        return style.from_painting(drawing, medium=medium, style_size=400)
    return style.from_painting(PAINTINGS / "night-cafe.jpg", medium=medium, style_size=400)


def grey(picture):
    return np.asarray(picture.convert("L"), float)


@pytest.mark.parametrize(("medium", "most"), [("brush", 0.1), ("wash", 0.1), ("flat", 0.03), ("line", 0.03)])
def test_a_picture_keeps_to_the_paintings_colours(medium, most):
    painting = load(PAINTINGS / "starry-night.jpg").resize((300, 240))
    if medium == "line":
        painting = ImageOps.colorize(painting.convert("L"), (50, 30, 20), INKS[0])
    photo = load(ROOT / "docs" / "subjects" / "portrait.jpg").resize((200, 240))
    painted = style.from_painting(painting, medium=medium, style_size=270)(photo)
    present = np.unique(np.asarray(painting).reshape(-1, 3), axis=0).astype(np.float32)

    def foreign_share(picture):
        pixels = np.asarray(picture, np.float32).reshape(-1, 3)[::97]
        distances = np.square(pixels).sum(1)[:, None] - 2 * pixels @ present.T + np.square(present).sum(1)
        return (distances.min(1) > 20**2).mean()

    assert foreign_share(painted) <= most < foreign_share(photo)


@pytest.mark.parametrize("medium", MEDIA)
def test_skin_keeps_its_light_and_dark(medium):
    photo = Image.new("RGB", (192, 64))
    for index, tone in enumerate([(75, 48, 36), (165, 115, 85), (240, 200, 175)]):
        photo.paste(tone, (64 * index, 0, 64 * index + 64, 64))
    dark, middle, light = grey(painter(medium)(photo, photo_light=1)).reshape(64, 3, 64)[..., 16:48].mean((0, 2))
    assert dark + 8 < middle < light


def test_a_tan_wall_gets_as_many_strokes_as_a_grey_one():
    walls = [
        painter("brush")(Image.new("RGB", (192, 192), each), photo_light=1) for each in ((190, 150, 115), (158,) * 3)
    ]
    tan, plain = (grey(wall).std() for wall in walls)
    assert tan > 0.7 * plain > 4


def test_smooth_paint_stays_smooth():
    rough, sky = load(PAINTINGS / "night-cafe.jpg"), Image.new("RGB", (128, 128), (140, 170, 210))
    smooth = style.from_painting(rough.filter(ImageFilter.GaussianBlur(9)), medium="brush", style_size=400)
    blended, dabbed = (np.abs(np.diff(grey(paint(sky)), axis=0)).mean() for paint in (smooth, painter("brush")))
    assert blended < 0.4 * dabbed


def test_outlines_are_as_wide_as_the_prints_or_absent():
    photo = Image.new("RGB", (128, 128), (235, 225, 200))
    ImageDraw.Draw(photo).ellipse((30, 30, 98, 98), (150, 150, 160))
    paints = [style.from_painting(poster(width), medium="flat", style_size=450) for width in (0, 2, 6)]
    none, thin, bold = ((grey(paint(photo, photo_light=1)) < 60).sum() for paint in paints)
    assert none == 0
    assert 150 < thin < 0.8 * bold


def test_a_print_has_planes_on_a_form_and_grades_a_sky():
    paint, down = (
        style.from_painting(PAINTINGS / "starry-night.jpg", medium="flat"),
        np.linspace(0, 1, 256)[:, None, None],
    )

    def steepest_against_mean(top, bottom):
        photo = (top + down * np.subtract(bottom, top)).repeat(64, 1).astype(np.uint8)
        tones = grey(Image.fromarray(paint(photo, photo_light=1))).mean(1)[16:-16]
        steps = np.abs(tones[4:] - tones[:-4])
        return steps.max() / steps.mean()

    assert (
        steepest_against_mean((60, 110, 200), (170, 200, 235))
        < 3
        < steepest_against_mean((30, 60, 20), (170, 210, 110))
    )


def test_a_drawing_leaves_paper_blank_and_hatches_shadows():
    photo = Image.new("RGB", (256, 96), (215, 205, 190))
    photo.paste((55, 55, 55), (128, 0, 256, 96))
    drawn = grey(painter("line")(photo, photo_light=1))
    paper, shadow = drawn[:, :90], drawn[:, 166:]
    assert paper.mean() > 215
    assert paper.std() < 4
    assert shadow.std() > 30


def test_a_wash_leaves_white_as_paper_and_no_blots_on_a_wall():
    painting = ImageOps.autocontrast(load(PAINTINGS / "starry-night.jpg"), (0, 15))
    paint = style.from_painting(painting, medium="wash", style_size=300)
    white, wall = (paint(Image.new("RGB", (192, 192), (level,) * 3), photo_light=1) for level in (250, 190))
    assert grey(white).mean() > 235
    assert grey(wall.reduce(8)).std() < 6 < 6 * grey(wall).std()


@pytest.mark.parametrize("medium", MEDIA)
def test_the_engines_agree(medium, monkeypatch):
    monkeypatch.setenv("CHAINER_STYLE_INT8", "0")
    paints = [
        style.from_painting(poster(2), medium=medium, style_size=200, engine=each) for each in ("ncnn", "chainer")
    ]
    assert psnr(*(paint(scene(96, 64)) for paint in paints)) > 40


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.filterwarnings("error")
def test_any_picture_gives_a_sound_model(seed):
    random = np.random.default_rng(seed)
    width, height = random.choice([32, 47, 400], 2)
    colours = random.integers(0, random.choice([12, 256]), (random.integers(2, 4), 3), np.uint8)
    colours[0] = 0 if seed % 2 else 255
    colours[1] = 255 - colours[0]
    cells = Image.fromarray(colours[random.permutation(np.arange(12) % len(colours)).reshape(3, 4)])
    dials = {"style_size": 200, "amount": random.choice([0.5, 3]), "medium": MEDIA[seed // 2]}
    paint = style.from_painting(cells.resize((width, height), Image.Resampling.NEAREST), **dials)
    assert all(np.isfinite(each).all() for each in paint.model.weights.values())
    assert grey(paint(scene(64, 48))).std() > 5
