"""Runs an engine over a padded photo: in one pass, or in tiles that share statistics."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from style.architecture import Architecture
from style.engines import Engine, Statistics
from style.grain import with_grain
from style.threads import parts

MAX_PASS_PIXELS = 2_500_000
_PATCH, _PATCH_MARGIN = 160, 24


@dataclass(frozen=True)
class Canvas:
    """A photo mirrored outwards by `padding`, and further at the bottom and right to suit the network."""

    photo: Image.Image  # RGB
    alpha: Image.Image | None
    padding: int
    architecture: Architecture

    @property
    def shape(self) -> tuple[int, int]:
        height, width = (side + 2 * self.padding for side in self.photo.size[::-1])
        return height + -height % self.architecture.multiple, width + -width % self.architecture.multiple

    def pixels(self, rows: slice, columns: slice) -> np.ndarray:
        pixels = self._read(self.photo, rows, columns)
        if self.architecture.grain:
            return with_grain(pixels, rows.start - self.padding, columns.start - self.padding)
        return pixels

    def visible(self, rows: slice, columns: slice) -> np.ndarray | None:
        """Which cells show, as an engine's `counted`."""
        if self.alpha is None:
            return None
        cell = self.architecture.multiple
        alpha = self._read(self.alpha, rows, columns)
        return alpha.reshape(len(alpha) // cell, cell, -1, cell).max((1, 3)) > 0

    def _read(self, image: Image.Image, rows: slice, columns: slice) -> np.ndarray:
        ys, xs = self._mirrored(rows, image.height), self._mirrored(columns, image.width)
        top, left = int(ys.min()), int(xs.min())
        block = np.asarray(image.crop((left, top, int(xs.max()) + 1, int(ys.max()) + 1)))
        return block.take(ys - top, 0).take(xs - left, 1)

    def _mirrored(self, span: slice, length: int) -> np.ndarray:
        index = (np.arange(span.start, span.stop) - self.padding) % (2 * length)
        return np.minimum(index, 2 * length - 1 - index)


def paint(
    engine: Engine, canvas: Canvas, given: Statistics | None = None, limit: int = MAX_PASS_PIXELS
) -> tuple[Image.Image, Statistics]:
    """The painted photo, and the statistics measured in it. No pass of the engine is above about `limit` pixels."""
    height, width = canvas.shape
    whole = slice(0, height), slice(0, width)
    result = Image.new("RGB", canvas.photo.size)

    def paste(pixels: np.ndarray, top: int, left: int) -> None:
        result.paste(Image.fromarray(pixels), (left - canvas.padding, top - canvas.padding))

    if height * width <= limit:
        pixels, measured = engine(canvas.pixels(*whole), given, _enough(canvas.visible(*whole)))
        paste(pixels, 0, 0)
        return result, measured
    measured = _estimate(engine, canvas, given, limit)
    down, across = _grid(height, width, limit)
    for rows, seen_rows in _spans(height, down, canvas.architecture):
        for columns, seen_columns in _spans(width, across, canvas.architecture):
            pixels, _ = engine(canvas.pixels(seen_rows, seen_columns), given or measured)
            pixels = pixels[rows.start - seen_rows.start :, columns.start - seen_columns.start :]
            paste(pixels[: rows.stop - rows.start, : columns.stop - columns.start], rows.start, columns.start)
    return result, measured


def _enough(counted: np.ndarray | None) -> np.ndarray | None:
    """A few cells give no usable variance, so then everything counts."""
    return counted if counted is not None and counted.sum() >= 16 else None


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


def _estimate(engine: Engine, canvas: Canvas, given: Statistics | None, limit: int) -> Statistics:
    """Statistics from one pass over a mosaic of full-size patches, evenly spread. Their seams are not counted.

    A scaled-down photo would not do: it has more detail in each pixel.
    """
    height, width = canvas.shape
    cell = canvas.architecture.multiple
    count = max(1, limit // _PATCH**2)
    down = min(count, max(1, round(math.sqrt(count * height / width))))
    inner = np.zeros((_PATCH // cell, _PATCH // cell), bool)
    inner[_PATCH_MARGIN // cell : -_PATCH_MARGIN // cell, _PATCH_MARGIN // cell : -_PATCH_MARGIN // cell] = True

    def span(index: float, total: int, length: int) -> slice:
        start = round((index * length / total - _PATCH / 2) / cell) * cell
        return slice(start, start + _PATCH)

    across = count // down
    # Each row and column is offset by the golden ratio, so that a horizon or a wall is sampled at many phases.
    places = [
        [
            (span(i + (0.5 + j * 0.618) % 1, down, height), span(j + (0.5 + i * 0.618) % 1, across, width))
            for j in range(across)
        ]
        for i in range(down)
    ]
    mosaic = np.vstack([np.hstack([canvas.pixels(*place) for place in row]) for row in places])
    counted = np.tile(inner, (down, across))
    if canvas.alpha is not None:
        shown = _enough(counted & np.block([[canvas.visible(*place) for place in row] for row in places]))
        counted = counted if shown is None else shown
    return engine(mosaic, given, counted)[1]
