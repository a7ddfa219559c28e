"""Paints what the page shows. The network's pictures are cached, so that only a new style or stroke runs it."""

import functools
import io
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageOps

import style
from style import Painter
from style.errors import StyleError
from style.images.decode import read_any
from style.model import file as modelfile
from style.options import CPU, ModelOptions, StyleOptions
from style.options.device import UNCALIBRATED_ENGINE
from style.options.model import DEFAULT_STYLE
from style.options.picture import AFTER_NETWORK
from style.options.strokes import Size, working_size
from style.progress import Progress
from style.web.settings import Settings, uses_gpu
from style.web.sources import Frame
from style.web.worker import Worker
from style.weights import catalog

THUMBNAIL_WIDTH = 320


class _Style(NamedTuple):
    """A style as the key of a cache."""

    options: ModelOptions  # with a model's whole path
    modified: int  # so that a file that was replaced is read again

    @classmethod
    def of(cls, options: ModelOptions) -> "_Style":
        path = options.style_image or catalog.find(options.model or DEFAULT_STYLE)
        return cls(options if options.style_image else replace(options, model=str(path)), path.stat().st_mtime_ns)

    def load(self, **reporting: Any) -> Painter:
        options = self.options.changed()
        if painting := options.pop("style_image", None):
            return style.from_painting(painting, **reporting, **options)
        return style.load(**options)


_Blend = tuple[tuple[_Style, float], ...]
_recent_painter = functools.lru_cache(2)(_Style.load)  # few, as each holds memory, perhaps on a GPU


def _paint_on_gpu(chosen: _Style, photo: Image.Image, **options: Any) -> Image.Image:
    return _recent_painter(chosen)(photo, **options)


class Previews:
    """Every cache has a fixed length, so memory stays level. Callers must not change the images that they get."""

    def __init__(self) -> None:
        self._full = functools.lru_cache(1)(self._read)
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

    def painter(self, options: ModelOptions) -> Painter:
        """A painter on the CPU, whatever the options' device. No graphics driver is loaded in the studio's process."""
        chosen = _Style.of(replace(options, device=(CPU,), engine=None))
        return self._predicted(chosen) if options.style_image else _recent_painter(chosen)

    def warm_up(self) -> None:
        """Loads the default style, which the first preview is likely to want."""
        self.painter(ModelOptions())(Image.new("RGB", (64, 64)))

    def size(self, frame: Frame) -> Size:
        return self._reduced(frame)[1]

    def photo(self, frame: Frame) -> Image.Image:
        """The photo, reduced to about a megapixel."""
        return self._reduced(frame)[0]

    def thumbnail(self, frame: Frame, options: ModelOptions, width: int) -> Image.Image:
        """Shows the style alone, with strokes that are large enough to see."""
        if options.style_image:
            painter = self.painter(options)
        else:
            model = modelfile.read(catalog.find(options.model or DEFAULT_STYLE), options.arch)
            painter = Painter(model, StyleOptions(), CPU, UNCALIBRATED_ENGINE)
        return painter(self._small(frame, width), stroke=1)

    def preview(self, frame: Frame, settings: Settings, masks: dict[str, Path]) -> Image.Image:
        """The saved picture, but smaller: the network sees the photo at the same size for both.

        The options `size` and `fit` are not applied. Each style of a blend is cached by itself.
        """
        photo, given = self._reduced(frame)
        own, blend, network, mixed = _keys(settings, masks)
        if network.faces or network.detail is not None:  # their finer strokes are painted from the full photo
            network = replace(network, fit=photo.size)
        elif photo.size != given:
            working = working_size(given, network.stroke)
            given = min(working, given) if working[0] > photo.width else photo.size
            network = replace(network, stroke=min(64.0, max(0.25, given[0] / working[0])))
            photo = self._sized(frame, given)
        result, total = photo, 0.0
        for chosen, weight in ((own, round(1 - sum(weight for _, weight in blend), 6)), *blend):
            if weight > 0:
                painted, total = self._painted(frame, given, chosen, (), network), total + weight
                result = Image.blend(result, painted, weight / total) if total > weight else painted
        return _mix(photo, result, mixed)

    def detail(self, frame: Frame, settings: Settings, masks: dict[str, Path], box: tuple[int, ...]) -> Image.Image:
        """A part of the picture at full size. `box` is left, top, right and bottom."""
        width, height = self.size(frame)
        box = min(box[0], width), min(box[1], height), min(box[2], width), min(box[3], height)
        if box[0] >= box[2] or box[1] >= box[3]:
            fix = f"Give left, top, right and bottom within {width}x{height}."
            raise StyleError("the box is empty.", "box", fix=fix)
        whole = self._finished(frame, *_keys(settings, masks)) if settings.picture.strength else self._full(frame)
        return whole.crop(box)

    def _predict(self, chosen: _Style) -> Painter:
        def report(event: Progress) -> None:
            if event.unit == "MB":
                self.download = {"done": event.done, "total": event.total, "unit": event.unit}

        try:
            return chosen.load(progress=report, cancel=self._closing)
        finally:
            self.download = None

    def _read(self, frame: Frame) -> Image.Image:
        return read_any(frame.path) if frame.seconds is None else style.read_frame(frame.path, frame.seconds)

    def _read_reduced(self, frame: Frame) -> tuple[Image.Image, Size]:
        photo = self._full(frame)
        return _resized(photo, min(photo.size, working_size(photo.size, "auto"))), photo.size

    def _sized(self, frame: Frame, size: Size) -> Image.Image:
        return self.photo(frame) if size == self.photo(frame).size else self._larger(frame, size)

    def _paint(self, frame: Frame, size: Size, chosen: _Style, blend: _Blend, network: StyleOptions) -> Image.Image:
        options = network.changed() | {"blend": [(other.options.model, weight) for other, weight in blend]}
        if uses_gpu(chosen.options):
            return self.gpu.call(_paint_on_gpu, chosen, self._sized(frame, size), **options)
        return self.painter(chosen.options)(self._sized(frame, size), **options)

    def _finish(
        self, frame: Frame, own: _Style, blend: _Blend, network: StyleOptions, mixed: StyleOptions
    ) -> Image.Image:
        photo = self._full(frame)
        return _mix(photo, self._painted_in_full(frame, photo.size, own, blend, network), mixed)


def _keys(settings: Settings, masks: dict[str, Path]) -> tuple[_Style, _Blend, StyleOptions, StyleOptions]:
    """The style, those that are blended in, the options of the network, and those of `mix`."""
    device: dict[str, Any] = {"device": settings.model.device, "engine": settings.model.engine}
    blend = tuple((_Style.of(ModelOptions(name, **device)), weight) for name, weight in settings.picture.blend)
    options = settings.picture.changed() | {name: path.read_bytes() for name, path in masks.items()}
    mixed = {name: options.pop(name, None) for name in AFTER_NETWORK}
    mixed["faces"] = settings.picture.faces and settings.picture.keep_skin  # it then also says whose skin
    network = options | {"stroke": settings.stroke, "blend": None, "size": None, "fit": None}
    return _Style.of(settings.model), blend, StyleOptions(**network), StyleOptions(**mixed)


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
