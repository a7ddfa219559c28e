"""Estimates a large photo's statistics from a mosaic of full-size patches, evenly spread.

A scaled-down photo would not do: it has more detail in each pixel.
"""

import math

import numpy as np

from style.engines import Engine
from style.images.metrics import psnr
from style.model.statistics import Region, Statistics, region_of
from style.pipeline.canvas import Canvas

_PATCH, _MARGIN = 160, 24  # the margin holds the seams, and is not counted


class Mosaic:
    statistics: Statistics

    def __init__(self, engine: Engine, canvas: Canvas, given: Statistics | None, limit: int) -> None:
        cell, places = canvas.architecture.multiple, _places(canvas, limit)
        inner = np.pad(np.ones(((_PATCH - 2 * _MARGIN) // cell,) * 2, bool), _MARGIN // cell)
        self._engine, self._region = engine, Region(np.tile(inner, (len(places), len(places[0]))))
        if canvas.alpha is not None:
            visible = np.block([[canvas.visible(*place) for place in row] for row in places])
            self._region = region_of(self._region.cells & visible) or self._region
        self._pixels = np.vstack([np.hstack([canvas.pixels(*place) for place in row]) for row in places])
        self._painted, self.statistics = engine(self._pixels, given, self._region)

    def correct(self, measured: Statistics) -> float:
        """Improves `statistics`, given what the whole photo `measured` when painted with them.

        Returns how near the mosaic stays to its last picture, in dB. `measured` itself would be a worse estimate:
        each layer's figures hold only while the layers before it keep theirs. What carries over is the mosaic's error.
        """
        before, region = self._painted, self._region
        for name, estimate in self.statistics.items():
            region.bias[name] = region.bias.get(name, 0) + measured[name] - estimate
        self._painted, self.statistics = self._engine(self._pixels, None, region)
        cell = len(before) // len(region.cells)  # one pixel from each cell is plenty
        return psnr(*(picture[::cell, ::cell][region.cells] for picture in (before, self._painted)))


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
