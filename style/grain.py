"""Smooth noise that seeds strokes in flat areas such as skies.

It is a fixed function of position, so tiles and frames agree. Models are trained on it: it must never change.
"""

import functools

import numpy as np

PERIOD = 512


def _white(seed: int) -> np.ndarray:
    """Integers in -128..127 from a hash, because NumPy's generators may change between versions."""
    state = np.arange(seed * PERIOD**2, (seed + 1) * PERIOD**2, dtype=np.uint32)
    for _ in range(3):
        state = (state ^ (state >> 16)) * np.uint32(0x45D9F3B)
    return (state >> 24).astype(np.int32).reshape(PERIOD, PERIOD) - 128


@functools.cache
def table() -> np.ndarray:
    """One period, uint8 (PERIOD, PERIOD): noise averaged over 2, 4, 8 and 16 pixels, in equal parts."""
    total = np.zeros((PERIOD, PERIOD), np.int32)
    for side in (16, 8, 4, 2):
        total += _white(side) * (16 // side)
        for axis in (0, 1):
            total += np.roll(total, side // 2, axis)
    total -= int(total.sum(dtype=np.int64)) // total.size
    return np.clip(128 + total // 56, 0, 255).astype(np.uint8)


def with_grain(pixels: np.ndarray, top: int = 0, left: int = 0) -> np.ndarray:
    """RGB pixels whose corner lies at (top, left), with the grain as a fourth channel."""
    height, width, _ = pixels.shape
    rows = table().take(np.arange(top, top + height), 0, mode="wrap")
    result = np.empty((height, width, 4), np.uint8)
    for channel in range(3):
        result[..., channel] = pixels[..., channel]
    result[..., 3] = rows.take(np.arange(left, left + width) % PERIOD, 1)
    return result
