"""One picture, from decoded to painted: reduce, stylize, finish."""

import copy
import functools
import os
from dataclasses import replace
from pathlib import Path

from PIL import Image

from style.engines import Engine
from style.errors import StyleError, named
from style.images.decode import check_size
from style.model import file as modelfile
from style.model.file import Model
from style.model.statistics import Statistics
from style.options import CPU, Device, StyleOptions
from style.options.strokes import Size, stroke_scale, working_size
from style.pipeline import enlarging, masks, mixing, postprocess, strokes
from style.pipeline.runner import ModelRunner
from style.system.threads import all_cores
from style.weights import catalog

_CACHED_BLENDS = 4


class Stylizer:
    """Paints decoded pictures in one style or blend, on one device. Threads may share one.

    Pictures are RGB or RGBA. `paint` is the three steps `reduce`, `stylize` and `finish`.
    """

    def __init__(
        self, model: Model, options: StyleOptions | None = None, device: Device = CPU, engine: str | None = None
    ) -> None:
        @functools.lru_cache(_CACHED_BLENDS)
        def blended(path: Path, _modified: int) -> ModelRunner:
            return ModelRunner(modelfile.read(path), device, engine)

        self.model, self.device = model, device
        self._runner, self._blended = ModelRunner(model, device, engine), blended
        self.options = StyleOptions()
        self.mask: Image.Image | None = None  # mode L, at its own size
        self._blend: list[tuple[ModelRunner, float]] = []
        self._set_options(options or StyleOptions())

    @property
    def engine(self) -> Engine:
        return self._runner.engine

    @property
    def blend(self) -> list[tuple[Model, float]]:
        """The models of the `blend` option, with their weights."""
        return [(runner.model, weight) for runner, weight in self._blend]

    def with_options(self, options: StyleOptions) -> "Stylizer":
        """A stylizer with other options, on the same engines."""
        other = copy.copy(self)
        other._set_options(options)
        return other

    def for_photo(self, name: Path) -> "Stylizer":
        """With a folder of masks, a stylizer with this photo's mask, or with none if it has none. Otherwise itself."""
        if not masks.is_folder(self.options.mask):
            return self
        return self.with_options(replace(self.options, mask=masks.find(self.options.mask, name)))

    def _set_options(self, options: StyleOptions) -> None:
        if options.blend != self.options.blend:
            paths = [(catalog.find(name).resolve(), weight) for name, weight in options.blend]
            self._blend = [(self._blended(path, os.stat(path).st_mtime_ns), weight) for path, weight in paths]
        if options.mask is None or masks.is_folder(options.mask):
            self.mask = None
        elif not (isinstance(options.mask, Path | bytes) and _same(options.mask, self.options.mask)):
            self.mask = masks.read(options.mask)
        if options.seed and all(model.pattern is None for model, _ in [(self.model, 1), *self.blend]):
            raise StyleError(
                f"{named('seed')} cannot move the strokes of upstream's networks, which have no pattern. Leave it out.",
                "seed",
            )
        self.options = options

    def __call__(self, image: Image.Image) -> Image.Image:
        """Paints a still picture. The default stroke goes by what is visible, not by an empty canvas around it."""
        size = None
        if image.mode == "RGBA" and self.options.stroke is None:
            pixels = strokes.visible_pixels(image.getchannel("A"))
            size = self.working_size(
                image.size, stroke_scale(pixels, None, scaled=self.model.architecture.scale_strokes)
            )
        return self.paint(image, size=size, texture=True)[0]

    def paint(
        self,
        image: Image.Image,
        statistics: Statistics | None = None,
        origin: tuple[int, int] = (0, 0),
        size: Size | None = None,
        texture: bool = False,
    ) -> tuple[Image.Image, Statistics]:
        """The finished picture, and the statistics measured on the way. The other arguments are for the steps."""
        if self.options.strength == 0:
            return image.resize(self.output_size(image.size), Image.Resampling.LANCZOS), {}
        with all_cores():
            painted, measured = self.stylize(self.reduce(image, size), statistics, origin)
            return self.finish(painted, image, texture), measured

    def working_size(self, size: Size, stroke: float | None = None, is_clip: bool = False) -> Size:
        """The size at which the network sees a picture of this size. `stroke` stands in for the option."""
        scaled = self.model.architecture.scale_strokes
        working = working_size(size, stroke or self.options.stroke, scaled=scaled, is_clip=is_clip)
        check_size(working, f"with this {named('stroke')}, the picture")
        return working

    def output_size(self, size: Size) -> Size:
        """The size of the finished picture, which only `fit` changes."""
        box = self.options.fit or size
        scale = min(1, box[0] / size[0], box[1] / size[1])
        return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))

    def reduce(self, image: Image.Image, size: Size | None = None) -> Image.Image:
        """Scales a picture to `size`, by default its working size. May return `image` itself."""
        size = size or self.working_size(image.size)
        return image if size == image.size else postprocess.resized(image, size)

    def stylize(
        self, image: Image.Image, statistics: Statistics | None = None, origin: tuple[int, int] = (0, 0)
    ) -> tuple[Image.Image, Statistics]:
        """Runs the networks on a picture at the size that it has. Returns RGB, and the statistics measured.

        Given `statistics` normalise in place of the picture's own. `origin` is (top, left) of the picture in the
        pattern. Transparent areas are not measured.
        """
        alpha = image.getchannel("A") if image.mode == "RGBA" else None
        photo = image if alpha is None else postprocess.fill_hidden(image)
        down, right = strokes.seed_offset(self.options.seed)
        origin = origin[0] + down, origin[1] + right
        own_weight = round(1 - sum(weight for _, weight in self._blend), 6)
        result, total = photo, 0.0
        all_measured: Statistics = {}
        for index, (runner, weight) in enumerate([(self._runner, own_weight), *self._blend]):
            if weight <= 0:
                continue
            prefix = f"{index}:" if self._blend else ""  # the networks of a blend name their layers alike
            given = {
                key.removeprefix(prefix): value for key, value in (statistics or {}).items() if key.startswith(prefix)
            }
            with all_cores():
                painted, measured = runner(photo, alpha, self.options, given or None, origin)
            result = Image.blend(result, painted, weight / (total + weight)) if total else painted
            total += weight
            all_measured |= {prefix + key: value for key, value in measured.items()}
        return result, all_measured

    def finish(self, painted: Image.Image, photo: Image.Image, texture: bool = False) -> Image.Image:
        """Scales what `stylize` gave to the photo's output size, and applies colour, strength, mask and transparency.

        `texture` takes longer and makes it fit to print; in a clip, its marks would flicker. May change `painted` and
        return it.
        """
        if masks.is_folder(self.options.mask):
            raise StyleError(f"a folder of masks goes by the photos' names. Give {named('mask')} one picture.", "mask")
        size = self.output_size(photo.size)
        with all_cores():
            if texture and painted.size != photo.size:
                painted = enlarging.enlarge_for_print(painted, photo.size, size)
            elif painted.size != size:
                painted = enlarging.enlarge(painted, size)
            return mixing.mix(painted, photo, self.options, self.mask)


def _same(a: object, b: object) -> bool:
    return type(a) is type(b) and a == b
