"""Paints what the page shows. The network's pictures are cached, so that only a new style or stroke runs it."""

import functools
import io
import threading
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageOps

import style
from style.errors import StyleError, reason, shown
from style.images.decode import read_any
from style.model import file as modelfile
from style.options import CPU, StyleOptions
from style.options.device import UNCALIBRATED_ENGINE
from style.options.model import DEFAULT_STYLE
from style.options.strokes import working_size
from style.progress import Progress
from style.web.settings import Settings
from style.web.sources import Source, own_names
from style.web.worker import GpuProcess
from style.weights import catalog

Size = tuple[int, int]
Options = tuple[tuple[str, Any], ...]  # as the key of a cache
THUMBNAIL_WIDTH = 320


class Frame(NamedTuple):
    """A photo, or a moment of a clip."""

    path: Path
    seconds: float | None
    modified: int  # so that a file that was edited meanwhile is read again

    @classmethod
    def of(cls, source: Source, at: float = 0) -> "Frame":
        """The frame of a source at `at`, which counts a clip's seconds or a folder's photos."""
        path = source.file_at(at)
        try:
            modified = path.stat().st_mtime_ns
        except OSError as error:
            fix = "Put it back, or open it again."
            raise StyleError(f"cannot read {shown(path)}: {reason(error)}.", fix=fix) from None
        return cls(path, min(at, source.seconds) if source.is_moving else None, modified)


class Choice(NamedTuple):
    """What a painter is made from."""

    path: Path  # of a painting, or of a model
    modified: int | None  # None for a painting, and otherwise so that a style that was replaced is read again
    options: Options = ()
    device: Options = ()  # empty for the CPU

    @classmethod
    def of(cls, settings: Settings, model: str | None = None) -> "Choice":
        """The settings' own style, or else `model` on their device."""
        options = settings.model.changed()
        device = tuple((name, options.pop(name)) for name in ("device", "engine") if name in options)
        if not model and (painting := options.pop("style_image", None)):
            return cls(painting, None, tuple(options.items()), device)
        path = catalog.find(model or options.pop("model", DEFAULT_STYLE))
        return cls(path, path.stat().st_mtime_ns, () if model else tuple(options.items()), device)

    def load(self, **reporting: Any) -> "style.Painter":
        options = dict(self.options + self.device)
        if self.modified is None:
            return style.from_painting(self.path, **reporting, **options)
        return style.load(self.path, **options)


_gpu_painter = functools.lru_cache(2)(Choice.load)  # few, as each holds memory on its GPU


def _paint_on_gpu(choice: Choice, photo: Image.Image, options: Options) -> Image.Image:
    return _gpu_painter(choice)(photo, **dict(options))


class Previews:
    """Every cache has a fixed length, so memory stays level. Callers must not change the images that they get."""

    def __init__(self) -> None:
        self._full = functools.lru_cache(1)(self._read)
        self._reduced = functools.lru_cache(8)(self._read_reduced)
        self._larger = functools.lru_cache(1)(lambda frame, size: _resized(self._full(frame), size))
        self._small = functools.lru_cache(2)(lambda frame, width: cropped(self.photo(frame), width))
        self._predicted = functools.lru_cache(8)(self._predict)
        self._recent_painter = functools.lru_cache(2)(self.painter)
        self._painted = functools.lru_cache(16)(functools.partial(self._paint, self._recent_painter))
        self._painted_in_full = functools.lru_cache(2)(functools.partial(self._paint, self.painter))
        self._finished = functools.lru_cache(1)(self._finish)
        self._closing = threading.Event()
        self.download: Progress | None = None  # of the network that reads paintings
        self.gpu = GpuProcess()

    def close(self) -> None:
        self._closing.set()
        self.gpu.close()

    def painter(self, choice: Choice) -> "style.Painter":
        """A painter on the CPU, whatever the choice's device. No graphics driver is loaded in the studio's process."""
        choice = choice._replace(device=())
        return self._predicted(choice) if choice.modified is None else choice.load()

    def warm_up(self) -> None:
        style.load()(Image.new("RGB", (64, 64)))

    def size(self, frame: Frame) -> Size:
        return self._reduced(frame)[1]

    def photo(self, frame: Frame) -> Image.Image:
        """The photo, reduced to about a megapixel."""
        return self._reduced(frame)[0]

    def thumbnail(self, frame: Frame, settings: Settings, width: int) -> Image.Image:
        """Shows the style alone, with strokes that are large enough to see."""
        choice = Choice.of(settings)
        if choice.modified is None:
            painter = self.painter(choice)
        else:
            model = modelfile.read(choice.path, settings.model.arch)
            painter = style.Painter(model, StyleOptions(), CPU, UNCALIBRATED_ENGINE)
        return painter(self._small(frame, width), stroke=1)

    def preview(self, frame: Frame, settings: Settings, masks: dict[str, Path]) -> Image.Image:
        """The saved picture, but smaller: the network sees the photo at the same size for both.

        The options `size` and `fit` are not applied.
        """
        photo, full = self._reduced(frame)
        styles, network, mixed = _keys(settings, masks)
        working = working_size(full, settings.stroke)
        if settings.picture.faces or "detail" in dict(network):  # their finer strokes are painted from the full photo
            given, network = full, (*network, ("fit", photo.size))
        elif photo.size == full:
            given = full
        else:
            given = min(working, full) if working[0] > photo.width else photo.size
            network += (("stroke", min(64.0, max(0.25, given[0] / working[0]))),)  # the last one counts
            photo = self._sized(frame, given)
        return _mix(photo, [(self._painted(frame, given, each, network), weight) for each, weight in styles], mixed)

    def detail(self, frame: Frame, settings: Settings, masks: dict[str, Path], box: tuple[int, ...]) -> Image.Image:
        """A part of the picture at full size. `box` is left, top, right and bottom."""
        width, height = self.size(frame)
        box = min(box[0], width), min(box[1], height), min(box[2], width), min(box[3], height)
        if box[0] >= box[2] or box[1] >= box[3]:
            raise StyleError(
                "the box is empty.", "box", fix=f"Give left, top, right and bottom within {width}x{height}."
            )
        whole = self._finished(frame, *_keys(settings, masks)) if settings.picture.strength else self._full(frame)
        return whole.crop(box)

    def _predict(self, choice: Choice) -> "style.Painter":
        def report(event: Progress) -> None:
            self.download = event if event.unit == "MB" else self.download

        try:
            return choice.load(progress=report, cancel=self._closing)
        finally:
            self.download = None

    def _read(self, frame: Frame) -> Image.Image:
        return read_any(frame.path) if frame.seconds is None else style.read_frame(frame.path, frame.seconds)

    def _read_reduced(self, frame: Frame) -> tuple[Image.Image, Size]:
        photo = self._full(frame)
        return _resized(photo, min(photo.size, working_size(photo.size, "auto"))), photo.size

    def _sized(self, frame: Frame, size: Size) -> Image.Image:
        return self.photo(frame) if size == self.photo(frame).size else self._larger(frame, size)

    def _paint(self, painter: Any, frame: Frame, size: Size, choice: Choice, network: Options) -> Image.Image:
        if choice.device:
            return self.gpu.call(_paint_on_gpu, own_names(), choice, self._sized(frame, size), network)
        return painter(choice)(self._sized(frame, size), **dict(network))

    def _finish(self, frame: Frame, styles: tuple, network: Options, mixed: Options) -> Image.Image:
        photo = self._full(frame)
        painted = [(self._painted_in_full(frame, photo.size, each, network), weight) for each, weight in styles]
        return _mix(photo, painted, mixed)


def _keys(settings: Settings, masks: dict[str, Path]) -> tuple[tuple[tuple[Choice, float], ...], Options, Options]:
    """The styles with their weights, the options of the network, and those of `mix`."""
    blends = [(Choice.of(settings, name), weight) for name, weight in settings.picture.blend]
    styles = (Choice.of(settings), 1 - sum(weight for _, weight in blends)), *blends
    options = settings.picture.changed() | {name: path.read_bytes() for name, path in masks.items()}
    options["stroke"] = settings.stroke
    after = [name for name, declared in StyleOptions.declarations().items() if declared.after_network]
    network = tuple(each for each in options.items() if each[0] not in (*after, "blend", "size", "fit"))
    after += ["faces"] if settings.picture.keep_skin else []  # it then also says whose skin
    mixed = tuple(each for each in options.items() if each[0] in after)
    return tuple(each for each in styles if each[1] > 1e-6), network, mixed


def _mix(photo: Image.Image, painted: list[tuple[Image.Image, float]], mixed: Options) -> Image.Image:
    """Blends painted pictures by their weights, and applies the options that need no network."""
    result, total = painted[0]
    for picture, weight in painted[1:]:
        total += weight
        result = Image.blend(result, picture, weight / total)
    return style.mix(photo, result, **dict(mixed)) if mixed else result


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
