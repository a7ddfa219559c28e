"""Gives skin-coloured areas their colour back, and leaves them their strokes."""

import math

import numpy as np
from PIL import Image, ImageFilter

from style.pipeline.postprocess import Box, scaled_band

_MAP_PIXELS = 250_000  # skin is found at this size, so that a preview and a print agree
_TONE = 0.6  # the share of the photo's own light or dark that skin gets back


def _ramp(values: np.ndarray, zero: float, one: float) -> np.ndarray:
    return np.clip((values - zero) / (one - zero), 0, 1)


def likeness(photo: Image.Image) -> np.ndarray:
    """How like skin each pixel's colour is, from 0 to 1.

    Light and dark skin share a hue, from pink to orange, and a middling saturation. They differ in value.
    """
    hue, saturation, value = np.asarray(photo.convert("HSV"), np.float32).transpose(2, 0, 1) / 255
    degrees = (hue * 360 + 180) % 360 - 180
    in_hue = _ramp(degrees, -30, -12) * _ramp(degrees, 50, 36)
    return in_hue * _ramp(saturation, 0.05, 0.14) * _ramp(saturation, 0.92, 0.76) * _ramp(value, 0.03, 0.09)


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
        """`painted` and `photo` are the part `box` of the picture."""
        weight = scaled_band(self._weight, self._size, box, Image.Resampling.BILINEAR)
        if not weight.getbbox():
            return painted
        lost = scaled_band(self._lost_light, self._size, box, Image.Resampling.BILINEAR)
        wanted, own = np.asarray(painted.convert("L"), "f") + np.asarray(lost), np.asarray(photo.convert("L"), "f")
        # Scaling keeps hue and saturation. The offset keeps it from raising the noise in shadows.
        colour = (np.asarray(photo, "f") + 8) * ((wanted.clip(0) + 8) / (own + 8))[..., None] - 8
        colour *= 255 / np.maximum(255, np.maximum(np.maximum(colour[..., :1], colour[..., 1:2]), colour[..., 2:]))
        return Image.composite(Image.fromarray((colour.clip(0) + 0.5).astype(np.uint8)), painted, weight)
