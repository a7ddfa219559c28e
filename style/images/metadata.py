"""Chooses the EXIF that a painted copy keeps."""

import contextlib

from PIL import Image
from PIL.ExifTags import IFD, Base

_KEPT = (Base.Make, Base.Model, Base.DateTime, Base.Artist, Base.Copyright, Base.ImageDescription, Base.Rating)
# These describe the old pixels. Maker notes also hide previews and positions, at offsets that moving would break.
_STALE = (Base.MakerNote, Base.ExifImageWidth, Base.ExifImageHeight, Base.Gamma, IFD.Interop)
_LONGEST_VALUE = 4096  # JPEG holds 64 kB of EXIF in all


def kept_exif(image: Image.Image, keep_gps: bool) -> bytes:
    """Capture date and camera data, without orientation, thumbnail or maker notes. Empty if there are none."""
    kept = Image.Exif()
    with contextlib.suppress(Exception):  # damaged EXIF is no reason to lose a photo
        source = image.getexif()
        kept.update(_writable({tag: source[tag] for tag in _KEPT if tag in source}))
        if details := {tag: value for tag, value in source.get_ifd(IFD.Exif).items() if tag not in _STALE}:
            kept[IFD.Exif] = _writable({**details, Base.ColorSpace: 1}, IFD.Exif)
        if keep_gps and (position := source.get_ifd(IFD.GPSInfo)):
            kept[IFD.GPSInfo] = _writable(position, IFD.GPSInfo)
    return kept.tobytes() if kept else b""


def _writable(tags: dict, directory: int | None = None) -> dict:
    """Without the tags that Pillow reads but cannot write, which some cameras produce."""

    def fits(chosen: dict, limit: int) -> bool:
        trial = Image.Exif()
        trial.update({directory: chosen} if directory else chosen)
        try:
            return len(trial.tobytes()) <= limit
        except Exception:
            return False

    if not tags or fits(tags, 4 * _LONGEST_VALUE):
        return tags
    return {tag: value for tag, value in tags.items() if fits({tag: value}, _LONGEST_VALUE)}
