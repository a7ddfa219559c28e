"""Estimates a large photo's statistics from a mosaic of full-size patches, evenly spread.

A scaled-down photo would not do: it has more detail in each pixel.
"""

import math

import numpy as np

from style.architecture import EPSILON
from style.canvas import Canvas, enough
from style.engines import Engine, Statistics
from style.similarity import decibels

_PATCH, _MARGIN = 160, 24  # the margin holds the seams, and is not counted


class Mosaic:
    statistics: Statistics

    def __init__(self, engine: Engine, canvas: Canvas, given: Statistics | None, limit: int) -> None:
        cell, places = canvas.architecture.multiple, _places(canvas, limit)
        inner = np.pad(np.ones(((_PATCH - 2 * _MARGIN) // cell,) * 2, bool), _MARGIN // cell)
        self._engine, self._counted = engine, np.tile(inner, (len(places), len(places[0])))
        if canvas.alpha is not None:
            shown = enough(self._counted & np.block([[canvas.visible(*place) for place in row] for row in places]))
            self._counted = self._counted if shown is None else shown
        self._pixels = np.vstack([np.hstack([canvas.pixels(*place) for place in row]) for row in places])
        self._painted, self.statistics = engine(self._pixels, given, self._counted)
        self._bias: Statistics = {}

    def correct(self, measured: Statistics) -> float:
        """Improves `statistics`, given what the whole photo `measured` when painted with them.

        Returns how near the mosaic stays to its last picture, in dB. `measured` itself would be a worse estimate:
        each layer's figures hold only while the layers before it keep theirs. The mosaic's error lasts, though.
        """
        for name, (mean, variance) in self.statistics.items():
            shift, ratio = self._bias.get(name, (0, 1))
            true_mean, true_variance = measured[name]
            self._bias[name] = np.array(
                [shift + true_mean - mean, ratio * (true_variance + EPSILON) / (variance + EPSILON)], np.float32
            )
        before = self._painted
        self._painted, self.statistics = self._engine(self._pixels, None, self._counted, self._bias)
        cell = len(before) // len(self._counted)  # one pixel from each counted cell is plenty
        return decibels(*(picture[::cell, ::cell][self._counted] for picture in (before, self._painted)))


def _places(canvas: Canvas, limit: int) -> list[list[tuple[slice, slice]]]:
    """Rows of patches, with about `limit` pixels in all."""
    (height, width), cell = canvas.shape, canvas.architecture.multiple
    count = max(1, limit // _PATCH**2)
    down = min(count, max(1, round(math.sqrt(count * height / width))))
    across = count // down

    def span(index: float, total: int, length: int) -> slice:
        start = round((index * length / total - _PATCH / 2) / cell) * cell
        return slice(start, start + _PATCH)

    # Each row and column is offset by the golden ratio, so that a horizon or a wall is sampled at many phases.
    return [
        [
            (span(i + (0.5 + j * 0.618) % 1, down, height), span(j + (0.5 + i * 0.618) % 1, across, width))
            for j in range(across)
        ]
        for i in range(down)
    ]
