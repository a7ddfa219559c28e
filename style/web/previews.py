"""Paints what the page shows. The network's pictures are cached, so that only a new style or stroke runs it."""

import functools
import io
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

import style
from style import Painter
from style.errors import StyleError
from style.model import file as modelfile
from style.options import CPU, ModelOptions, StyleOptions
from style.options.device import UNCALIBRATED_ENGINE
from style.options.model import DEFAULT_STYLE
from style.options.picture import AFTER_NETWORK, STROKE_RANGE
from style.options.strokes import Size, working_size
from style.progress import Progress
from style.web.settings import Settings, uses_gpu
from style.web.sources import Still
from style.web.worker import Worker
from style.weights import catalog

THUMBNAIL_WIDTH = 320
_Stamp = tuple[tuple[Path, int], ...]


def _stamp(model: ModelOptions, blend: tuple[tuple[str, float], ...] = ()) -> _Stamp:
    """A style's files and when they last changed. In the key of a cache, this has a replaced style read again."""
    paths = [model.style_image or catalog.find(model.model or DEFAULT_STYLE)]
    paths += [catalog.find(name) for name, _ in blend]
    return tuple((path, path.stat().st_mtime_ns) for path in paths)


def _load(model: ModelOptions, _: _Stamp, **reporting: Any) -> Painter:
    options = model.changed() | reporting
    return style.from_painting(options.pop("style_image"), **options) if model.style_image else style.load(**options)


_loaded = functools.lru_cache(2)(_load)  # few, as each holds memory, perhaps on a GPU


def _paint_on_gpu(model: ModelOptions, photo: Image.Image, **options: Any) -> Image.Image:
    return _loaded(model, _stamp(model))(photo, **options)


class Previews:
    """Every cache has a fixed length, so memory stays level. Callers must not change the images that they get."""

    def __init__(self) -> None:
        self._full = functools.lru_cache(1)(Still.read)
        self._reduced = functools.lru_cache(8)(self._read_reduced)
        self._larger = functools.lru_cache(1)(lambda frame, size: _resized(self._full(frame), size))
        self._small = functools.lru_cache(2)(lambda frame, width: cropped(self.photo(frame), width))
        self._predicted = functools.lru_cache(8)(self._predict)
        self._painted = functools.lru_cache(16)(self._paint)
        self._painted_in_full = functools.lru_cache(2)(self._paint)
        self._finished = functools.lru_cache(1)(self._finish)
        self._closing = threading.Event()
        self.download: dict[str, Any] | None = None  # how far that of the network that reads paintings is
        self.gpu = Worker()

    def close(self) -> None:
        self._closing.set()
        self.gpu.close()

    def painter(self, model: ModelOptions) -> Painter:
        """A painter on the CPU, whatever the options' device. No graphics driver is loaded in the studio's process."""
        on_cpu = replace(model, device=(CPU,), engine=None)
        return (self._predicted if model.style_image else _loaded)(on_cpu, _stamp(model))

    def warm_up(self) -> None:
        """Loads the default style, which the first preview is likely to want."""
        self.painter(ModelOptions(DEFAULT_STYLE))(Image.new("RGB", (64, 64)))

    def size(self, frame: Still) -> Size:
        return self._reduced(frame)[1]

    def photo(self, frame: Still) -> Image.Image:
        """The photo, reduced to about a megapixel."""
        return self._reduced(frame)[0]

    def thumbnail(self, frame: Still, model: ModelOptions, width: int) -> Image.Image:
        """Shows the style alone, with strokes that are large enough to see."""
        if model.style_image:
            painter = self.painter(model)
        else:
            stored = modelfile.read(catalog.find(model.model or DEFAULT_STYLE), model.arch)
            painter = Painter(stored, StyleOptions(), CPU, UNCALIBRATED_ENGINE)
        return painter(self._small(frame, width), stroke=1)

    def preview(self, frame: Still, settings: Settings, masks: dict[str, Path]) -> Image.Image:
        """The saved picture, but smaller: the network sees the photo at the same size for both.

        The options `size` and `fit` are not applied. Each style of a blend is cached by itself.
        """
        (photo, full), (network, mixed) = self._reduced(frame), _split(settings, masks)
        given = full  # the size of the photo that the painter gets
        if network.faces or network.detail is not None:  # their finer strokes are painted from the full photo
            network = replace(network, fit=photo.size)
        elif photo.size != full:
            working = working_size(full, network.stroke)
            given = min(working, full) if working[0] > photo.width else photo.size
            stroke = float(np.clip(given[0] / working[0], *STROKE_RANGE))  # rounding may take it out of that
            photo, network = self._sized(frame, given), replace(network, stroke=stroke)
        device: dict[str, Any] = {"device": settings.model.device, "engine": settings.model.engine}
        others = [(ModelOptions(name, **device), weight) for name, weight in network.blend]
        result, total = photo, 0.0
        for model, weight in ((settings.model, round(1 - sum(weight for _, weight in others), 6)), *others):
            if weight > 0:
                painted = self._painted(frame, given, model, replace(network, blend=()), _stamp(model))
                result = Image.blend(result, painted, weight / (total + weight)) if total else painted
                total += weight
        return _mix(photo, result, mixed)

    def detail(self, frame: Still, settings: Settings, masks: dict[str, Path], box: tuple[int, ...]) -> Image.Image:
        """A part of the picture at full size. `box` is left, top, right and bottom."""
        width, height = self.size(frame)
        box = min(box[0], width), min(box[1], height), min(box[2], width), min(box[3], height)
        if box[0] >= box[2] or box[1] >= box[3]:
            fix = f"Give left, top, right and bottom within {width}x{height}."
            raise StyleError("the box is empty.", "box", fix=fix)
        if not settings.picture.strength:
            return self._full(frame).crop(box)
        network, mixed = _split(settings, masks)
        return self._finished(frame, mixed, settings.model, network, _stamp(settings.model, network.blend)).crop(box)

    def _predict(self, model: ModelOptions, stamp: _Stamp) -> Painter:
        def report(event: Progress) -> None:
            if event.unit == "MB":
                self.download = {"done": event.done, "total": event.total, "unit": event.unit}

        try:
            return _load(model, stamp, progress=report, cancel=self._closing)
        finally:
            self.download = None

    def _read_reduced(self, frame: Still) -> tuple[Image.Image, Size]:
        photo = self._full(frame)
        return _resized(photo, min(photo.size, working_size(photo.size, "auto"))), photo.size

    def _sized(self, frame: Still, size: Size) -> Image.Image:
        return self.photo(frame) if size == self.photo(frame).size else self._larger(frame, size)

    def _paint(self, frame: Still, size: Size, model: ModelOptions, network: StyleOptions, _: _Stamp) -> Image.Image:
        if uses_gpu(model):
            return self.gpu.call(_paint_on_gpu, model, self._sized(frame, size), **network.changed())
        return self.painter(model)(self._sized(frame, size), **network.changed())

    def _finish(self, frame: Still, mixed: StyleOptions, *how: Any) -> Image.Image:
        """The saved picture. `how` are the last arguments of `_paint`."""
        photo = self._full(frame)
        return _mix(photo, self._painted_in_full(frame, photo.size, *how), mixed)


def _split(settings: Settings, masks: dict[str, Path]) -> tuple[StyleOptions, StyleOptions]:
    """The options that the network's picture depends on, and those of `mix`."""
    options: dict[str, Any] = settings.picture.changed() | {name: path.read_bytes() for name, path in masks.items()}
    options |= {"stroke": settings.stroke, "size": None, "fit": None}
    mixed = {name: options.pop(name, None) for name in AFTER_NETWORK}
    mixed["faces"] = settings.picture.faces and settings.picture.keep_skin  # it then also says whose skin
    return StyleOptions(**options), StyleOptions(**mixed)


def _mix(photo: Image.Image, painted: Image.Image, mixed: StyleOptions) -> Image.Image:
    return style.mix(photo, painted, **mixed.changed()) if mixed.changed() else painted


def cropped(image: Image.Image, width: int = THUMBNAIL_WIDTH) -> Image.Image:
    """A 4:3 part of the picture. Of an upright one it is the upper middle, where a face would be."""
    return ImageOps.fit(image, (width, width * 3 // 4), centering=(0.5, 0.3))


def _resized(image: Image.Image, size: Size) -> Image.Image:
    return image if size == image.size else image.resize(size, Image.Resampling.LANCZOS)


def encoded(image: Image.Image) -> tuple[bytes, str]:
    """A picture for the page, and its media type: JPEG, or PNG if it has transparency."""
    file = io.BytesIO()
    if image.mode == "RGBA":
        image.save(file, "PNG", compress_level=1)
        return file.getvalue(), "image/png"
    image.save(file, "JPEG", quality=92, subsampling=0)
    return file.getvalue(), "image/jpeg"
