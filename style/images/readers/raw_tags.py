"""Finds the EXIF of a camera RAW file, which each maker keeps in another place."""

from collections import ChainMap
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

from style.images.readers.base import EXIF_DIRECTORIES, XMP_BOX, Tags, boxes, exif_tags

_CANON = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")  # begins the box of a CR3 file that holds its tags


def own_tags(data: bytes) -> Tags:
    """Those of a file that is laid out as a TIFF, or of a CR3."""
    if data[4:12] != b"ftypcrx ":
        return _tiff_tags(data)
    top = dict(boxes(memoryview(data)))
    canon = next(content[16:] for _, content in boxes(top[b"moov"]) if content[:16] == _CANON)
    parts = {kind: bytes(content) for kind, content in boxes(canon)}
    tags = _tiff_tags(parts[b"CMT1"])
    for directory, kind in ((IFD.Exif, b"CMT2"), (IFD.GPSInfo, b"CMT4")):  # each is a small TIFF of its own
        found = _tiff_tags(parts.get(kind, b""))
        tags[directory] = {tag: value for tag, value in found.items() if tag not in EXIF_DIRECTORIES}
    packets = (bytes(content[16:]) for _, content in boxes(memoryview(data)) if content[:16] == XMP_BOX)
    return tags | {Base.XMLPacket: next(packets, b"")}


def _tiff_tags(data: bytes) -> Tags:
    holder = Image.Image()
    if data[:2] in (b"II", b"MM") and data[6:10] != b"HEAP":
        # Olympus and Panasonic change only the magic number.
        holder.info["exif"] = (b"II*\0" if data[:2] == b"II" else b"MM\0*") + data[4:]
    return exif_tags(holder)


def preview_tags(preview: Image.Image) -> Tags:
    """Those of the JPEG within. LibRaw may put a block of its own first, whose gaps it fills with zeros."""
    blocks = [content for _, content in getattr(preview, "applist", ()) if content.startswith(b"Exif")]
    tags = _tiff_tags(blocks[-1][6:] if blocks else b"")
    if str(tags.get(Base.Software)).startswith("dcraw"):
        return {Base.Make: tags[Base.Make], Base.Model: tags[Base.Model], IFD.Exif: {}}
    return tags


def libraw_tags(raw: Any) -> Tags:
    """What LibRaw reads from any maker's file."""
    shot = raw.other
    details = {
        Base.DateTimeOriginal: shot.timestamp.year > 1970 and f"{shot.timestamp:%Y:%m:%d %H:%M:%S}",
        Base.ISOSpeedRatings: round(shot.iso_speed),
        Base.ExposureTime: shot.shutter_speed,
        Base.FNumber: shot.aperture,
        Base.FocalLength: shot.focal_length,
        Base.LensModel: raw.lens.model.encode().decode("latin-1"),  # as Pillow reads text
    }
    artist: Tags = {Base.Artist: shot.artist.encode().decode("latin-1")} if shot.artist else {}
    return {**artist, IFD.Exif: {tag: value for tag, value in details.items() if value}}


def merged(found: list[Tags]) -> Tags:
    """Each tag from the first of `found` that has it."""
    inner: Tags = {name: dict(ChainMap(*(tags.get(name, {}) for tags in found))) for name in EXIF_DIRECTORIES}
    return {**ChainMap(*found), **inner}
