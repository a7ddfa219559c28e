"""Mixes two paintings of one scene without the loss of contrast that averaging unlike strokes brings."""

import cv2
import numpy as np

from style.video.renewal import CELL

_STROKE = 7, 7  # pixels; what varies within this is the strokes
_FLAT = 4  # squared levels; weaker strokes are not worth raising
_MOST_GAIN = 1.5  # an even mix of unrelated strokes needs the root of 2


def cross_fade(old: np.ndarray, new: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Both pictures are uint8 RGB, and `share` is that of `new` in each cell."""
    height, width = new.shape[:2]

    def per_pixel(cells: np.ndarray) -> np.ndarray:
        return cv2.resize(cells, None, fx=CELL, fy=CELL)[:height, :width]

    def energy(strokes: np.ndarray) -> np.ndarray:
        sampled = strokes[::2, ::2].astype(np.float32)
        return cv2.blur(sampled * sampled, (6, 6))[:: CELL // 2, :: CELL // 2]

    weights = per_pixel(share)
    mixed = cv2.blendLinear(new, old, weights, 1 - weights)
    strokes = _strokes(mixed)
    # The mix's variance falls short of the mixed variances by s (1 - s) times that of the difference.
    lost = share * (1 - share) * energy(_strokes(old) - _strokes(new))
    gain = np.sqrt(1 + lost / (energy(strokes) + _FLAT)).clip(1, _MOST_GAIN)
    extra = cv2.multiply(strokes, per_pixel(gain - 1), dtype=cv2.CV_16S)
    return cv2.add(mixed, cv2.merge([extra] * 3), dtype=cv2.CV_8U)


def _strokes(picture: np.ndarray) -> np.ndarray:
    """The fine detail of its luma, as int16."""
    luma = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    return cv2.subtract(luma, cv2.blur(luma, _STROKE), dtype=cv2.CV_16S)
