"""Paints with a model that stores no statistics, as upstream's and our earlier ones do not.

Its norms use those of all that shows of the photo. Tiles must share them, so they are estimated first, and corrected.
"""

import math

import numpy as np
from PIL import Image

from style.engines import Engine
from style.images.metrics import psnr
from style.model.statistics import FEWEST_CELLS, Region, Statistics, pooled, region_of
from style.pipeline import tiling
from style.pipeline.canvas import Canvas

# The aim is 30 dB. The mosaic flatters a model that needs repainting, so that one must reach more.
_GOOD_DECIBELS, _SETTLED_DECIBELS = 31.5, 35
_MOST_REPAINTS = 4
_PATCH, _MARGIN = 160, 24  # of the mosaic. The margin holds the seams, and is not counted
_GOLDEN = 0.618  # offsets each patch from the last, so that a horizon or a wall is sampled at many phases


def paint(engine: Engine, canvas: Canvas, limit: int = tiling.MAX_PASS_PIXELS) -> tuple[Image.Image, Statistics]:
    """The painted photo, and its statistics. No pass of the engine is above about `limit` pixels."""
    if math.prod(canvas.shape) <= limit:
        visible = _visible_cells(canvas, *(slice(0, side) for side in canvas.shape))
        pixels, measured = engine(canvas.whole(), None, region_of(visible))
        return Image.fromarray(pixels), measured
    mosaic = Mosaic(engine, canvas, limit)
    # Upstream's networks move their lines for an error of 1% in the statistics, and repainting does not settle them.
    for repaints in range(_MOST_REPAINTS if canvas.architecture.repaint_tiles else 0):
        result, measured = _paint_and_measure(engine, canvas, mosaic.statistics, limit)
        if not measured or mosaic.correct(measured) >= (_SETTLED_DECIBELS if repaints else _GOOD_DECIBELS):
            return result, mosaic.statistics
    return tiling.paint(engine, canvas, mosaic.statistics, limit), mosaic.statistics


def _paint_and_measure(
    engine: Engine, canvas: Canvas, statistics: Statistics, limit: int
) -> tuple[Image.Image, Statistics]:
    """Paints in tiles, and measures all that shows. If that is too little, the statistics are empty."""
    result, cell, shares = Image.new("RGB", canvas.photo.size), canvas.architecture.multiple, []
    for tile in tiling.tiles(canvas, limit):
        visible = _visible_cells(canvas, tile.rows, tile.columns)
        counted = np.zeros([side // cell for side in tile.window.shape], bool)
        own_cells = tuple(slice(span.start // cell, span.stop // cell) for span in tile.window.keep)
        counted[own_cells] = True if visible is None else visible
        region = Region(counted, floor=0) if counted.any() else None
        pixels, measured = engine(tile.window, statistics, region)
        result.paste(Image.fromarray(pixels), tile.corner)
        if region:
            shares.append((int(counted.sum()), measured))
    return result, pooled(shares) if sum(cells for cells, _ in shares) >= FEWEST_CELLS else {}


class Mosaic:
    """Full-size patches of one canvas, evenly spread and painted together, and the `statistics` that they give.

    A scaled-down photo would not do: it has more detail in each pixel.
    """

    statistics: Statistics

    def __init__(self, engine: Engine, canvas: Canvas, limit: int) -> None:
        cell, places = canvas.architecture.multiple, _visible_places(canvas, limit) or _places(canvas, limit)
        inner = np.pad(np.ones(((_PATCH - 2 * _MARGIN) // cell,) * 2, bool), _MARGIN // cell)
        self._engine, self._region = engine, Region(np.tile(inner, (len(places), len(places[0]))))
        if canvas.alpha is not None:
            visible = np.block([[_visible_cells(canvas, *place) for place in row] for row in places])
            self._region = region_of(self._region.cells & visible) or self._region
        patches = [[canvas.window(*place).pixels(canvas.model.pattern) for place in row] for row in places]
        self._pixels = np.vstack([np.hstack(row) for row in patches])
        self._painted, self.statistics = engine(self._pixels, None, self._region)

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


def _visible_cells(canvas: Canvas, rows: slice, columns: slice) -> np.ndarray | None:
    """Which cells of these rows and columns show, as in a `Region`. None if the photo is opaque."""
    if canvas.alpha is None:
        return None
    cell = canvas.architecture.multiple
    block, ys, xs = canvas.source(canvas.alpha, rows, columns)
    alpha = block.take(ys, 0).take(xs, 1)
    return alpha.reshape(len(alpha) // cell, cell, -1, cell).max((1, 3)) > 0


def _visible_places(canvas: Canvas, limit: int) -> list[list[tuple[slice, slice]]]:
    """Like `_places`, but only where something shows, since even patches could miss small cut-outs."""
    if canvas.alpha is None:
        return []
    step = _PATCH - 2 * _MARGIN
    tops, lefts = (range(0, length, step) for length in canvas.shape)
    corners = [
        (top - _MARGIN, left - _MARGIN)
        for top in tops
        for left in lefts
        if np.any(_visible_cells(canvas, slice(top, top + step), slice(left, left + step)))
    ]
    count = min(len(corners), max(1, limit // _PATCH**2))
    if not count:
        return []
    down = math.isqrt(count)
    across = math.ceil(count / down) if count == len(corners) else count // down  # all of them may need repeats
    chosen = [corners[int((i + i * _GOLDEN % 1) * len(corners) / count) % len(corners)] for i in range(down * across)]
    places = [(slice(top, top + _PATCH), slice(left, left + _PATCH)) for top, left in chosen]
    return [places[row * across : (row + 1) * across] for row in range(down)]


def _places(canvas: Canvas, limit: int) -> list[list[tuple[slice, slice]]]:
    """Rows of patches, with about `limit` pixels in all."""
    (height, width), cell = canvas.shape, canvas.architecture.multiple
    count = max(1, limit // _PATCH**2)
    down = min(count, max(1, round(math.sqrt(count * height / width))))
    across = count // down

    def span(index: float, total: int, length: int) -> slice:
        start = round((index * length / total - _PATCH / 2) / cell) * cell
        return slice(start, start + _PATCH)

    return [
        [
            (span(i + (0.5 + j * _GOLDEN) % 1, down, height), span(j + (0.5 + i * _GOLDEN) % 1, across, width))
            for j in range(across)
        ]
        for i in range(down)
    ]
