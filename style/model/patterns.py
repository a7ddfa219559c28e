"""Patterns that seed strokes in flat areas such as skies.

Each is a fixed function of position, so tiles and frames agree. Models are trained on them: they must never change.
"""

import functools
from pathlib import Path

import numpy as np
from PIL import Image

from style.model.architecture import PatternKind
from style.model.steering import turns_of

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
def table(kind: PatternKind) -> np.ndarray:
    """One period, square and uint8.

    "swirls" is noise smeared along the streamlines of a smooth random flow (line integral convolution), with a
    little plain noise on top. It is stored, because that takes seconds and its rounding differs between machines.
    """
    return _noise() if kind == "noise" else np.load(Path(__file__).with_name("swirls.npy"))


def with_pattern(pixels: np.ndarray, pattern: np.ndarray | None, top: int = 0, left: int = 0) -> np.ndarray:
    """The RGB of pixels whose corner lies at (top, left), and then the channels of a model's `pattern`.

    If the pattern has turns, a fourth channel of `pixels` chooses among them. Without one, they are measured here.
    """
    if pattern is None:
        return pixels[..., :3]
    (height, width, given), (side, _, turns, channels) = pixels.shape, pattern.shape
    rows, columns = np.arange(top, top + height) % side, np.arange(left, left + width) % side
    places = rows[:, None] * (side * turns) + columns * turns
    if turns > 1:
        places += pixels[..., 3] if given > 3 else np.asarray(turns_of(Image.fromarray(pixels), top, left))
    result = np.empty((height, width, 3 + channels), np.uint8)
    if given > 3:  # a copy of whole words is several times faster, and the pattern covers the byte too many
        result[..., :4].view(np.uint32)[...] = pixels.view(np.uint32)
    else:
        result[..., :3] = pixels
    result[..., 3:].view(f"u{channels}")[..., 0] = pattern.view(f"u{channels}").take(places)
    return result
