"""Scales a painted picture up so that it holds at 100%: crisp edges and, for a print, the marks of its medium.

The marks are drawn. A second, finer pass of the network would paint five times the pixels, and repeat a style's motifs
inside its strokes, such as tiles within tiles.
"""

import functools
import itertools
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from style.model.file import Model
from style.options.strokes import Size
from style.pipeline.postprocess import Box, neighbourhood_limits
from style.system import threads

_DIRECTIONS, _PERIOD = 16, 256  # of the marks
_FULL_FACTOR = 3  # every effect grows from nothing at a factor of 1 to its whole at this one
_LEAST_FACTOR = 1.5  # below it, steepened edges would show steps
_FRAME_GAIN = 1.5  # of the unsharp mask in a clip
_DRAWING_COLOUR = 3  # in levels; a drawing strays less than this from its one tint
_TILE = 768  # so that the work on one stays in the processor's cache; a multiple of 4
_MARGIN = 8  # pixels of the painted picture that the filters reach
_SMOOTHING = 0.18  # the most that one step of diffusion can take


@dataclass(frozen=True)
class Finish:
    """How one medium is enlarged."""

    gain: float  # of the unsharp mask
    smoothing: int = 1  # steps along the strokes
    bristles: bool = False
    grain: float = 0  # the depth of the paper's
    mark_length: float = 1.3  # in pixels of the print


FINISHES = {
    "brush": Finish(gain=5, bristles=True, mark_length=5),
    "flat": Finish(gain=5, smoothing=4),
    "line": Finish(gain=3.5, smoothing=2, grain=1),
    "wash": Finish(gain=2.5, smoothing=2, grain=0.4),
    "drawing": Finish(gain=1.5, grain=1),  # see `finish_of`
}


def finish_of(model: Model, painted: Image.Image) -> Finish:
    """That of the model's medium. A model without statistics names none, so its picture is looked at."""
    return FINISHES["drawing" if not model.statistics and is_drawing(painted) else model.medium]


def is_drawing(painted: Image.Image) -> bool:
    """Whether RGB is in a single tint, as pencil or ink on paper is: its colour follows from its light."""
    sample = painted.resize((64, 64), Image.Resampling.NEAREST).convert("YCbCr")
    spread = np.cov(np.asarray(sample).reshape(-1, 3).T)
    unexplained = spread[1, 1] + spread[2, 2] - (spread[0, 1] ** 2 + spread[0, 2] ** 2) / (spread[0, 0] + 1)
    return bool(unexplained < _DRAWING_COLOUR**2)


def enlarge(painted: Image.Image, size: Size) -> Image.Image:
    """Scales RGB to `size` for a frame, in which marks would flicker.

    Edges are steepened first, within the colours that lie beside them.
    """
    amount = _amount(painted.size, size)
    if amount <= 0:
        return painted.resize(size, Image.Resampling.LANCZOS)
    levels, gain = np.asarray(painted), amount * _FRAME_GAIN
    sharp = _clamp(cv2.addWeighted(levels, 1 + gain, _blur(levels, 1), -gain, 0), *neighbourhood_limits(levels))
    return Image.fromarray(cv2.resize(sharp, size, interpolation=cv2.INTER_CUBIC))


def enlarge_for_print(
    painted: Image.Image, size: Size, shrunk: Size, finish: Finish, wraps: bool = False
) -> Image.Image:
    """Scales RGB up to `size` with crisp edges and marks, and then shrinks it to `shrunk`.

    Smoothing along the strokes removes the pixels' steps. An unsharp mask steepens the edges, and clamping to the
    nearby colours of the small picture removes its halos. If it `wraps`, its left edge carries on from its right one.
    """
    if _amount(painted.size, size) <= 0:
        return painted.resize(shrunk, Image.Resampling.LANCZOS)
    # A small copy is drawn no larger than its edges need, which gives the same picture much sooner.
    least = round(_LEAST_FACTOR * painted.width), round(_LEAST_FACTOR * painted.height)
    drawn = min(size, max(shrunk, least, key=max), key=max)
    source, result = _Print(painted, size, drawn, finish, wraps), Image.new("RGB", drawn, None)
    boxes = [
        (left, top, min(left + _TILE, drawn[0]), min(top + _TILE, drawn[1]))
        for top, left in itertools.product(range(0, drawn[1], _TILE), range(0, drawn[0], _TILE))
    ]
    # Pillow keeps four bytes a pixel, and takes four without unpacking them.
    threads.parallel_map(
        lambda box: result.paste(Image.fromarray(cv2.cvtColor(source.draw(box), cv2.COLOR_RGB2RGBA)), box), boxes
    )
    return result if drawn == shrunk else result.resize(shrunk, Image.Resampling.LANCZOS)


class _Print:
    """Draws a painted picture at the size `drawn`, a tile at a time, with the marks that it would have at `size`."""

    def __init__(self, painted: Image.Image, size: Size, drawn: Size, finish: Finish, wraps: bool) -> None:
        pixels = np.asarray(painted)
        self._paper = float(np.percentile(_grey(pixels[::8, ::8]), 95)) if finish.grain else 255
        pixels = cv2.copyMakeBorder(pixels, _MARGIN, _MARGIN, 0, 0, cv2.BORDER_REPLICATE)
        sides = cv2.BORDER_WRAP if wraps else cv2.BORDER_REPLICATE
        self._pixels = cv2.copyMakeBorder(pixels, 0, 0, _MARGIN, _MARGIN, sides)
        self._finish, self._amount = finish, _amount(painted.size, size)
        self._steps = np.divide(painted.size, drawn)
        # Where each column and each row lies in `_pixels`, and in the print's marks.
        self._places = [centres - 0.5 + _MARGIN for centres in map(_centres, drawn, painted.size)]
        self._phases = [centres.astype(np.intp) % _PERIOD for centres in map(_centres, drawn, size)]
        self._run = 4 if drawn == size else 1  # so many neighbours take their marks in one lookup
        self._reduction = round(max(size) / max(drawn), 1)

    def draw(self, box: Box) -> np.ndarray:
        columns, rows = slice(box[0], box[2]), slice(box[1], box[3])
        xs, ys = self._places[0][columns], self._places[1][rows]
        left, top = (round(places[0]) - _MARGIN for places in (xs, ys))
        pixels = self._pixels[top : round(ys[-1]) + _MARGIN + 1, left : round(xs[-1]) + _MARGIN + 1]
        xs, ys = xs - left, ys - top

        def scale_up(array: np.ndarray, times: int = 1) -> np.ndarray:
            """Bilinear, from an array `times` as large as `pixels`."""
            matrix = times * np.array([[self._steps[0], 0, xs[0] + 0.5], [0, self._steps[1], ys[0] + 0.5]])
            matrix[:, 2] -= 0.5
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP  # the border is never read, and this one is the fastest
            return cv2.warpAffine(array, matrix, (len(xs), len(ys)), flags=flags, borderMode=cv2.BORDER_REPLICATE)

        strokes, gain = _Strokes(pixels), self._amount * self._finish.gain
        values = strokes.smooth(pixels, self._amount * _SMOOTHING, self._finish.smoothing)
        low, high = map(scale_up, neighbourhood_limits(cv2.convertScaleAbs(values)))
        # Half contrast leaves room for the overshoot. Doubling first is nearly cubic, at a fraction of its time.
        halved = cv2.addWeighted(values, (1 + gain) / 2, _blur(values, 1), -gain / 2, 64, dtype=cv2.CV_8U)
        halved = scale_up(cv2.resize(halved, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC), 2)
        if not self._finish.bristles and not self._finish.grain:
            return _clamp(cv2.addWeighted(halved, 1, halved, 1, -128), low, high)
        depth = scale_up(cv2.convertScaleAbs(self._depth(strokes), alpha=8 * self._amount)).view(np.int8)
        turns = strokes.turns().take((ys + 0.5).astype(np.intp), 0)
        marks = cv2.multiply(self._streaks_along(turns, xs, rows, columns), depth, scale=1 / 256)
        marks = cv2.cvtColor(marks.view(np.uint8) ^ 128, cv2.COLOR_GRAY2RGB)  # 128 is no mark
        frayed = _clamp(cv2.addWeighted(halved, 2, marks, 1, -256, halved), low, high)
        return cv2.addWeighted(frayed, 1, marks, 1, -128, frayed)

    def _streaks_along(self, turns: np.ndarray, xs: np.ndarray, rows: slice, columns: slice) -> np.ndarray:
        """A tile's marks before they get their depth. Its columns lie at `xs` in `turns`."""
        run = self._run
        middles = xs[::run] + self._steps[0] * (run - 1) / 2
        lines = turns.take((middles + 0.5).astype(np.intp), 1) * _PERIOD + self._phases[1][rows, None]
        places = lines * (_PERIOD // run) + self._phases[0][columns][::run] // run
        streaks = _streaks(self._finish.mark_length, self._reduction).view(f"u{run}")
        return streaks.take(places, mode="wrap").view(np.int8)[:, : len(xs)]

    def _depth(self, strokes: "_Strokes") -> np.ndarray:
        """The deviation of the marks, in levels."""
        if self._finish.bristles:  # paint without contrast stays nearly clean
            return np.minimum(1.2 + 0.3 * np.sqrt(strokes.energy), 5.5)
        # Grain shows in half-tones, where only the paper's peaks take the pencil, or its hollows the pigment.
        half_tones = np.minimum(0.22 * (self._paper - strokes.tone), 0.1 * strokes.tone)
        return self._finish.grain * (1.2 + half_tones.clip(0, 11))


class _Strokes:
    """The tone, contrast and direction of the strokes at each pixel, from the structure tensor."""

    def __init__(self, pixels: np.ndarray) -> None:
        self.tone = _blur(_grey(pixels).astype(np.float32), 1)
        dx, dy = (cv2.Sobel(self.tone, -1, *order, ksize=1) for order in ((1, 0), (0, 1)))
        xx, yy, xy = (_blur(product, 3) for product in (dx * dx, dy * dy, dx * dy))
        # The cosine and sine of twice the gradient's angle, so that the two sides of a stroke agree.
        cos, sin, self.energy = xx - yy, 2 * xy, xx + yy
        length = cv2.magnitude(cos, sin) + 1e-3
        self._cos, self._sin = cos / length, sin / length

    def turns(self) -> np.ndarray:
        """Which of the marks' directions is nearest."""
        angles = cv2.phase(self._cos, self._sin)
        return (cv2.convertScaleAbs(angles, alpha=_DIRECTIONS / 2 / np.pi) & _DIRECTIONS - 1).astype(np.intp)

    def smooth(self, pixels: np.ndarray, step: float, times: int) -> np.ndarray:
        """Diffuses RGB along the strokes and not across them. Returns float32."""
        weights = [
            cv2.cvtColor(step * each, cv2.COLOR_GRAY2RGB) for each in (1 - self._cos, 1 + self._cos, -self._sin / 2)
        ]
        values = pixels.astype(np.float32)
        limits = neighbourhood_limits(values)  # along a diagonal, the steps overshoot
        for _ in range(times):
            bends = [cv2.Sobel(values, -1, *order, ksize=1) for order in ((2, 0), (0, 2), (1, 1))]
            for bend, weight in zip(bends, weights, strict=True):
                cv2.accumulateProduct(bend, weight, values)
        return _clamp(values, *limits)


def _amount(painted: Size, size: Size) -> float:
    return min(1, (max(size) / max(painted) - 1) / (_FULL_FACTOR - 1))


def _centres(count: int, length: int) -> np.ndarray:
    """Those of `count` pixels along a side of this length."""
    return (np.arange(count) + 0.5) * length / count


def _grey(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _clamp(levels: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """In place."""
    return cv2.min(cv2.max(levels, low, levels), high, levels)


def _blur(values: np.ndarray, times: int) -> np.ndarray:
    """The filter [1, 2, 1] / 4 both ways, `times` times."""
    kernel = functools.reduce(np.convolve, [[0.25, 0.5, 0.25]] * times, np.ones(1))
    return cv2.sepFilter2D(values, -1, kernel, kernel, borderType=cv2.BORDER_REPLICATE)


@functools.lru_cache(8)
def _streaks(length: float, reduction: float) -> np.ndarray:
    """One noise, streaked in each direction, as flat int8 with a deviation of 32. Near directions look alike.

    It then loses the detail that a copy `reduction` times smaller cannot hold.
    """
    noise = np.fft.rfft2(np.random.RandomState(0).standard_normal((_PERIOD, _PERIOD)))  # this generator never changes
    down, right = np.fft.fftfreq(_PERIOD)[:, None] * 2 * np.pi, np.fft.rfftfreq(_PERIOD) * 2 * np.pi
    frequency = down**2 + right**2
    tooth = 0.16 * np.exp(-0.2 * frequency)  # of the canvas, the same in every direction
    held, streaks = np.maximum(abs(down), right) <= np.pi / reduction, []
    for angle in np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS:
        across, along = right * np.cos(angle) + down * np.sin(angle), down * np.cos(angle) - right * np.sin(angle)
        shape = np.exp(-0.5 * ((0.65 * across) ** 2 + (length * along) ** 2)) + tooth
        spectrum = noise * shape * (1 - np.exp(-2 * frequency))  # nothing coarse, to keep the tones
        streak = np.fft.irfft2(spectrum * held) * 32 / np.fft.irfft2(spectrum).std()
        streaks.append(np.rint(streak).clip(-127, 127).astype(np.int8))
    return np.ravel(streaks)
