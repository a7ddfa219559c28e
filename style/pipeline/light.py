"""The tone curve before a network that has stored statistics.

Such a network paints a calm photo dull and a dark one dark. The curve evens photos out part of the way.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

from style.options import StyleOptions

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
SAMPLES = 256  # along each side
MOST_GAIN, MOST_SATURATION = 6, 2.0  # at a photo_light of 0


class Light(NamedTuple):
    """How a photo is lit, in levels."""

    brightness: float  # the mean of its luma
    contrast: float  # the deviation of its luma
    colour: float  # the root mean square of its channels' distances from the luma


EVEN = Light(120, 76, 28)  # what a photo_light of 0 aims at


def measure(photo: Image.Image) -> Light:
    """The light of RGB, or of what shows of RGBA."""
    sample = np.asarray(photo.resize((SAMPLES, SAMPLES), Image.Resampling.NEAREST))
    shown = sample[sample[..., 3] > 0] if photo.mode == "RGBA" else sample.reshape(-1, 3)
    if not len(shown):
        return EVEN
    channels = np.array(shown.T[:3], np.float32, order="C")
    luma = (channels * LUMA[:, None]).sum(0)
    return Light(float(luma.mean()), float(luma.std()), float(np.sqrt(np.mean((channels - luma) ** 2))))


def apply_curve(photo: Image.Image, light: Light, photo_light: float) -> Image.Image:
    """Moves RGB towards `EVEN`. `light` is that of the whole photo, of which this may be a part."""
    evening = 1 - photo_light
    most = MOST_GAIN**evening
    mean = float(np.clip(light.brightness, 1, 254))
    if mean < EVEN.brightness:
        wanted = mean * min(most, (EVEN.brightness / mean) ** evening)
    else:  # snow is bright by nature more often than by mistake, so it moves later
        wanted = mean + (EVEN.brightness - mean) * evening**2
    slope = max(min(most, EVEN.contrast / (light.contrast + 1)), wanted / mean, (255 - wanted) / (255 - mean))
    # The curve itself raises colour by about its slope, which is too much where it is strong already.
    least = max(1, wanted / mean) / slope
    saturation = np.clip(EVEN.colour / (slope * light.colour + 1), least, MOST_SATURATION**evening)
    matrix = saturation * np.eye(3, 4) + (1 - saturation) * np.append(LUMA, 0)
    return photo.convert("RGB", tuple(matrix.flat)).point(_curve(mean, wanted, slope) * 3)


def _curve(mean: float, wanted: float, slope: float) -> list[int]:
    """Each level's new one. `mean` goes to `wanted` with this slope, black and white stay, and nothing is clipped."""
    levels = np.arange(256)
    below = wanted * np.minimum(levels / mean, 1) ** (slope * mean / wanted)
    above = (255 - wanted) * np.minimum((255 - levels) / (255 - mean), 1) ** (slope * (255 - mean) / (255 - wanted))
    return list(map(round, np.where(levels < mean, below, 255 - above)))


def even_out(pixels: np.ndarray, photo_light: float = StyleOptions.photo_light) -> np.ndarray:
    """A whole photo as the network sees it. Both are uint8 (height, width, 3)."""
    photo = Image.fromarray(pixels)
    return np.asarray(apply_curve(photo, measure(photo), photo_light))
