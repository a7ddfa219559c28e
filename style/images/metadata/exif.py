"""Chooses and writes EXIF."""

import contextlib
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

from style.images.metadata import lists
from style.images.readers.base import EXIF_DIRECTORIES, Tags

_NAMES = {tag.value: tag.name for tag in Base}
_LONGEST_VALUE = 4096  # JPEG holds 64 kB of EXIF in all
_INCHES = {2: 1, 3: 2.54}  # in each resolution unit
_SRGB = 1


class _Text(str):
    """Keeps its bytes, which are usually UTF-8. Pillow reads them as Latin-1, but would write © as ??."""

    def encode(self, *_: Any, **__: Any) -> bytes:
        return str.encode(self, "latin-1", "replace")


def filtered(tags: Tags, filter: lists.Filter) -> Tags:
    """The tags that may leave with the picture, and that Pillow can write."""

    def allowed(found: Tags, directory: IFD | None) -> Tags:
        prefix = f"{directory.name}:" if directory else ""
        listed = (tag for tag in found if filter.allows(lists.EXIF, f"{prefix}{_NAMES.get(tag, tag)}", found[tag]))
        return _writable({tag: found[tag] for tag in listed}, directory)

    kept = allowed(tags, None) | {each: allowed(tags.get(each, {}), each) for each in EXIF_DIRECTORIES}
    only_date = tags.get(Base.DateTime) if Base.DateTimeOriginal not in kept[IFD.Exif] else None
    if only_date and filter.allows(lists.EXIF, "Exif:DateTimeOriginal", only_date):
        kept |= _writable({Base.DateTime: only_date})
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
    """Without the tags that Pillow reads but cannot write, which some cameras produce."""

    def fits(chosen: Tags, limit: int) -> bool:
        try:
            return len(to_bytes({directory: chosen} if directory else chosen)) <= limit
        except Exception:
            return False

    tags = {tag: _Text(value) if isinstance(value, str) else value for tag, value in tags.items()}
    if not tags or fits(tags, 4 * _LONGEST_VALUE):
        return tags
    return {tag: value for tag, value in tags.items() if fits({tag: value}, _LONGEST_VALUE)}
