"""Runs an engine over a padded photo, in one pass or in tiles. With fixed statistics, both give the same picture."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from PIL import Image

from style.engines import Engine
from style.engines.window import Window
from style.model.architecture import Architecture
from style.model.statistics import Statistics
from style.pipeline.canvas import Canvas
from style.system.threads import parts

MAX_PASS_PIXELS = 2_500_000


class Tile(NamedTuple):
    rows: slice  # of the canvas, without the halo
    columns: slice
    window: Window  # with the halo
    corner: tuple[int, int]  # (left, top) in the photo


def paint(engine: Engine, canvas: Canvas, statistics: Statistics | None, limit: int = MAX_PASS_PIXELS) -> Image.Image:
    """The painted photo. No pass of the engine is above about `limit` pixels."""
    if math.prod(canvas.shape) <= limit:
        return Image.fromarray(engine(canvas.whole(), statistics)[0])
    result = Image.new("RGB", canvas.photo.size)
    for tile in tiles(canvas, limit):
        result.paste(Image.fromarray(engine(tile.window, statistics)[0]), tile.corner)
    return result


def tiles(canvas: Canvas, limit: int) -> Iterator[Tile]:
    """Cuts a canvas into near-square tiles of about `limit` pixels at most."""
    (height, width), architecture = canvas.shape, canvas.architecture
    down, across = _grid(height, width, limit)
    for (rows, seen_rows), (columns, seen_columns) in itertools.product(
        _spans(height, down, architecture), _spans(width, across, architecture)
    ):
        window = canvas.window(seen_rows, seen_columns, (_within(rows, seen_rows), _within(columns, seen_columns)))
        yield Tile(rows, columns, window, (columns.start - canvas.padding, rows.start - canvas.padding))


def _within(span: slice, outer: slice) -> slice:
    return slice(span.start - outer.start, span.stop - outer.start)


def _grid(height: int, width: int, limit: int) -> tuple[int, int]:
    """How many tiles down and across are near square and at most `limit` pixels each."""
    if height > width:
        return _grid(width, height, limit)[::-1]
    down = math.ceil(height / math.sqrt(limit))
    return down, math.ceil(width * math.ceil(height / down) / limit)


def _spans(length: int, count: int, architecture: Architecture) -> list[tuple[slice, slice]]:
    """Each tile's own span, and that span with its halo."""
    cell, halo = architecture.multiple, architecture.halo
    own = [slice(part.start * cell, part.stop * cell) for part in parts(length // cell, count)]
    return [(span, slice(max(0, span.start - halo), min(length, span.stop + halo))) for span in own]
