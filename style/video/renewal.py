"""Decides where held paint gives way to the newly painted frame, and mixes the two.

Maps are float32, with one value for each cell. A share is how much of the new paint is taken, from 0 to 1.
"""

import functools

import cv2
import numpy as np
from PIL import Image

CELL = 4  # change is judged on averages of this many pixels a side, in which sensor noise cancels
_STILL, _CHANGED = 3.0, 8.0  # levels of change below which a cell is held, and above which it is painted afresh
_EDGE_TOLERANCE = 0.15  # of the step to a neighbouring cell: that much change is only imperfect alignment
_FADE_FRAMES = 4
_PATCH_CELLS, _PATCHES = 8, 16
_STROKE = 7, 7  # pixels; what varies within this is the strokes
_FLAT = 4  # squared levels; weaker strokes are not worth raising
_MOST_GAIN = 1.5  # an even mix of unrelated strokes needs the root of 2


def spread(values: np.ndarray, reach: int) -> np.ndarray:
    """The largest value within `reach` cells."""
    return cv2.dilate(values, np.ones((2 * reach + 1,) * 2, np.uint8))


def changed_shares(drift: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The share for cells whose colours have moved by `drift` since they were painted. Both are (h, w, 4)."""
    grey = cells[..., 1]
    step = spread(grey, 1) + spread(-grey, 1)
    change = functools.reduce(np.maximum, np.abs(drift).transpose(2, 0, 1)) - _EDGE_TOLERANCE * step
    return np.clip((change - _STILL) / (_CHANGED - _STILL), 0, 1)


def scheduled_shares(frame: int, period: int, origin: tuple[int, int], shape: tuple[int, ...]) -> np.ndarray:
    """The shares that renew every cell once in `period` frames, a few patches at a time.

    A slow blend of the whole picture would average unlike strokes away. Each patch has a short, even cross-fade.
    """
    turns = _turns()
    for axis in (0, 1):
        turns = turns.take(np.arange(shape[axis]) + origin[axis] // CELL, axis, mode="wrap")
    shares = np.zeros(period, np.float32)
    shares[:_FADE_FRAMES] = 1 / np.arange(_FADE_FRAMES, 0, -1)
    return shares[(frame - (turns * period).astype(np.intp)) % period]


@functools.cache
def _turns() -> np.ndarray:
    """A smooth pattern that repeats, with values spread evenly over 0..1."""
    side = _PATCH_CELLS * _PATCHES
    coarse = np.tile(np.random.default_rng(0).random((_PATCHES, _PATCHES), np.float32), (3, 3))
    smooth = np.asarray(Image.fromarray(coarse).resize((3 * side, 3 * side), Image.Resampling.BICUBIC))
    ranks = smooth[side:-side, side:-side].argsort(None).argsort()
    return (ranks / side**2).astype(np.float32).reshape(side, side)


def cross_fade(old: np.ndarray, new: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Mixes two uint8 RGB paintings of one scene, without the loss of contrast that averaging unlike strokes brings."""
    height, width = new.shape[:2]

    def per_pixel(cells: np.ndarray) -> np.ndarray:
        return cv2.resize(cells, None, fx=CELL, fy=CELL)[:height, :width]

    def energy(strokes: np.ndarray) -> np.ndarray:
        sampled = strokes[::2, ::2].astype(np.float32)
        return cv2.blur(sampled * sampled, (6, 6))[:: CELL // 2, :: CELL // 2]

    weights = per_pixel(share)
    mixed = cv2.blendLinear(new, old, weights, 1 - weights)
    strokes = _fine_detail(mixed)
    # The mix's variance falls short of the mixed variances by s (1 - s) times that of the difference.
    lost = share * (1 - share) * energy(_fine_detail(old) - _fine_detail(new))
    gain = np.sqrt(1 + lost / (energy(strokes) + _FLAT)).clip(1, _MOST_GAIN)
    extra = cv2.multiply(strokes, per_pixel(gain - 1), dtype=cv2.CV_16S)
    return cv2.add(mixed, cv2.merge([extra] * 3), dtype=cv2.CV_8U)


def _fine_detail(picture: np.ndarray) -> np.ndarray:
    """That of its luma, as int16."""
    luma = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    return cv2.subtract(luma, cv2.blur(luma, _STROKE), dtype=cv2.CV_16S)
