"""The size at which the network sees a picture, which decides how large its strokes are."""

import math

Size = tuple[int, int]

AUTO_PIXELS = 1_000_000  # stroke "auto" paints every photo at about this size
UNSCALED_PIXELS = 2_100_000  # by default, a photo up to this size is painted as it is
CLIP_PIXELS = 960 * 540  # by default a larger frame is painted at this size, so a proxy looks like its master
_GROWTH = 0.75  # the default then shrinks smoothly to the size of "auto", which it reaches at 9 megapixels


def stroke_scale(pixels: float, stroke: float | str | None, *, scaled: bool = True, is_clip: bool = False) -> float:
    """How many times smaller than a picture of `pixels` its painted copy is, along a side.

    `stroke` is the option. The other arguments choose its default: `scaled` is the architecture's `scale_strokes`.
    """
    auto = math.sqrt(pixels / AUTO_PIXELS)
    if isinstance(stroke, str):
        return float(stroke.partition(":")[2] or 1) * auto
    if stroke is not None:
        return float(stroke)
    if scaled and is_clip:
        return max(1.0, math.sqrt(pixels / CLIP_PIXELS))
    if scaled and pixels > UNSCALED_PIXELS:
        return min(auto, (pixels / UNSCALED_PIXELS) ** _GROWTH)
    return 1.0


def working_size(size: Size, stroke: float | str | None, *, scaled: bool = True, is_clip: bool = False) -> Size:
    """The size of a picture's painted copy. The arguments are those of `stroke_scale`."""
    scale = stroke_scale(size[0] * size[1], stroke, scaled=scaled, is_clip=is_clip)
    return max(1, round(size[0] / scale)), max(1, round(size[1] / scale))
