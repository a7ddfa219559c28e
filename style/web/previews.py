"""Paints what the page shows. The network's pictures are cached, so that only a new style or stroke runs it."""

import functools
import io
import threading
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageOps

import style
from style.errors import StyleError, reason
from style.options.model import DEFAULT_STYLE
from style.options.strokes import stroke_scale
from style.progress import Progress
from style.web.settings import Settings
from style.web.sources import Source

Size = tuple[int, int]
THUMBNAIL_WIDTH = 320
_MIXED = ("strength", "photo_colors", "keep_colors", "keep_skin", "mask")
_NETWORK = ("seed", "padding", "median_filter")


class Frame(NamedTuple):
    """A photo, or a moment of a clip."""

    path: Path
    seconds: float | None
    modified: int  # so that a file that was edited meanwhile is read again

    @classmethod
    def of(cls, source: Source, at: float = 0) -> "Frame":
        """The frame of a source at `at`, which counts a clip's seconds or a folder's photos."""
        path = source.shown(at)
        try:
            modified = path.stat().st_mtime_ns
        except OSError as error:
            raise StyleError(f"cannot read {path}: {reason(error)}. Put it back, or open it again.") from None
        return cls(path, min(at, source.seconds) if source.kind == "clip" else None, modified)


class Choice(NamedTuple):
    """What a painter is made from."""

    model: str | None = None
    painting: Path | None = None
    options: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(cls, settings: Settings) -> "Choice":
        options = settings.model.changed()
        model, painting = options.pop("model", None), options.pop("style_image", None)
        return cls(None if painting else model or DEFAULT_STYLE, painting, tuple(sorted(options.items())))


class Previews:
    """Every cache has a fixed length, so memory stays level. Callers must not change the images that they get."""

    def __init__(self) -> None:
        self._reader = functools.cache(functools.partial(style.load, strength=0))
        self._full = functools.lru_cache(1)(self._read)
        self._first = functools.lru_cache(8)(self._read_reduced)
        self._larger = functools.lru_cache(1)(lambda frame, size: _resized(self._full(frame), size))
        self._small = functools.lru_cache(2)(lambda frame, width: cropped(self._first(frame)[0], width))
        self._predicted = functools.lru_cache(2)(self._predict)
        self._recent_painter = functools.lru_cache(2)(self.painter)  # few, as on a GPU each holds its memory
        self._painted = functools.lru_cache(16)(functools.partial(self._paint, self._recent_painter))
        self._painted_in_full = functools.lru_cache(2)(functools.partial(self._paint, self.painter))
        self._finished = functools.lru_cache(1)(self._finish)
        self.download: Progress | None = None  # of the network that reads paintings
        self.closing = threading.Event()

    def forget_styles(self) -> None:
        """Drops cached painters and pictures, as a style's name may have come to mean another model."""
        for cache in (self._recent_painter, self._painted, self._painted_in_full, self._finished):
            cache.cache_clear()

    def painter(self, choice: Choice) -> "style.Painter":
        if choice.painting:
            return self._predicted(choice.painting, choice.options)
        return style.load(choice.model, **dict(choice.options))

    def warm_up(self) -> None:
        self._reader()
        self._recent_painter(Choice(DEFAULT_STYLE))(Image.new("RGB", (64, 64)))

    def read(self, path: Path, longest: int | None = None) -> Image.Image:
        """Decodes a picture, upright and in sRGB."""
        return self._reader()(path, size=longest)

    def size(self, frame: Frame) -> Size:
        return self._first(frame)[1]

    def photo(self, frame: Frame) -> Image.Image:
        """The photo, reduced to about a megapixel."""
        return self._first(frame)[0]

    def thumbnail(self, frame: Frame, settings: Settings, width: int) -> Image.Image:
        """Shows the style alone, with strokes that are large enough to see."""
        return self.painter(Choice.of(settings))(self._small(frame, width), stroke=1)

    def preview(self, frame: Frame, settings: Settings) -> Image.Image:
        """The saved picture, but smaller: the network sees the photo at the same size for both.

        The options `size` and `fit` are not applied.
        """
        photo, full = self._first(frame)
        stroke = settings.stroke
        scale = stroke_scale(full[0] * full[1], stroke) if isinstance(stroke, str) else stroke
        working = max(1, round(full[0] / scale)), max(1, round(full[1] / scale))
        if working[0] > photo.width and photo.size != full:
            photo = self._larger(frame, min(working, full))
        if not isinstance(stroke, str):
            stroke = min(64.0, max(0.25, photo.width / working[0]))
        return self._mix(frame, photo, self._painted, *_keys(settings, stroke))

    def detail(self, frame: Frame, settings: Settings, mask: Path | None, box: tuple[int, ...]) -> Image.Image:
        """A part of the picture at full size. `box` is left, top, right and bottom."""
        width, height = self.size(frame)
        box = min(box[0], width), min(box[1], height), min(box[2], width), min(box[3], height)
        if box[0] >= box[2] or box[1] >= box[3]:
            raise StyleError(f"the box is empty. Give left, top, right and bottom within {width}x{height}.", "box")
        if settings.picture.strength == 0:
            return self._full(frame).crop(box)
        weights, network, mixed = _keys(settings, settings.stroke)
        mixed += (("mask", mask.read_bytes()),) if mask else ()
        return self._finished(frame, weights, network, mixed).crop(box)

    def _predict(self, painting: Path, options: tuple) -> "style.Painter":
        def report(event: Progress) -> None:
            self.download = event if event.unit == "MB" else self.download

        try:
            return style.from_painting(painting, progress=report, cancel=self.closing, **dict(options))
        finally:
            self.download = None

    def _read(self, frame: Frame) -> Image.Image:
        return self.read(frame.path) if frame.seconds is None else style.read_frame(frame.path, frame.seconds)

    def _read_reduced(self, frame: Frame) -> tuple[Image.Image, Size]:
        photo = self._full(frame)
        scale = max(1.0, stroke_scale(photo.width * photo.height, "auto"))
        return _resized(photo, (max(1, round(photo.width / scale)), max(1, round(photo.height / scale)))), photo.size

    def _paint(self, painter: Any, frame: Frame, size: Size, choice: Choice, network: tuple) -> Image.Image:
        reduced, full = self._first(frame)
        photo = reduced if size == reduced.size else self._full(frame) if size == full else self._larger(frame, size)
        return painter(choice)(photo, **dict(network))

    def _finish(self, frame: Frame, weights: tuple, network: tuple, mixed: tuple) -> Image.Image:
        return self._mix(frame, self._full(frame), self._painted_in_full, weights, network, mixed)

    def _mix(self, frame: Frame, photo: Image.Image, paint: Any, weights: tuple, network: tuple, mixed: tuple) -> Any:
        result, total = photo, 0.0
        for choice, weight in weights:
            painted = paint(frame, photo.size, choice, network)
            result = Image.blend(result, painted, weight / (total + weight)) if total else painted
            total += weight
        return style.mix(photo, result, **dict(mixed)) if mixed else result


def _keys(settings: Settings, stroke: float | str) -> tuple[tuple, tuple, tuple]:
    """The styles with their weights, the options of the network, and those of `mix`, each fit for a cache's key."""
    own, changed = Choice.of(settings), settings.picture.changed()
    shared = tuple(option for option in own.options if option[0] in ("device", "engine"))
    blends = [(Choice(name, None, shared), weight) for name, weight in settings.picture.blend]
    weights = (own, 1 - sum(weight for _, weight in blends)), *blends
    return (
        tuple(each for each in weights if each[1] > 1e-6),
        (("stroke", stroke), *((name, changed[name]) for name in _NETWORK if name in changed)),
        tuple((name, changed[name]) for name in _MIXED if name in changed),
    )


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
