"""How large the strokes are, and where they lie."""

import hashlib

from PIL import Image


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
