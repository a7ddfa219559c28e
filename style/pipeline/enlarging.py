"""Scales a painted picture up so that it holds at 100%: crisp edges and, for a print, bristle marks or paper grain."""

import functools

import numpy as np
from PIL import Image

from style.pipeline.postprocess import Box, in_bands, neighbourhood_limits, resized, scaled_band
from style.system import threads

_DIRECTIONS, _PERIOD = 16, 256  # of the bristle marks
_FULL_FACTOR = 3  # every effect grows from nothing at a factor of 1 to its whole at this one
_LEAST_FACTOR = 1.5  # below it, steepened edges would show steps
_GAIN, _DRAWING_GAIN = 5, 1.5  # of the unsharp mask
_DRAWING_COLOUR = 3  # in levels; a drawing strays less than this from its one tint


def _amount(factor: float) -> float:
    return min(1, (factor - 1) / (_FULL_FACTOR - 1))


def enlarge(painted: Image.Image, size: tuple[int, int]) -> Image.Image:
    """Scales RGB to `size` quickly, for frames. Edges are steepened first, within the colours that lie beside them."""
    amount = _amount(max(size) / max(painted.size))
    if amount <= 0:
        return painted.resize(size, Image.Resampling.LANCZOS)

    def steepened(plane: Image.Image) -> Image.Image:
        levels = np.asarray(plane)
        low, high = neighbourhood_limits(levels)
        return Image.fromarray(np.minimum(np.maximum(_sharpened(levels, amount) + 0.5, low), high).astype(np.uint8))

    sharp = Image.merge("RGB", threads.parallel_map(steepened, painted.split()))
    return in_bands(Image.new("RGB", size), lambda box: scaled_band(sharp, size, box, Image.Resampling.BICUBIC))


def enlarge_for_print(painted: Image.Image, size: tuple[int, int], shrunk: tuple[int, int]) -> Image.Image:
    """Scales RGB to `size` with crisp edges and bristle marks, and then shrinks it to `shrunk`.

    Smoothing along the strokes removes the pixels' steps. An unsharp mask steepens the edges, and clamping to the
    nearby colours of the small picture removes its halos. A drawing gets the grain of paper instead of bristle marks.
    """
    amount = _amount(max(size) / max(painted.size))
    if amount <= 0:
        return painted.resize(shrunk, Image.Resampling.LANCZOS)
    # A small copy is drawn no larger than its edges need, which gives the same picture much sooner.
    least = round(_LEAST_FACTOR * painted.width), round(_LEAST_FACTOR * painted.height)
    drawn = min(size, max(shrunk, least, key=max), key=max)
    drawing = is_drawing(painted)
    flow = _Flow(painted, size, drawn, amount, drawing)

    def prepared(plane: Image.Image) -> list[Image.Image]:
        levels = flow.smoothed(plane)
        sharp = _sharpened(levels, amount * (_DRAWING_GAIN if drawing else _GAIN))
        halved = sharp * 0.5 + 64.5  # half contrast leaves room for the overshoot
        return [Image.fromarray(each) for each in (halved.clip(0, 255).astype(np.uint8), *neighbourhood_limits(levels))]

    planes = threads.parallel_map(prepared, painted.split())

    def band(box: Box) -> Image.Image:
        marks, channels = flow.marks(box), []
        for sharp, *limits in planes:
            levels = np.asarray(scaled_band(sharp, drawn, box, Image.Resampling.BICUBIC), np.int16) * 2 - 128
            low, high = (np.asarray(scaled_band(limit, drawn, box, Image.Resampling.BILINEAR)) for limit in limits)
            levels = np.minimum(np.maximum(levels + marks, low), high) + marks  # the first marks fray the edges
            channels.append(Image.fromarray(levels.clip(0, 255).astype(np.uint8)))
        return Image.merge("RGB", channels)

    result = in_bands(Image.new("RGB", drawn), band)
    return result if drawn == shrunk else resized(result, shrunk)


def is_drawing(painted: Image.Image) -> bool:
    """Whether RGB is in a single tint, as pencil or ink on paper is: its colour follows from its light."""
    sample = painted.resize((64, 64), Image.Resampling.NEAREST).convert("YCbCr")
    spread = np.cov(np.asarray(sample).reshape(-1, 3).T)
    unexplained = spread[1, 1] + spread[2, 2] - (spread[0, 1] ** 2 + spread[0, 2] ** 2) / (spread[0, 0] + 1)
    return bool(unexplained < _DRAWING_COLOUR**2)


def _sharpened(levels: np.ndarray, gain: float) -> np.ndarray:
    values = levels.astype(np.float32)
    return values + gain * (values - _blurred(values, 1))


def _blurred(values: np.ndarray, times: int) -> np.ndarray:
    """The filter [1, 2, 1] / 4 both ways, `times` times."""
    values = np.pad(values, times, "edge")
    for _ in range(2 * times):
        values = values[1:] + values[:-1]
        values = values[:, 1:] + values[:, :-1]
    return values * 16.0**-times


class _Flow:
    """The direction and contrast of the strokes at each pixel, from the structure tensor."""

    def __init__(
        self, painted: Image.Image, size: tuple[int, int], drawn: tuple[int, int], amount: float, drawing: bool
    ) -> None:
        light = np.pad(_blurred(np.asarray(painted.convert("L"), np.float32), 1), 1, "edge")
        dx, dy = light[1:-1, 2:] - light[1:-1, :-2], light[2:, 1:-1] - light[:-2, 1:-1]
        # The cosine and sine of twice the gradient's angle, so that the two sides of a stroke agree.
        cos, sin, energy = threads.parallel_map(
            lambda product: _blurred(product, 3), [dx * dx - dy * dy, 2 * dx * dy, dx * dx + dy * dy]
        )
        length = np.sqrt(cos * cos + sin * sin) + 1e-3
        self._cos, self._sin, self._step = cos / length, sin / length, 0.18 * amount
        turn = np.rint(np.arctan2(sin, cos) * (_DIRECTIONS / 2 / np.pi)).astype(np.int32) % _DIRECTIONS
        self._start = turn * _PERIOD**2
        if drawing:  # grain shows in half-tones, where only the paper's peaks take the pencil
            tone, paper = light[1:-1, 1:-1], np.percentile(light[::8, ::8], 95)
            depth = 1.2 + np.clip(np.minimum(0.22 * (paper - tone), 0.1 * tone), 0, 11)
        else:  # flat washes have no contrast, and stay nearly clean
            depth = np.minimum(1.2 + 0.3 * np.sqrt(energy), 5.5)
        self._depth = (8 * amount * depth).astype(np.int16)  # in eighths of a level
        self._columns, self._rows = map(_nearest, painted.size, drawn)
        # A small copy takes its marks from where the print has them.
        self._across, self._down = (each % _PERIOD for each in map(_nearest, size, drawn))
        self._streaks = _streaks(length=1.3 if drawing else 5, reduction=round(max(size) / max(drawn), 1))

    def smoothed(self, plane: Image.Image) -> np.ndarray:
        """One channel diffused along the strokes and not across them, as uint8."""
        values = np.asarray(plane, np.float32)
        padded = np.pad(values, 1, "edge")
        xx = padded[1:-1, 2:] + padded[1:-1, :-2] - 2 * values
        yy = padded[2:, 1:-1] + padded[:-2, 1:-1] - 2 * values
        xy = (padded[2:, 2:] + padded[:-2, :-2] - padded[2:, :-2] - padded[:-2, 2:]) / 2
        values += self._step * (xx + yy - self._cos * (xx - yy) - self._sin * xy)
        return (values.clip(0, 255) + 0.5).astype(np.uint8)

    def marks(self, box: Box) -> np.ndarray:
        """The marks of these rows of the enlarged picture, in levels, as int16."""
        _, top, _, bottom = box
        start, depth = (each[self._rows[top:bottom]].take(self._columns, 1) for each in (self._start, self._depth))
        start += self._down[top:bottom, None] * _PERIOD
        start += self._across
        return (self._streaks.take(start) * depth + 128) >> 8


def _nearest(length: int, scaled: int) -> np.ndarray:
    """For each pixel of a side scaled to `scaled`, the pixel of `length` that it lies on."""
    return ((np.arange(scaled) + 0.5) * length / scaled).astype(np.int32)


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
