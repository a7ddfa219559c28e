"""How large the strokes are, and where they lie."""

import hashlib

from PIL import Image

from style.model.architecture import Architecture
from style.options.picture import auto_scale

UNSCALED_PIXELS = 2_100_000  # by default, a photo up to this size is painted as it is


def stroke_scale(stroke: float | str | None, architecture: Architecture, pixels: float) -> float:
    """How many times smaller than a photo of `pixels` its painted copy is, along a side.

    By default the copy shrinks smoothly from UNSCALED_PIXELS to the size of "auto", which it reaches at 9 megapixels.
    """
    if isinstance(stroke, str):
        return auto_scale(pixels, stroke)
    if stroke is not None:
        return float(stroke)
    if not architecture.scale_strokes or pixels <= UNSCALED_PIXELS:
        return 1.0
    return min(auto_scale(pixels), (pixels / UNSCALED_PIXELS) ** 0.75)


def visible_pixels(alpha: Image.Image) -> int:
    """The area of the box around what shows, but less if that is scattered over an empty canvas."""
    left, top, right, bottom = alpha.getbbox() or (0, 0, 0, 0)
    return min((right - left) * (bottom - top), 3 * sum(alpha.histogram()[1:]))


def seed_offset(seed: int) -> tuple[int, int]:
    """How far a seed moves the pattern, down and right. Users keep their seeds, so this must never change."""
    if seed == 0:
        return 0, 0
    digest = hashlib.sha256(str(seed).encode()).digest()
    return int.from_bytes(digest[:2]), int.from_bytes(digest[2:4])
