"""Keeps the tone curve from flickering, and lets a fade reach black or white."""

import numpy as np
from PIL import Image

from style.pipeline.light import Light, measure
from style.video.resume import Arrays

_CELLS = 16, 16
_FRAMES = 48  # in about this many, the curve takes to a change of content
_NOISE = 2  # levels
_CHANGED, _CUT = 0.2, 0.6  # a cut changes this share of the cells, each by that share of its brightness
_NEAR_BLACK, _NEAR_WHITE = 64, 32  # a frame that lies within this many levels of either is on its way there


def follow_light(frame: Image.Image, last: Arrays) -> tuple[Light, Arrays]:
    """The light by which to choose this frame's curve, and its state.

    It keeps up with a cut, and with a change of the whole frame's exposure, or a fade would lag and overshoot. It is
    slow to answer what moves into view, which must not change the rest of the picture.
    """
    measured = light = np.array(measure(frame))
    cells = np.asarray(frame.convert("L").convert("F").resize(_CELLS, Image.Resampling.BOX)) + _NOISE
    if "light" in last:
        (held, last_measured), ratios = last["light"], cells / last["light_cells"]
        typical, overall = np.median(ratios), cells.mean() / last["light_cells"].mean()
        if np.mean(np.abs(ratios / typical - 1) > _CHANGED) < _CUT:
            by_exposure = np.clip((typical - 1) / (overall - 1), 0, 1) if overall != 1 else 0
            held = np.maximum(0, held + by_exposure * (measured - last_measured))
            light = held + (measured - held) / _FRAMES
    return Light(*light.tolist()), {"light": np.array([light, measured]), "light_cells": cells}


def fade_out(painted: Image.Image, frame: Image.Image) -> Image.Image:
    """Takes the painting of a nearly black or white frame towards that, as a style's paints may be far from both."""
    limits = np.array(frame.getextrema())
    for end, distance in (0, limits.max() / _NEAR_BLACK), (255, (255 - limits.min()) / _NEAR_WHITE):
        if distance < 1:
            return Image.blend(Image.new("RGB", painted.size, (end,) * 3), painted, distance)
    return painted
