"""Paints with a model that stores no statistics, as upstream's and our earlier ones do not.

Its norms use those of all that shows of the photo. Tiles must share them, so they are estimated first, and corrected.
"""

import math

import numpy as np
from PIL import Image

from style.engines import Engine
from style.model.statistics import FEWEST_CELLS, Region, Statistics, pooled, region_of
from style.pipeline import tiling
from style.pipeline.canvas import Canvas
from style.pipeline.mosaic import Mosaic, visible_cells

# The aim is 30 dB. The mosaic flatters a model that needs repainting, so that one must reach more.
_GOOD_DECIBELS, _SETTLED_DECIBELS = 31.5, 35
_MOST_REPAINTS = 4


def paint(engine: Engine, canvas: Canvas, limit: int = tiling.MAX_PASS_PIXELS) -> tuple[Image.Image, Statistics]:
    """The painted photo, and its statistics. No pass of the engine is above about `limit` pixels."""
    if math.prod(canvas.shape) <= limit:
        visible = visible_cells(canvas, *(slice(0, side) for side in canvas.shape))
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
        visible = visible_cells(canvas, tile.rows, tile.columns)
        counted = np.zeros([side // cell for side in tile.window.shape], bool)
        own_cells = tuple(slice(span.start // cell, span.stop // cell) for span in tile.window.keep)
        counted[own_cells] = True if visible is None else visible
        region = Region(counted, floor=0) if counted.any() else None
        pixels, measured = engine(tile.window, statistics, region)
        result.paste(Image.fromarray(pixels), tile.corner)
        if region:
            shares.append((int(counted.sum()), measured))
    return result, pooled(shares) if sum(cells for cells, _ in shares) >= FEWEST_CELLS else {}
