"""Reads masks, and finds a photo's mask in a folder."""

import functools
import os
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageStat

from style import formats
from style.errors import StyleError, named, reason
from style.images import decode
from style.system.files import folded


def is_folder(mask: object) -> bool:
    """Whether the value of the `mask` option is a folder of masks."""
    return isinstance(mask, Path) and os.path.isdir(mask)


def read(mask: Any) -> Image.Image:
    """Decodes a path, bytes, an image or an array to mode L, in which 255 is painted.

    Transparent areas count as the opposite of what is drawn: a black blot on an empty layer protects what it covers,
    and a white one paints it.
    """
    if isinstance(mask, np.ndarray) and mask.dtype.kind in "bf" and mask.size and 0 <= mask.min() <= mask.max() <= 1:
        mask = (mask * 255.0 + 0.5).astype(np.uint8)
    try:
        image = decode.read_any(mask)
    except StyleError as error:
        raise StyleError(f"{named('mask')}: {error}", "mask") from error
    grey = image.convert("L")
    if image.mode != "RGBA":
        return grey
    alpha = image.getchannel("A")
    drawn_in_white = alpha.getbbox() and ImageStat.Stat(grey, alpha).mean[0] >= 128
    return Image.composite(grey, Image.new("L", image.size, 0 if drawn_in_white else 255), alpha)


def is_other_shape(mask: Image.Image, size: tuple[int, int]) -> bool:
    """Whether stretching `mask` to `size` distorts it by more than rounding explains."""
    return abs(mask.width * size[1] - mask.height * size[0]) > 2 * (max(size) + max(mask.size))


def find(folder: Path, photo: Path) -> Path | None:
    """The picture in `folder` that has the photo's name, with any ending and in either case.

    `photo` is relative to the folder of photos. A mask in the same subfolder wins over one at the top.
    """
    for place in dict.fromkeys([folder / photo.parent, folder]):
        if not os.path.isdir(place):
            continue
        try:
            by_stem = _pictures_by_stem(place, place.stat().st_mtime_ns)
        except OSError as error:
            raise StyleError(f"cannot read {place}: {reason(error)}. Check its permissions.", "mask") from error
        alike = by_stem.get(folded(photo.stem), [])
        exact = [name for name in alike if folded(name) == folded(photo.name)]
        match by_stem.get(folded(photo.name)) or exact or alike:  # a.jpg.png, then a.jpg, then a.png
            case [name]:
                return place / name
            case [first, second, *_]:
                raise StyleError(f"{place} has two masks for {photo.name}: {first} and {second}. Remove one.", "mask")
    return None


@functools.lru_cache(64)
def _pictures_by_stem(folder: Path, _modified: int) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in (*formats.BY_EXTENSION, *formats.READ_ONLY_EXTENSIONS):
            found.setdefault(folded(path.stem), []).append(path.name)
    return found
