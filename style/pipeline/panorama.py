"""Paints a 360° photo on past its right edge, so that it has no join there."""

import numpy as np
from PIL import Image

_CONTEXT = 40  # columns beside an edge, in which strokes show that the picture ends
_FADE = 16  # short, as a mix of two paintings has fainter strokes
_EXTRA = 2 * _CONTEXT + _FADE


def extend(photo: Image.Image) -> Image.Image:
    """Repeats its first columns on the right."""
    return Image.fromarray(np.pad(np.asarray(photo), ((0, 0), (0, _EXTRA), (0, 0)), "wrap"))


def join(painted: Image.Image) -> Image.Image:
    """Takes the extra columns off the painting of what `extend` gave, and fades from them into its first ones."""
    width = painted.width - _EXTRA
    shares = np.interp(np.arange(_CONTEXT + _FADE), (_CONTEXT, _CONTEXT + _FADE), (255, 0)).astype(np.uint8)
    weight = Image.fromarray(np.tile(shares, (painted.height, 1)))
    result = painted.crop((0, 0, width, painted.height))
    result.paste(painted.crop((width, 0, width + weight.width, painted.height)), mask=weight)
    return result
