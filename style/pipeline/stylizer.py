"""One picture, from decoded to painted."""

import copy
import math

from PIL import Image

from style import engines
from style.errors import StyleError, named
from style.images.decode import check_size
from style.model.file import Model
from style.model.statistics import Statistics
from style.options import CPU, Device, StyleOptions
from style.pipeline import postprocess, tiling
from style.pipeline.canvas import Canvas
from style.system.threads import all_cores

GALLERY_PIXELS = 1_000_000  # --stroke auto paints every photo at about this size
_SMALLEST_PASS = 100_000


class Stylizer:
    """Paints decoded pictures with one model, on one device. Threads may share one."""

    def __init__(
        self, model: Model, options: StyleOptions | None = None, device: Device = CPU, engine: str | None = None
    ) -> None:
        self.model, self.options, self.device = model, options or StyleOptions(), device
        self.engine = engines.create(model, engine, device)
        self._limit = tiling.MAX_PASS_PIXELS

    def with_options(self, options: StyleOptions) -> "Stylizer":
        """A stylizer with other options, on the same engine."""
        other = copy.copy(self)
        other.options = options
        return other

    def __call__(self, image: Image.Image) -> Image.Image:
        return self.paint(image)[0]

    def paint(
        self, image: Image.Image, statistics: Statistics | None = None, origin: tuple[int, int] = (0, 0)
    ) -> tuple[Image.Image, Statistics]:
        """Takes and returns RGB or RGBA of one size, with the statistics measured on the way.

        `origin` is (top, left) of the picture in the model's pattern, in pixels of the size that the network sees.
        """
        with all_cores():
            return self._paint(image, statistics, origin)

    def _paint(
        self, image: Image.Image, statistics: Statistics | None, origin: tuple[int, int]
    ) -> tuple[Image.Image, Statistics]:
        options, architecture = self.options, self.model.architecture
        if options.strength == 0:
            return image.copy(), {}
        alpha = image.getchannel("A") if image.mode == "RGBA" else None
        photo = image if alpha is None else postprocess.fill_hidden(image)
        stroke = (
            math.sqrt(image.width * image.height / GALLERY_PIXELS) if options.stroke == "auto" else options.stroke or 1
        )
        size = max(1, round(image.width / stroke)), max(1, round(image.height / stroke))
        check_size(size, f"with this {named('stroke')}, the picture")
        canvas = Canvas(
            photo if size == image.size else photo.resize(size, Image.Resampling.LANCZOS),
            alpha and alpha.resize(size, Image.Resampling.BOX),
            architecture.padding if options.padding is None else options.padding,
            self.model,
            origin,
        )
        painted, measured = self._within_memory(canvas, statistics)
        painted = postprocess.median(
            painted, architecture.median_filter if options.median_filter is None else options.median_filter
        )
        if size != image.size:
            painted = postprocess.enlarge(painted, image.size)
        painted = postprocess.recolour(painted, photo, options.keep_colors, options.strength)
        if alpha is not None:
            painted.putalpha(alpha)
        return painted, measured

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
