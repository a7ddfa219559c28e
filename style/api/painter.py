"""Paints pictures in memory."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, overload

import numpy as np
from PIL import Image

from style.api.models import resolve_model
from style.errors import StyleError, named
from style.images import decode
from style.model.file import Model
from style.options import Device, ModelOptions, StyleOptions, split
from style.pipeline import masks
from style.pipeline.stylizer import Stylizer
from style.progress import Progress, Reporter

Picture = Image.Image | np.ndarray | str | os.PathLike[str] | bytes


class Painter:
    """Paints pictures in one style. Made by `load` or `from_painting`. Threads may share one, and it can be pickled."""

    def __init__(
        self, model: Model, options: StyleOptions, device: Device, engine: str | None, painting: object = None
    ) -> None:
        self.model, self._options, self._device, self._engine = model, options, device, engine
        self._painting = painting  # for `save_style`
        self._stylizer = Stylizer(model, masks.for_photo(options, None), device, engine)

    @overload
    def __call__(self, image: np.ndarray, **options: Any) -> np.ndarray: ...

    @overload
    def __call__(self, image: Image.Image | str | os.PathLike[str] | bytes, **options: Any) -> Image.Image: ...

    def __call__(self, image: Picture, **options: Any) -> Image.Image | np.ndarray:
        """Returns a new picture, upright and in sRGB: RGBA if anything was transparent, otherwise RGB.

        An array gives an array, and the rest give an image. `options` replace those of `load` for this call.
        """
        (merged,) = split({**self._options.changed(), **options}, StyleOptions)
        if isinstance(image, str | os.PathLike):
            merged = masks.for_photo(merged, Path(os.path.basename(image)))
        painted = self._stylizer.with_options(merged)(decode.read_any(image, merged.size))
        painted.info = {}  # or the caller's `save` could write the photo's position
        return np.array(painted) if isinstance(image, np.ndarray) else painted

    def __reduce__(self) -> tuple:
        return Painter, (self.model, self._options, self._device, self._engine, self._painting)


def load(model: str | os.PathLike[str] | None = None, device: int | str = "cpu", **options: Any) -> Painter:
    """Returns a painter for a style's name or a model file, by default the default style.

    `device` is "cpu" or a GPU's number; as with -g, a negative number is the CPU. `options` are those of `generate`
    that change the picture, under their flags' names.
    """
    return _painter({"model": model, "device": device, **options}, Reporter())


def from_painting(
    painting: Picture,
    device: int | str = "cpu",
    *,
    progress: Callable[[Progress], object] | None = None,
    cancel: threading.Event | None = None,
    **options: Any,
) -> Painter:
    """Returns a painter in the style of any picture, with no training. `options` add `style_size` and `amount`.

    The first call downloads ResNet-50, which is what `progress` and `cancel` are for.
    """
    if painting is None:
        raise StyleError("there is no painting.", "style_image", fix="Pass a path, bytes, an image or an array.")
    return _painter({**options, "style_image": painting, "device": device}, Reporter(progress, cancel))


def _painter(values: dict[str, Any], reporter: Reporter) -> Painter:
    source, options = split(values, ModelOptions, StyleOptions)
    if len(source.device) > 1:
        raise StyleError("a painter runs on one device.", "device", fix=f"Give {named('device')} one number.")
    return Painter(resolve_model(source, reporter), options, source.device[0], source.engine, source.style_image)
