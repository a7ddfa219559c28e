"""Chooses and writes EXIF."""

import contextlib
import math
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

from style.images.metadata import lists
from style.images.readers.base import EXIF_DIRECTORIES, Tags

_NAMES = {tag.value: tag.name for tag in Base}
_LONGEST_DIRECTORY = 16_384  # bytes; there are three, and JPEG holds 64 kB of EXIF in all
_LONGEST_VALUE = 4096  # in a directory that is too long
_INCHES = {2: 1, 3: 2.54}  # in each resolution unit
_SRGB = 1


class _Text(str):
    """Keeps its bytes, which are usually UTF-8. Pillow reads them as Latin-1, but would write © as ??."""

    def encode(self, *_: Any, **__: Any) -> bytes:
        return str.encode(self, "latin-1", "replace")


def filter_tags(tags: Tags, filter: lists.TagFilter) -> Tags:
    """The tags that may leave with the picture, and that Pillow can write."""

    def listed(found: Tags, prefix: str = "") -> Tags:
        names = {tag: f"{prefix}{_NAMES.get(tag, tag)}" for tag in found}
        return {tag: value for tag, value in found.items() if filter.allows(lists.EXIF, names[tag], value)}

    first = listed(tags)
    inner = {each: _writable(listed(tags.get(each, {}), f"{each.name}:"), each) for each in EXIF_DIRECTORIES}
    if Base.DateTime in tags and Base.DateTimeOriginal not in inner[IFD.Exif]:
        first |= listed({Base.DateTime: tags[Base.DateTime]}, "Exif:")  # its only date counts as the capture date
    kept: Tags = _writable(first) | inner
    if kept[IFD.Exif]:
        kept[IFD.Exif][Base.ColorSpace] = _SRGB
    return {tag: value for tag, value in kept.items() if value != {}}


def text(tags: Tags, tag: int) -> str:
    """A tag's value read as UTF-8, or nothing."""
    return _Text(tags.get(tag, "")).encode().decode(errors="replace").strip("\0 ")


def resolution(tags: Tags) -> tuple[float, float] | None:
    """Dots per inch, across and down."""
    with contextlib.suppress(Exception):  # no such tags, or damaged ones
        scale = _INCHES[tags.get(Base.ResolutionUnit, 2)]
        return float(tags[Base.XResolution]) * scale, float(tags[Base.YResolution]) * scale
    return None


def resolution_tags(dpi: tuple[float, float] | None) -> Tags:
    return {Base.XResolution: dpi[0], Base.YResolution: dpi[1], Base.ResolutionUnit: 2} if dpi else {}


def to_bytes(tags: Tags) -> bytes:
    exif = Image.Exif()
    exif.update(tags)
    return exif.tobytes() if tags else b""


def _writable(tags: Tags, directory: int | None = None) -> Tags:
    """Without the tags that Pillow reads but cannot write, which some cameras produce, and those that do not fit."""

    def length(chosen: Tags) -> float:
        try:
            return len(to_bytes({directory: chosen} if directory else chosen))
        except Exception:  # Pillow fails with many types
            return math.inf

    tags = {tag: _Text(value) if isinstance(value, str) else value for tag, value in tags.items()}
    if not tags or length(tags) <= _LONGEST_DIRECTORY:
        return tags
    kept, room = {}, float(_LONGEST_DIRECTORY)
    for size, tag in sorted((length({tag: value}), tag) for tag, value in tags.items()):
        if size <= min(room, _LONGEST_VALUE):
            kept[tag], room = tags[tag], room - size
    return kept
