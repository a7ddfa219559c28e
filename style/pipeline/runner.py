"""One model on one engine."""

import math

from PIL import Image

from style import engines
from style.errors import StyleError, named
from style.model.file import Model
from style.model.statistics import Statistics
from style.options import Device, StyleOptions
from style.pipeline import own_statistics, postprocess, tiling
from style.pipeline.canvas import Canvas
from style.pipeline.light import Light, apply_curve
from style.pipeline.palette import Palette

_SMALLEST_PASS = 100_000
_CAREFUL_PICTURES = 8  # how many keep to a smaller pass after memory ran out, before the full one is tried again


class ModelRunner:
    """Pads a photo, runs the network within the memory there is, and filters the result. Threads may share one."""

    def __init__(self, model: Model, device: Device, engine: str | None) -> None:
        self.model, self.engine = model, engines.create(model, engine, device)
        self._palette = None if model.palette is None else Palette(model.palette)
        self._smaller_pass, self._careful_for = tiling.MAX_PASS_PIXELS, 0

    def __call__(
        self,
        photo: Image.Image,
        alpha: Image.Image | None,
        options: StyleOptions,
        light: Light,
        origin: tuple[int, int],
        statistics: Statistics | None,
    ) -> tuple[Image.Image, Statistics]:
        """See `Stylizer.stylize`."""
        architecture = self.model.architecture
        padding = architecture.padding if options.padding is None else options.padding
        median = architecture.median_filter if options.median_filter is None else options.median_filter
        if self.model.statistics:
            photo, statistics = apply_curve(photo, light, options.photo_light), self.model.statistics
        canvas = Canvas(photo, alpha, padding, self.model, origin)
        if box := canvas.visible_box():
            part, measured = self._within_memory(canvas.cropped(box), statistics)
            painted = photo.copy()
            painted.paste(part, box)
        else:
            painted, measured = self._within_memory(canvas, statistics)
        painted = postprocess.median(painted, median)
        return self._palette(painted) if self._palette else painted, measured

    def _within_memory(self, canvas: Canvas, statistics: Statistics | None) -> tuple[Image.Image, Statistics]:
        limit = self._smaller_pass if self._careful_for > 0 else tiling.MAX_PASS_PIXELS
        self._careful_for -= 1
        while True:
            try:
                if statistics:
                    return tiling.paint(self.engine, canvas, statistics, limit), {}
                return own_statistics.paint(self.engine, canvas, limit)
            except MemoryError:
                limit = min(limit, math.prod(canvas.shape)) // 2
                if limit < _SMALLEST_PASS:
                    raise StyleError(
                        f"out of memory on {self.engine.description}, even in small tiles.",
                        fix=f"Close other programs or lower {named('size')}.",
                    ) from None
                self._smaller_pass, self._careful_for = limit, _CAREFUL_PICTURES
