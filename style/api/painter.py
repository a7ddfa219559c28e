"""Paints pictures in memory."""

import os
import threading
from pathlib import Path
from typing import Any, BinaryIO, overload

import numpy as np
from PIL import Image

from style.errors import PathLike, StyleError, named
from style.images import decode
from style.loading import load_model
from style.model.file import Model
from style.options import Device, ModelOptions, StyleOptions, split
from style.options.picture import AFTER_NETWORK
from style.pipeline import faces, masks, mixing
from style.pipeline.stylizer import Stylizer
from style.progress import OnProgress, Reporter
from style.system.threads import all_cores

_NotArray = Image.Image | PathLike | bytes | BinaryIO
Picture = _NotArray | np.ndarray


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
    def __call__(self, image: _NotArray, **options: Any) -> Image.Image: ...

    def __call__(self, image: Picture, **options: Any) -> Image.Image | np.ndarray:
        """Returns a new picture, upright and in sRGB: RGBA if anything was transparent, otherwise RGB.

        An array gives an array, and the rest give an image. `options` replace those of `load` for this call.
        """
        (merged,) = split({**self._options.changed(), **options}, StyleOptions)
        if isinstance(image, str | os.PathLike):
            merged = masks.for_photo(merged, Path(os.path.basename(image)))
        return _as_given(self._stylizer.with_options(merged)(decode.read_any(image, merged.size)), image)

    def __reduce__(self) -> tuple:
        return Painter, (self.model, self._options, self._device, self._engine, self._painting)


def load(model: PathLike | None = None, device: int | str = "cpu", **options: Any) -> Painter:
    """Returns a painter for a style's name or a model file, by default the default style.

    `device` is "cpu" or a GPU's number; as with -g, a negative number is the CPU. `options` are those of `generate`
    that change the picture, under their flags' names.
    """
    return _painter({"model": model, "device": device, **options}, Reporter())


def from_painting(
    painting: Picture,
    device: int | str = "cpu",
    *,
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
    **options: Any,
) -> Painter:
    """Returns a painter in the style of any picture, with no training.

    `options` add `medium`, `style_size` and `amount`. `progress` and `cancel` are for the first call's download.
    """
    if painting is None:
        raise StyleError("there is no painting.", "style_image", fix="Pass a path, bytes, an image or an array.")
    return _painter({**options, "style_image": painting, "device": device}, Reporter(progress, cancel))


def _painter(values: dict[str, Any], reporter: Reporter) -> Painter:
    source, options = split(values, ModelOptions, StyleOptions)
    if len(source.device) > 1:
        raise StyleError("a painter runs on one device.", "device", fix=f"Give {named('device')} one number.")
    return Painter(load_model(source, reporter), options, source.device[0], source.engine, source.style_image)


@overload
def mix(photo: Picture, painted: np.ndarray, **options: Any) -> np.ndarray: ...


@overload
def mix(photo: Picture, painted: _NotArray, **options: Any) -> Image.Image: ...


def mix(photo: Picture, painted: Picture, **options: Any) -> Image.Image | np.ndarray:
    """Applies `strength`, `photo_colors`, `keep_colors`, `keep_skin` and `mask` as a painter would, with no network.

    `painted` is `photo` painted without those options. The result is new, has its size, and is an array if it is one.
    `faces` only limits `keep_skin` to people here: give it to the painter too.
    """
    (checked,) = split(options, StyleOptions)
    for name in checked.changed():
        if name not in (*AFTER_NETWORK, "faces"):
            raise StyleError(f"{named(name)} needs the network.", name, fix="Give it to the painter instead.")
    mask = None if checked.mask is None else masks.read(checked.mask)
    with all_cores():
        original = decode.read_any(photo)
        found = faces.find(original) if checked.faces and checked.keep_skin else None
        return _as_given(mixing.mix(decode.read_any(painted).convert("RGB"), original, checked, mask, found), painted)


def _as_given(result: Image.Image, given: Picture) -> Image.Image | np.ndarray:
    """A result as an array if the caller gave one, and with no metadata."""
    result.info = {}  # or the caller's `save` could write the photo's position
    return np.array(result) if isinstance(given, np.ndarray) else result
