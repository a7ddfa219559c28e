"""Chooses the EXIF that a painted copy keeps."""

import contextlib
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

Tags = dict[int, Any]  # a directory's value is the `Tags` in it

_KEPT = (
    *(Base.Make, Base.Model, Base.DateTime, Base.Artist, Base.Copyright, Base.ImageDescription),
    *(Base.Rating, Base.RatingPercent, Base.XPTitle, Base.XPComment, Base.XPAuthor, Base.XPKeywords, Base.XPSubject),
)
# These describe the old pixels. Maker notes also hide previews and positions, at offsets that moving would break.
_STALE = (Base.MakerNote, Base.ExifImageWidth, Base.ExifImageHeight, Base.Gamma, IFD.Interop)
_LONGEST_VALUE = 4096  # JPEG holds 64 kB of EXIF in all
_INCHES = {2: 1, 3: 2.54}  # in each resolution unit


class _Text(str):
    """Keeps its bytes, which are usually UTF-8. Pillow reads them as Latin-1, but would write © as ??."""

    def encode(self, *_: Any, **__: Any) -> bytes:
        return str.encode(self, "latin-1", "replace")


def kept_tags(image: Image.Image, keep_gps: bool) -> Tags:
    """Authorship, capture date and camera data, without orientation, thumbnail or maker notes."""
    kept: Tags = {}
    with contextlib.suppress(Exception):  # damaged EXIF is no reason to lose a photo
        source = image.getexif()
        kept |= _writable({tag: source[tag] for tag in _KEPT if tag in source})
        if details := {tag: value for tag, value in source.get_ifd(IFD.Exif).items() if tag not in _STALE}:
            kept[IFD.Exif] = _writable({**details, Base.ColorSpace: 1}, IFD.Exif)
        if keep_gps and (position := source.get_ifd(IFD.GPSInfo)):
            kept[IFD.GPSInfo] = _writable(position, IFD.GPSInfo)
    return kept


def resolution(image: Image.Image) -> tuple[float, float] | None:
    """Dots per inch, across and down."""
    with contextlib.suppress(Exception):  # no such tags, or damaged ones
        tags = image.getexif()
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
