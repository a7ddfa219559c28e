"""Patterns that seed strokes in flat areas such as skies.

Each is a fixed function of position, so tiles and frames agree. Models are trained on them: they must never change.
"""

import functools
from pathlib import Path

import numpy as np

from style.model.architecture import NoiseKind

_NOISE_PERIOD = 512


def _white(seed: int) -> np.ndarray:
    """Integers in -128..127 from a hash, because NumPy's generators may change between versions."""
    state = np.arange(seed * _NOISE_PERIOD**2, (seed + 1) * _NOISE_PERIOD**2, dtype=np.uint32)
    for _ in range(3):
        state = (state ^ (state >> 16)) * np.uint32(0x45D9F3B)
    return (state >> 24).astype(np.int32).reshape(_NOISE_PERIOD, _NOISE_PERIOD) - 128


def _noise() -> np.ndarray:
    """Noise averaged over 2, 4, 8 and 16 pixels, in equal parts."""
    total = np.zeros((_NOISE_PERIOD, _NOISE_PERIOD), np.int32)
    for side in (16, 8, 4, 2):
        total += _white(side) * (16 // side)
        for axis in (0, 1):
            total += np.roll(total, side // 2, axis)
    total -= int(total.sum(dtype=np.int64)) // total.size
    return np.clip(128 + total // 56, 0, 255).astype(np.uint8)


@functools.cache
def table(kind: NoiseKind) -> np.ndarray:
    """One period, square and uint8.

    "swirls" is noise smeared along the streamlines of a smooth random flow (line integral convolution), with a
    little plain noise on top. It is stored, because that takes seconds and its rounding differs between machines.
    """
    return _noise() if kind == "noise" else np.load(Path(__file__).with_name("swirls.npy"))


def with_noise(pixels: np.ndarray, pattern: np.ndarray | None, top: int = 0, left: int = 0) -> np.ndarray:
    """Adds the channels of a model's `pattern` to RGB pixels whose corner lies at (top, left)."""
    if pattern is None:
        return pixels
    (height, width, _), side = pixels.shape, len(pattern)
    result = np.empty((height, width, 3 + pattern.shape[2]), np.uint8)
    extra = pattern.take(np.arange(top, top + height) % side, 0).take(np.arange(left, left + width) % side, 1)
    for channel in range(result.shape[2]):  # several times faster than copying the short last axis
        result[..., channel] = pixels[..., channel] if channel < 3 else extra[..., channel - 3]
    return result
