"""Runs an engine over a padded photo: in one pass, or in tiles that share statistics."""

import itertools
import math

import numpy as np
from PIL import Image

from style.engines import Engine
from style.model.architecture import Architecture
from style.model.statistics import FEWEST_CELLS, Region, Statistics, pooled, region_of
from style.pipeline.canvas import Canvas
from style.pipeline.mosaic import Mosaic
from style.system.threads import parts

MAX_PASS_PIXELS = 2_500_000
# The aim is 30 dB. The mosaic flatters a model that needs repainting, so that one must reach more.
_GOOD_DECIBELS, _SETTLED_DECIBELS = 31.5, 35
_MOST_REPAINTS = 4


def paint(
    engine: Engine, canvas: Canvas, given: Statistics | None = None, limit: int = MAX_PASS_PIXELS
) -> tuple[Image.Image, Statistics]:
    """The painted photo, and the statistics measured in it. No pass of the engine is above about `limit` pixels."""
    if box := canvas.visible_box():
        part, measured = paint(engine, canvas.cropped(box), given, limit)
        result = canvas.photo.copy()
        result.paste(part, box)
        return result, measured
    height, width = canvas.shape
    if height * width <= limit:
        whole = slice(0, height), slice(0, width)
        rows, columns = (slice(canvas.padding, canvas.padding + side) for side in canvas.photo.size[::-1])
        pixels, measured = engine(canvas.window(*whole, (rows, columns)), given, region_of(canvas.visible(*whole)))
        return Image.fromarray(pixels), measured
    result, mosaic = Image.new("RGB", canvas.photo.size), Mosaic(engine, canvas, given, limit)
    # Upstream's networks move their lines for an error of 1% in the statistics, and repainting does not settle them.
    most = _MOST_REPAINTS if not given and canvas.architecture.repaint_tiles else 0
    for repaints in range(most + 1):
        measured = _paint_tiles(engine, canvas, given or mosaic.statistics, limit, result, measure=repaints < most)
        if not measured or mosaic.correct(measured) >= (_SETTLED_DECIBELS if repaints else _GOOD_DECIBELS):
            break
    return result, mosaic.statistics


def _paint_tiles(
    engine: Engine, canvas: Canvas, statistics: Statistics, limit: int, result: Image.Image, measure: bool
) -> Statistics:
    """Paints into `result`. With `measure`, returns the statistics of all that shows; otherwise they are empty."""
    (height, width), architecture = canvas.shape, canvas.architecture
    down, across = _grid(height, width, limit)
    cell, shares = architecture.multiple, []
    for (rows, seen_rows), (columns, seen_columns) in itertools.product(
        _spans(height, down, architecture), _spans(width, across, architecture)
    ):
        own = _within(rows, seen_rows), _within(columns, seen_columns)
        window, region = canvas.window(seen_rows, seen_columns, own), None
        if measure:
            visible = canvas.visible(rows, columns)
            counted = np.zeros((window.shape[0] // cell, window.shape[1] // cell), bool)
            own_cells = tuple(slice(span.start // cell, span.stop // cell) for span in own)
            counted[own_cells] = True if visible is None else visible
            region = Region(counted, floor=0) if counted.any() else None
        pixels, measured = engine(window, statistics, region)
        result.paste(Image.fromarray(pixels), (columns.start - canvas.padding, rows.start - canvas.padding))
        if region:
            shares.append((int(region.cells.sum()), measured))
    return pooled(shares) if sum(cells for cells, _ in shares) >= FEWEST_CELLS else {}


def _within(span: slice, outer: slice) -> slice:
    return slice(span.start - outer.start, span.stop - outer.start)


def _grid(height: int, width: int, limit: int) -> tuple[int, int]:
    """How many tiles, or patches, down and across are near square and at most `limit` pixels each."""
    if height > width:
        return _grid(width, height, limit)[::-1]
    down = math.ceil(height / math.sqrt(limit))
    return down, math.ceil(width * math.ceil(height / down) / limit)


def _spans(length: int, count: int, architecture: Architecture) -> list[tuple[slice, slice]]:
    """Each tile's own span, and that span with its halo."""
    cell, halo = architecture.multiple, architecture.halo
    own = [slice(part.start * cell, part.stop * cell) for part in parts(length // cell, count)]
    return [(span, slice(max(0, span.start - halo), min(length, span.stop + halo))) for span in own]
