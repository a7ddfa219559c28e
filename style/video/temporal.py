"""Paints a sequence of frames without flicker."""

import numpy as np
from PIL import Image, ImageFilter

from style.model.statistics import Statistics
from style.pipeline.stylizer import Stylizer

_FOLLOW = 0.1  # how far the statistics move towards each frame's own
_CELL = 4  # change is judged on averages of this many pixels a side, in which sensor noise cancels
_STILL, _MOVED = 3.0, 7.0  # levels of change below which a cell is held, and above which it is painted afresh
_REFRESH = 0.06  # held areas still drift towards the new picture, so that nothing stale stays
_CUT = 0.35  # the share of a frame's colours that must change for a cut


def _palette(small: np.ndarray) -> np.ndarray:
    """The share of the picture in each of 4x4x4 colour bins, per quarter of the frame."""
    bins = (small[..., :3].astype(np.intp) >> 6) @ np.array([16, 4, 1])
    bins[len(bins) // 2 :] += 64
    bins[:, bins.shape[1] // 2 :] += 128
    return np.bincount(bins.ravel(), minlength=256) / bins.size


class TemporalStylizer:
    """Call with each frame in turn. With `steady` off, every frame is painted on its own."""

    def __init__(self, stylizer: Stylizer, steady: bool = True) -> None:
        self._stylizer, self.model, self.options = stylizer, stylizer.model, stylizer.options
        self._steady = steady and stylizer.options.strength > 0
        self._statistics: Statistics | None = None
        self._previous = self._anchor = self._shown = np.empty(0, np.float32)

    def __call__(self, frame: Image.Image) -> Image.Image:
        if not self._steady:
            return self._stylizer(frame)
        small = np.asarray(frame.convert("RGBA").reduce(_CELL), np.float32)
        if self._shown.shape[:2] != frame.size[::-1] or self._is_cut(small):
            self._statistics = None
        self._previous = small
        painted, measured = self._stylizer.paint(frame, self._statistics)
        fresh = np.asarray(painted.convert("RGB"), np.float32)
        if self._statistics is None:
            self._statistics, self._anchor, self._shown = measured, small.copy(), fresh
            return painted
        self._statistics = {name: old + _FOLLOW * (measured[name] - old) for name, old in self._statistics.items()}
        fresh -= self._shown
        fresh *= self._renewal(small, frame.size)[..., None]
        self._shown += fresh
        result = Image.fromarray((self._shown + 0.5).astype(np.uint8))
        if frame.mode == "RGBA":
            result.putalpha(frame.getchannel("A"))
        return result

    def _is_cut(self, small: np.ndarray) -> bool:
        """Fast motion changes pixels but not colours, and a flicker of exposure does the reverse."""
        recoloured = np.abs(_palette(small) - _palette(self._previous)).sum() / 2
        return bool(recoloured > _CUT and np.abs(small - self._previous)[..., :3].mean() > 20)

    def _renewal(self, small: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """For each pixel, the share of the new picture to show.

        Change is measured from the source that the shown picture stands for, so slow motion adds up and is seen.
        """
        change = np.abs(small - self._anchor).max(2)
        moved = Image.fromarray((np.clip((change - _STILL) / (_MOVED - _STILL), 0, 1) * 255).astype(np.uint8))
        # Strokes reach past the thing that causes them, and would stay behind as a ghost.
        moved = moved.filter(ImageFilter.MaxFilter(7)).filter(ImageFilter.BoxBlur(2))
        share = _REFRESH + np.asarray(moved, np.float32) * ((1 - _REFRESH) / 255)
        self._anchor += (small - self._anchor) * share[..., None]
        return np.asarray(Image.fromarray(share).resize(size, Image.Resampling.BILINEAR))
