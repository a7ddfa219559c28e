"""Gives skin-coloured areas their colour back, and leaves them their strokes."""

import math

import numpy as np
from PIL import Image, ImageFilter

from style.pipeline.postprocess import Box, neighbourhood_limits, scaled_band

_MAP_PIXELS = 250_000  # skin is found at this size, so that a preview and a print agree
_REACH = 0.04  # of a highlight from the skin around it, as a share of the picture's side
_TONE = 0.6  # the share of the photo's own light or dark that skin gets back


def _ramp(values: np.ndarray, zero: float, one: float) -> np.ndarray:
    return np.clip((values - zero) / (one - zero), 0, 1)


def _hsv(photo: Image.Image) -> np.ndarray:
    return np.asarray(photo.convert("HSV"), np.float32).transpose(2, 0, 1) / 255


def colour_likeness(photo: Image.Image) -> np.ndarray:
    """How like skin's each pixel's colour is, from 0 to 1."""
    return _by_colour(*_hsv(photo))


def _by_colour(hue: np.ndarray, saturation: np.ndarray, value: np.ndarray) -> np.ndarray:
    """Light and dark skin share a hue, from pink to orange, and a middling saturation. They differ in value."""
    degrees = (hue * 360 + 180) % 360 - 180
    in_hue = _ramp(degrees, -30, -12) * _ramp(degrees, 50, 36)
    most = 0.6 + 0.32 * _ramp(degrees, -8, 12)  # pink skin is never as vivid as red cloth
    found = in_hue * _ramp(saturation, 0.05, 0.14) * _ramp(most - saturation, 0, 0.16) * _ramp(value, 0.03, 0.09)
    # Where red meets green, a thin line has the colour of skin.
    return neighbourhood_limits(neighbourhood_limits(found)[0])[1]


def likeness(photo: Image.Image) -> np.ndarray:
    """How like skin each pixel is, from 0 to 1, by its colour and its surroundings."""
    hue, saturation, value = _hsv(photo)
    greyish = _ramp(saturation, 0.36, 0.24) * _ramp(value, 0.06, 0.14)
    return _with_sheen(_by_colour(hue, saturation, value), greyish, value)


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


class SkinColour:
    """Where one photo has skin, and how the style changed its light."""

    def __init__(self, photo: Image.Image, painted: Image.Image) -> None:
        scale = min(1, math.sqrt(_MAP_PIXELS / (painted.width * painted.height)))
        size = math.ceil(painted.width * scale), math.ceil(painted.height * scale)
        before, after = (image.resize(size, Image.Resampling.BOX) for image in (photo, painted))
        found = Image.fromarray((likeness(before.filter(ImageFilter.BoxBlur(1))) * 255).astype(np.uint8))
        # Spreading before softening covers the highlights and the rim of a face.
        self._weight = found.filter(ImageFilter.GaussianBlur(2)).point(lambda level: min(255, level * 3 // 2))
        light = [np.asarray(image.convert("L").filter(ImageFilter.GaussianBlur(5)), "f") for image in (before, after)]
        self._lost_light = Image.fromarray(_TONE * (light[0] - light[1]))
        self._size = painted.size

    def restored(self, painted: Image.Image, photo: Image.Image, box: Box) -> Image.Image:
        """Returns `painted` with the colour of its skin back. It and `photo` are the part `box` of the picture."""
        weight = scaled_band(self._weight, self._size, box, Image.Resampling.BILINEAR)
        if not weight.getbbox():
            return painted
        lost = scaled_band(self._lost_light, self._size, box, Image.Resampling.BILINEAR)
        wanted, own = np.asarray(painted.convert("L"), "f") + np.asarray(lost), np.asarray(photo.convert("L"), "f")
        # Scaling keeps hue and saturation. The offset keeps it from raising the noise in shadows.
        colour = (np.asarray(photo, "f") + 8) * ((wanted.clip(0) + 8) / (own + 8))[..., None] - 8
        colour *= 255 / np.maximum(255, np.maximum(np.maximum(colour[..., :1], colour[..., 1:2]), colour[..., 2:]))
        return Image.composite(Image.fromarray((colour.clip(0) + 0.5).astype(np.uint8)), painted, weight)
