"""One picture, from decoded to painted."""

import math
from dataclasses import dataclass
from typing import Literal

from PIL import Image

from style.engines import Engine
from style.errors import StyleError
from style.images.decode import check_size
from style.model.file import Model
from style.model.statistics import Statistics
from style.pipeline import postprocess, tiling
from style.pipeline.canvas import Canvas

GALLERY_PIXELS = 1_000_000  # --stroke auto paints every photo at about this size
_SMALLEST_PASS = 100_000


@dataclass(frozen=True)
class StyleOptions:
    """Settings that change the picture. None stands for the architecture's default."""

    padding: int | None = None
    median_filter: int | None = None
    keep_colors: bool = False
    strength: float = 1.0
    stroke: float | Literal["auto"] = 1.0


class Stylizer:
    """Threads may share one."""

    def __init__(self, model: Model, engine: Engine, look: StyleOptions) -> None:
        self.model, self.engine, self.look = model, engine, look
        self._limit = tiling.MAX_PASS_PIXELS

    def __call__(self, image: Image.Image) -> Image.Image:
        return self.paint(image)[0]

    def paint(self, image: Image.Image, statistics: Statistics | None = None) -> tuple[Image.Image, Statistics]:
        """Takes and returns RGB or RGBA of one size, with the statistics measured on the way."""
        look, architecture = self.look, self.model.architecture
        if look.strength == 0:
            return image.copy(), {}
        alpha = image.getchannel("A") if image.mode == "RGBA" else None
        photo = image if alpha is None else postprocess.fill_hidden(image)
        stroke = math.sqrt(image.width * image.height / GALLERY_PIXELS) if look.stroke == "auto" else look.stroke
        size = max(1, round(image.width / stroke)), max(1, round(image.height / stroke))
        check_size(size, "with this --stroke, the picture")
        canvas = Canvas(
            photo if size == image.size else photo.resize(size, Image.Resampling.LANCZOS),
            alpha and alpha.resize(size, Image.Resampling.BOX),
            architecture.padding if look.padding is None else look.padding,
            architecture,
        )
        painted, measured = self._within_memory(canvas, statistics)
        painted = postprocess.median(
            painted, architecture.median_filter if look.median_filter is None else look.median_filter
        )
        if size != image.size:
            painted = postprocess.enlarge(painted, image.size)
        painted = postprocess.recolour(painted, photo, look.keep_colors, look.strength)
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
                        "Close other programs or lower --size."
                    ) from None
                self._limit = smaller
