"""Keeps the tone curve from flickering, and lets a fade reach black."""

import numpy as np
from PIL import Image

from style.pipeline.light import Light, measure
from style.video.resume import Arrays

_CELLS = 16, 16
_FRAMES = 48  # in about this many, the curve takes to a change of content
_NOISE = 2  # levels
_CHANGED, _CUT = 0.2, 0.6  # a cut changes this share of the cells, each by that share of its brightness
_FADING = 64  # a frame with nothing brighter than this level is on its way to black


class SteadyLight:
    """Call `follow` with each frame in turn. It begins with what `state` gave, or with nothing."""

    def __init__(self, state: Arrays) -> None:
        self._state = {name: state[name] for name in ("light", "light_cells") if name in state}

    def state(self) -> Arrays:
        return self._state

    def follow(self, frame: Image.Image) -> Light:
        """The light by which to choose this frame's curve.

        It keeps up with a cut, and with a change of the whole frame's exposure, or a fade would lag and overshoot. It
        is slow to answer what moves into view, which must not change the rest of the picture.
        """
        measured = light = np.array(measure(frame))
        cells = np.asarray(frame.convert("L").convert("F").resize(_CELLS, Image.Resampling.BOX)) + _NOISE
        if self._state:
            (held, last), last_cells = self._state["light"], self._state["light_cells"]
            ratios = cells / last_cells
            typical, overall = np.median(ratios), cells.mean() / last_cells.mean()
            if np.mean(np.abs(ratios / typical - 1) > _CHANGED) < _CUT:
                by_exposure = np.clip((typical - 1) / (overall - 1), 0, 1) if overall != 1 else 0
                held = np.maximum(0, held + by_exposure * (measured - last))
                light = held + (measured - held) / _FRAMES
        self._state = {"light": np.array([light, measured]), "light_cells": cells}
        return Light(*light.tolist())


def fade_to_black(painted: Image.Image, frame: Image.Image) -> Image.Image:
    """Dims the painting of a frame that is nearly black, since a style's darkest paint may be far from it."""
    brightest = int(np.max(frame.getextrema()))
    return painted if brightest >= _FADING else painted.point(lambda level: level * brightest // _FADING)
