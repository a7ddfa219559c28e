"""Decides where held paint gives way to the newly painted frame.

Maps are float32, with one value for each cell. A share is how much of the new paint is taken, from 0 to 1.
"""

import functools

import numpy as np
from PIL import Image

from style.model.statistics import Statistics

CELL = 4  # change is judged on averages of this many pixels a side, in which sensor noise cancels
_STILL, _CHANGED = 3.0, 8.0  # levels of change below which a cell is held, and above which it is painted afresh
_EDGE_TOLERANCE = 0.15  # of the step to a neighbouring cell: that much change is only imperfect alignment
_SAME_LOOK, _OTHER_LOOK = 0.08, 0.2  # likewise for the distance between two frames' statistics
_FADE_FRAMES = 4
_PATCH_CELLS, _PATCHES = 8, 16


def spread(values: np.ndarray, reach: int) -> np.ndarray:
    """The largest value within `reach` cells."""
    for _ in range(2):
        padded = values.take(np.arange(-reach, len(values) + reach), 0, mode="clip")
        values = functools.reduce(np.maximum, (padded[i : i + len(values)] for i in range(2 * reach + 1))).T
    return values


def changed(drift: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The share for cells whose colours have moved by `drift` since they were painted. Both are (h, w, 4)."""
    grey = cells[..., 1]
    step = spread(grey, 1) + spread(-grey, 1)
    change = functools.reduce(np.maximum, np.abs(drift).transpose(2, 0, 1)) - _EDGE_TOLERANCE * step
    return np.clip((change - _STILL) / (_CHANGED - _STILL), 0, 1)


def restyled(held: Statistics, measured: Statistics) -> float:
    """The share for the whole frame when its statistics change, as in a fade, a flash or a title on black.

    The network then paints even unchanged areas differently.
    """
    distances = []
    for name, (mean, variance) in measured.items():
        held_mean, held_variance = held.get(name, (mean, variance))
        apart = np.abs(mean - held_mean) + np.abs(np.sqrt(np.abs(variance)) - np.sqrt(np.abs(held_variance)))
        distances.append(np.mean(apart / np.sqrt(np.abs(variance + held_variance) / 2 + 1e-6)))
    distance = float(np.mean(distances)) if distances else 0
    return min(1, max(0, (distance - _SAME_LOOK) / (_OTHER_LOOK - _SAME_LOOK)))


def in_turn(frame: int, period: int, origin: tuple[int, int], shape: tuple[int, ...]) -> np.ndarray:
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
