import numpy as np
import pytest
from PIL import Image

import style
from style.pipeline.skin import has_skin_colour

TONES = [(246, 224, 208), (234, 192, 160), (198, 140, 100), (141, 92, 66), (92, 60, 46), (54, 38, 32)]


def kept(photo):
    """`photo` painted in blue stripes, with its skin kept, as hue in degrees and light."""
    stripes = np.where(np.arange(photo.width)[:, None] // 2 % 2, (40, 90, 170), (80, 130, 210))
    painted = Image.fromarray(np.tile(stripes, (photo.height, 1, 1)).astype(np.uint8))
    result = style.mix(photo, painted, keep_skin=True)
    return np.asarray(result.convert("HSV"))[..., 0] * (360 / 255), np.asarray(result.convert("L"), float)


def face(tone, background=(60, 140, 70)):
    photo = Image.new("RGB", (240, 200), background)
    photo.paste(tone, (40, 30, 160, 170))
    return photo


@pytest.mark.parametrize("tone", TONES)
def test_light_and_dark_skin_keep_their_hue_and_their_strokes(tone):
    hue, light = kept(face(tone))
    own_hue = Image.new("RGB", (1, 1), tone).convert("HSV").getpixel((0, 0))[0] * 360 / 255
    assert np.abs(hue[50:150, 60:140] - own_hue).max() < 5
    assert np.ptp(light[100, 90:110]) > 25
    assert np.abs(hue[:, 180:] - 217).max() < 3


def test_the_edge_is_soft():
    light = kept(face(TONES[0]))[1][15:45, 100]
    assert np.diff(light).max() < 0.35 * np.ptp(light)


@pytest.mark.parametrize(("tone", "spot"), [(TONES[4], (120, 112, 122)), (TONES[1], (190, 30, 60))])
def test_a_highlight_or_lips_leave_no_hole(tone, spot):
    photo = face(tone)
    photo.paste(spot, (90, 97, 110, 103))
    assert kept(photo)[0][100, 100] > 270


@pytest.mark.parametrize("colour", [(200, 30, 50), (128, 128, 128), (250, 220, 30), (120, 170, 230)])
def test_other_colours_are_left_to_the_style(colour):
    assert np.abs(kept(face(colour))[0] - 217).max() < 3


def test_colours_can_be_asked_for_by_themselves():
    colours = np.array([TONES[1:4], [(200, 30, 50), (128, 128, 128), (120, 170, 230)]], np.float32)
    assert has_skin_colour(colours).round().tolist() == [[1, 1, 1], [0, 0, 0]]
