"""Decides where held paint gives way to the newly painted frame.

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
