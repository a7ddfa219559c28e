"""One model on one engine."""

import math

from PIL import Image

from style import engines
from style.errors import StyleError, named
from style.model.file import Model
from style.model.statistics import Statistics
from style.options import Device, StyleOptions
from style.pipeline import postprocess, tiling
from style.pipeline.canvas import Canvas

_SMALLEST_PASS = 100_000


class ModelRunner:
    """Pads a photo, runs the network within the memory there is, and filters the result. Threads may share one."""

    def __init__(self, model: Model, device: Device, engine: str | None) -> None:
        self.model, self.engine = model, engines.create(model, engine, device)
        self._limit = tiling.MAX_PASS_PIXELS

    def __call__(
        self,
        photo: Image.Image,
        alpha: Image.Image | None,
        options: StyleOptions,
        statistics: Statistics | None,
        origin: tuple[int, int],
    ) -> tuple[Image.Image, Statistics]:
        architecture = self.model.architecture
        padding = architecture.padding if options.padding is None else options.padding
        median = architecture.median_filter if options.median_filter is None else options.median_filter
        painted, measured = self._within_memory(Canvas(photo, alpha, padding, self.model, origin), statistics)
        return postprocess.median(painted, median), measured

    def _within_memory(self, canvas: Canvas, statistics: Statistics | None) -> tuple[Image.Image, Statistics]:
        while True:
            limit = self._limit
            try:
                return tiling.paint(self.engine, canvas, statistics, limit)
            except MemoryError:
                smaller = min(limit, math.prod(canvas.shape)) // 2
                if smaller < _SMALLEST_PASS:
                    raise StyleError(
                        f"out of memory on {self.engine.description}, even in small tiles. "
                        f"Close other programs or lower {named('size')}."
                    ) from None
                self._limit = smaller
