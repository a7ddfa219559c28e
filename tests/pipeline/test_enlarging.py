from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import largest_difference, scene
from PIL import Image, ImageOps
from pipeline.models import stored, stylizer

from style.images.metrics import psnr
from style.options.model import MEDIA
from style.pipeline import enlarging
from style.pipeline.enlarging import FINISHES, enlarge, is_drawing


def enlarge_for_print(painted, size, shrunk, medium="brush"):
    return enlarging.enlarge_for_print(painted, size, shrunk, FINISHES[medium])


def coloured(grey):
    """With a blue that varies by itself, so that it is no drawing."""
    return Image.merge("RGB", (grey, grey, Image.linear_gradient("L").rotate(45).resize(grey.size)))


def edge():
    picture = Image.new("RGB", (20, 100), (60, 60, 60))
    picture.paste((100, 100, 100), (9, 0, 10, 100))
    picture.paste((190, 190, 190), (10, 0, 20, 100))
    return coloured(picture.convert("L"))


def test_enlarged_edges_are_steep_without_halos():
    size = 80, 400
    printed, quick, plain = (
        np.asarray(image, float)[..., 0].mean(0)
        for image in (enlarge_for_print(edge(), size, size), enlarge(edge(), size), edge().resize(size))
    )
    assert np.diff(printed).max() > 1.8 * np.diff(plain).max()
    assert np.diff(quick).max() > np.diff(plain).max()
    assert printed.min() > 55 and printed.max() < 195  # the marks move a column by a few levels


@pytest.mark.parametrize("turned", [False, True])
def test_marks_follow_the_strokes(turned):
    stripes = np.tile((128 + 30 * np.sin(np.arange(48) / 2)).astype(np.uint8), (48, 1))
    small = coloured(Image.fromarray(stripes.T if turned else stripes))
    large = np.asarray(enlarge_for_print(small, (192, 192), (192, 192)), float)[..., 0]
    large = large.T if turned else large
    marks = large - large.mean(0)
    assert 2 < marks.std() < 10
    assert np.diff(marks, axis=1).std() > 1.5 * np.diff(marks, axis=0).std()


@pytest.mark.parametrize("paper", [(250, 250, 250), (235, 215, 170)])
def test_a_drawing_has_grain_in_its_half_tones_and_clean_paper(paper):
    grey = Image.new("L", (40, 40), 255)
    grey.paste(150, (0, 0, 20, 40))
    drawing = ImageOps.colorize(grey, (30, 30, 40), paper)
    assert is_drawing(drawing) and not is_drawing(coloured(grey))
    large = np.asarray(enlarge_for_print(drawing, (160, 160), (160, 160), "line"), float)[..., 1]
    assert large[:, :60].std() > 7 and large[:, 100:].std() < 2
    assert abs(large[:, :60].mean() - drawing.getpixel((0, 0))[1]) < 1


@pytest.mark.parametrize("side", [70, 100, 140])
def test_a_small_copy_has_the_marks_of_the_print(side):
    small = ImageOps.colorize(Image.linear_gradient("L").resize((40, 40)), (90, 90, 90), "white")
    printed = enlarge_for_print(small, (160, 160), (160, 160)).resize((side, side), Image.Resampling.LANCZOS)
    without_marks = psnr(small.resize((side, side)), printed)
    assert psnr(enlarge_for_print(small, (160, 160), (side, side)), printed) > without_marks + 3


def test_the_look_has_no_jump_at_a_factor_of_one():
    small = scene(100, 100)
    assert psnr(enlarge_for_print(small, (101, 101), (101, 101)), small.resize((101, 101))) > 45


@pytest.mark.parametrize("seed", range(8))
def test_tiles_leave_no_seams(seed, monkeypatch):
    random = np.random.default_rng(seed)
    small, size = scene(*random.integers(1, 30, 2).tolist()), tuple(random.integers(31, 150, 2).tolist())
    medium = MEDIA[seed % 4]
    whole = enlarge_for_print(small, size, size, medium)
    monkeypatch.setattr(enlarging, "_TILE", 24)
    most = 4 if cv2.getVersionMajor() > 4 else 8  # OpenCV 4 rounds places to a 32nd of a pixel
    assert largest_difference(enlarge_for_print(small, size, size, medium), whole) <= most


def test_the_model_says_which_marks_a_print_gets():
    def marks(medium):
        one_colour = np.full((2, 2, 2, 3), (150, 120, 90), np.uint8)
        return np.asarray(stylizer(replace(stored(), medium=medium, palette=one_colour), stroke=4)(scene(96, 96)))[
            ..., 0
        ]

    assert marks("flat").std() == 0 < marks("brush").std() and 0 < marks("wash").std() < marks("line").std()


def test_a_flat_curve_has_no_steps():
    down, across = np.mgrid[:40, :40] - 19.5
    disc = Image.fromarray(np.where(np.hypot(down, across) < 15, 220, 30).astype(np.uint8)).convert("RGB")

    def wobble(large):
        levels = np.asarray(large)[..., 0].astype(int)
        return np.hypot(*(np.nonzero(abs(levels - 125) < 50) - np.full((2, 1), 99.5))).std()

    assert wobble(enlarge_for_print(disc, (200, 200), (200, 200), "flat")) < 0.6 * wobble(disc.resize((200, 200)))
