"""Reads masks, and finds a photo's mask in a folder."""

import functools
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageStat

from style import formats
from style.errors import StyleError, named, shown
from style.images import decode
from style.options import StyleOptions
from style.system.files import ReadError, folded

OPTIONS = "mask", "detail"  # those whose value is a mask


def is_folder(mask: object) -> bool:
    """Whether the value of such an option is a folder of masks."""
    return isinstance(mask, Path) and os.path.isdir(mask)


def for_photo(options: StyleOptions, place: Path | None) -> StyleOptions:
    """Replaces each folder of masks with this photo's mask, or with none. `place` is as for `find`."""
    folders = {name: getattr(options, name) for name in OPTIONS if is_folder(getattr(options, name))}
    found: dict[str, Any] = {name: place and find(folder, place, name) for name, folder in folders.items()}
    return replace(options, **found)


def read(mask: Any, option: str = "mask") -> Image.Image:
    """Decodes a path, bytes, an image or an array to mode L, in which 255 is painted.

    Transparent areas count as the opposite of what is drawn: a black blot on an empty layer protects what it covers,
    and a white one paints it.
    """
    if isinstance(mask, np.ndarray) and mask.dtype.kind in "bf" and mask.size and 0 <= mask.min() <= mask.max() <= 1:
        mask = (mask * 255.0 + 0.5).astype(np.uint8)
    if is_folder(mask):
        fix = f"Give {named(option)} one picture."
        raise StyleError("a folder of masks goes by the photos' names.", option, fix=fix)
    try:
        image = decode.read_any(mask)
    except StyleError as error:
        raise StyleError(f"{named(option)}: {error.cause}", option, fix=error.fix, kind=error.kind) from error
    grey = image.convert("L")
    if image.mode != "RGBA":
        return grey
    alpha = image.getchannel("A")
    drawn_in_white = alpha.getbbox() and ImageStat.Stat(grey, alpha).mean[0] >= 128
    return Image.composite(grey, Image.new("L", image.size, 0 if drawn_in_white else 255), alpha)


def is_other_shape(mask: Image.Image, size: tuple[int, int]) -> bool:
    """Whether stretching `mask` to `size` distorts it by more than rounding explains."""
    return abs(mask.width * size[1] - mask.height * size[0]) > 2 * (max(size) + max(mask.size))


def find(folder: Path, photo: Path, option: str = "mask") -> Path | None:
    """The picture in `folder` that has the photo's name, with any ending and in either case.

    `photo` is relative to the folder of photos. A mask in the same subfolder wins over one at the top.
    """
    for place in dict.fromkeys([folder / photo.parent, folder]):
        if not os.path.isdir(place):
            continue
        try:
            by_stem = _pictures_by_stem(place, place.stat().st_mtime_ns)
        except OSError as error:
            raise ReadError(place, error) from error
        alike = by_stem.get(folded(photo.stem), [])
        exact = [name for name in alike if folded(name) == folded(photo.name)]
        match by_stem.get(folded(photo.name)) or exact or alike:  # a.jpg.png, then a.jpg, then a.png
            case [name]:
                return place / name
            case [first, second, *_]:
                cause = f"{shown(place)} has two masks for {photo.name}: {first} and {second}."
                raise StyleError(cause, option, fix="Remove one.")
    return None


@functools.lru_cache(64)
def _pictures_by_stem(folder: Path, _modified: int) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in (*formats.BY_EXTENSION, *formats.READ_ONLY_EXTENSIONS):
            found.setdefault(folded(path.stem), []).append(path.name)
    return found
