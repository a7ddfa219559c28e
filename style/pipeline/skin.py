"""Gives skin-coloured areas their colour back, and leaves them their strokes."""

import math

import numpy as np
from PIL import Image, ImageFilter

from style.pipeline.faces import Face
from style.pipeline.postprocess import Box, neighbourhood_limits, scaled_band

_MAP_PIXELS = 250_000  # skin is found at this size, so that a preview and a print agree
_REACH = 0.04  # of a highlight from the skin around it, as a share of the picture's side
# How far from a face's colour a pixel is surely no part of that body, and how near it surely is.
_OTHER_HUE, _OTHER_SATURATION, _OTHER_VALUE = (13, 7), (0.24, 0.14), (1.3, 0.8)  # degrees, shares and stops
_TONE = 0.6  # the share of the photo's own light or dark that skin gets back
_OFFSET = 8  # levels, which keep that from raising the noise in shadows


def _ramp(values: np.ndarray, zero: float, one: float) -> np.ndarray:
    """A soft threshold, which is 0 at `zero` and 1 at `one`."""
    return np.clip((values - zero) / (one - zero), 0, 1)


def _hsv(photo: Image.Image) -> np.ndarray:
    return np.asarray(photo.convert("HSV"), np.float32).transpose(2, 0, 1) / 255


def colour_likeness(photo: Image.Image) -> np.ndarray:
    """How like skin's each pixel's colour is, from 0 to 1."""
    return _without_lines(_by_colour(*_hsv(photo)))


def has_skin_colour(rgb: np.ndarray) -> np.ndarray:
    """Likewise for each colour by itself, given in levels as (..., 3)."""
    row = Image.fromarray(np.rint(rgb).clip(0, 255).astype(np.uint8).reshape(1, -1, 3))
    return _by_colour(*_hsv(row)).reshape(rgb.shape[:-1])


def _by_colour(hue: np.ndarray, saturation: np.ndarray, value: np.ndarray) -> np.ndarray:
    """Light and dark skin share a hue, from pink to orange, and a middling saturation. They differ in value."""
    degrees = (hue * 360 + 180) % 360 - 180
    in_hue = _ramp(degrees, -30, -12) * _ramp(degrees, 50, 36)
    most = 0.6 + 0.32 * _ramp(degrees, -8, 12)  # pink skin is never as vivid as red cloth
    return in_hue * _ramp(saturation, 0.05, 0.14) * _ramp(most - saturation, 0, 0.16) * _ramp(value, 0.03, 0.09)


def _without_lines(found: np.ndarray) -> np.ndarray:
    """Where red meets green, a thin line has the colour of skin."""
    return neighbourhood_limits(neighbourhood_limits(found)[0])[1]


def likeness(photo: Image.Image) -> np.ndarray:
    """How like skin each pixel is, from 0 to 1, by its colour and its surroundings."""
    hue, saturation, value = _hsv(photo)
    greyish = _ramp(saturation, 0.36, 0.24) * _ramp(value, 0.06, 0.14)
    return _with_sheen(_without_lines(_by_colour(hue, saturation, value)), greyish, value)


def _with_sheen(found: np.ndarray, greyish: np.ndarray, value: np.ndarray) -> np.ndarray:
    """Adds what skin surrounds, and greys that it runs into with no edge: a pale cheek, or the sky on dark skin."""
    reach = math.ceil(_REACH * math.sqrt(found.size))
    around = Image.fromarray((found * 255).astype(np.uint8)).filter(ImageFilter.GaussianBlur(reach / 2))
    share = np.asarray(around, np.float32) / 255
    low, high = neighbourhood_limits(value)
    smooth = _ramp((high - low) / (high + 0.15), 0.16, 0.08)
    passable, grown = np.minimum(greyish * _ramp(share, 0.08, 0.3), smooth), np.minimum(found, smooth)
    for _ in range(reach):
        grown = np.maximum(grown, np.minimum(neighbourhood_limits(grown)[1], passable))
    return np.maximum(np.maximum(found, grown), _ramp(share, 0.5, 0.68))


def of_people(photo: Image.Image, faces: list[Face]) -> np.ndarray:
    """Like `likeness`, but only for each face, and for what has that face's colour where its body could be."""
    (hue, saturation, value), alike = _hsv(photo), likeness(photo)
    hue = (hue + 0.5) % 1  # so that red lies in the middle
    xs, ys = ((np.arange(side, dtype=np.float32) + 0.5) / side for side in photo.size)
    found = np.zeros_like(alike)
    for face in faces:
        across, down = (xs - face.x) / face.width, (ys[:, None] - face.y) / face.height
        radius = 2 * np.hypot(across, down)
        middle = radius <= max(0.7, radius.min())
        own_hue, own_saturation, own_value = (np.median(plane[middle]) for plane in (hue, saturation, value))
        same = _ramp(abs(hue - own_hue) * 360, *_OTHER_HUE)
        same *= _ramp(abs(saturation - own_saturation), *_OTHER_SATURATION)
        same *= _ramp(abs(np.log2((value + 0.05) / (own_value + 0.05))), *_OTHER_VALUE)
        body = _ramp(abs(across), 4, 3) * _ramp(down, -1.5, -0.5) * _ramp(down, 9, 7)  # in faces
        head = np.maximum(_ramp(radius, 1, 0.85), alike * _ramp(radius, 1.3, 1.1))
        found = np.maximum(found, np.maximum(head, alike * same * body))
    return found


class SkinColour:
    """Where one photo has skin, and how the style changed its light."""

    def __init__(self, photo: Image.Image, painted: Image.Image, faces: list[Face] | None) -> None:
        scale = min(1, math.sqrt(_MAP_PIXELS / (painted.width * painted.height)))
        size = math.ceil(painted.width * scale), math.ceil(painted.height * scale)
        before, after = (image.resize(size, Image.Resampling.BOX) for image in (photo, painted))
        soft = before.filter(ImageFilter.BoxBlur(1))
        found = Image.fromarray(((likeness(soft) if faces is None else of_people(soft, faces)) * 255).astype(np.uint8))
        # Spreading before softening covers the highlights and the rim of a face.
        self._weight = found.filter(ImageFilter.GaussianBlur(2)).point(lambda level: min(255, level * 3 // 2))
        light = [np.asarray(image.convert("L").filter(ImageFilter.GaussianBlur(5)), "f") for image in (before, after)]
        self._lost_light = Image.fromarray(_TONE * (light[0] - light[1]))
        self._size = painted.size

    def restore(self, painted: Image.Image, photo: Image.Image, box: Box) -> Image.Image:
        """Returns `painted` with the colour of its skin back. It and `photo` are the part `box` of the picture."""
        weight = scaled_band(self._weight, self._size, box, Image.Resampling.BILINEAR)
        if not weight.getbbox():
            return painted
        lost = scaled_band(self._lost_light, self._size, box, Image.Resampling.BILINEAR)
        wanted, own = np.asarray(painted.convert("L"), "f") + np.asarray(lost), np.asarray(photo.convert("L"), "f")
        gain = (wanted.clip(0) + _OFFSET) / (own + _OFFSET)  # scaling keeps hue and saturation
        colour = (np.asarray(photo, "f") + _OFFSET) * gain[..., None] - _OFFSET
        colour *= 255 / np.maximum(255, np.maximum(np.maximum(colour[..., :1], colour[..., 1:2]), colour[..., 2:]))
        return Image.composite(Image.fromarray((colour.clip(0) + 0.5).astype(np.uint8)), painted, weight)
