"""Chooses what a painted clip keeps of its source's tags, chapters, timecode, subtitles and attachments."""

import re
from collections import Counter
from fractions import Fraction
from pathlib import Path
from typing import Any

from PIL.ExifTags import IFD, Base

from style.images.metadata import Metadata, Original, exif, lists, xmp
from style.images.readers.base import XMP_BOX, Size
from style.video import pyav15
from style.video.demuxer import Demuxer
from style.video.tracks import MILLISECOND, TEXT_CODECS, Part, codec_name

# Each tag's twin in XMP, by which it passes between clips and pictures.
_TWINS = {
    "title": "dc:title",
    "artist": "dc:creator",
    "copyright": "dc:rights",
    "description": "dc:description",
    "keywords": "dc:subject",
    "credits": "photoshop:Credit",
    "rating": "xmp:Rating",
    "creation_time": "xmp:CreateDate",
    "make": "tiff:Make",
    "model": "tiff:Model",
    "lens_model": "exifEX:LensModel",
}
_IN_EXIF = {"artist": Base.Artist, "copyright": Base.Copyright, "description": Base.ImageDescription}
_IN_EXIF |= {"make": Base.Make, "model": Base.Model, "lens_model": Base.LensModel}
_MAKERS_PREFIX = re.compile(r"^com\.(apple\.quicktime|android)\.(camera\.)?")
_SYNONYMS = {"author": "artist", "manufacturer": "make", "creationdate": "date", "location.iso6709": "location"}
_LOCATION = re.compile(r"([+-]\d\d?(?:\.\d+)?)([+-]\d{1,3}(?:\.\d+)?)(?!\d)")  # ISO 6709, in degrees
_NEEDED = ("language", "filename", "mimetype")  # to play a track or to load a font
_FONTS = (b"\0\1\0\0", b"OTTO", b"true", b"ttcf", b"wOFF", b"wOF2")  # how they begin
_TIMECODE = re.compile(r"(\d\d):(\d\d):(\d\d)([:;.])(\d{2,3})")


def tags_of(container: Any) -> dict[str, str]:
    """Those of the file as a whole, in lower case. A phone's own names become FFmpeg's, which its writers know."""
    tags = {_MAKERS_PREFIX.sub("", key.lower()): value for key, value in container.metadata.items()}
    return {_SYNONYMS.get(key, key): value for key, value in tags.items()}


def original_of(tags: dict[str, str], path: Path, size: Size) -> Original:
    """A clip's tags, XMP and sidecars, in the form that pictures have."""
    texts = {name: tags[key] for key, name in _TWINS.items() if tags.get(key)}
    if place := _LOCATION.match(tags.get("location", "")):
        for name, degrees, sides in (("Latitude", float(place[1]), "NS"), ("Longitude", float(place[2]), "EW")):
            texts[f"exif:GPS{name}"] = f"{abs(int(degrees))},{abs(degrees) % 1 * 60:.4f}{sides[degrees < 0]}"
    original = Original(path, size, properties={name: xmp.new_property(name, [text]) for name, text in texts.items()})
    original.add_xmp([tags["xmp"]] if tags.get("xmp") else [])
    return original


def kept_tags(own: dict[str, str], original: Original, filter: lists.TagFilter) -> dict[str, str]:
    """The tags of a clip painted from `original`, which has tags of its `own` if it is a clip too."""
    tags = {key: exif.text(original.tags | original.tags.get(IFD.Exif, {}), tag) for key, tag in _IN_EXIF.items()}
    properties = xmp.filter_properties(original.properties, filter)
    tags |= {key: ", ".join(xmp.texts_of(properties, name)) for key, name in _TWINS.items() if name in properties}
    comment, tags["comment"] = own.get("comment", ""), ""  # its place is needed for the record of settings
    if not tags.get("description") and '"chainer-style"' not in comment and filter.allows(lists.CLIP, "comment"):
        tags["description"] = comment
    return {key: value for key, value in _listed(own | tags, lists.CLIP, filter).items() if value}


def xmp_box(original: Original, filter: lists.TagFilter) -> bytes:
    """What to append to an MP4 or MOV file, whose own tags have no place for a licence, a rating or a lens."""
    packet = Metadata(properties=xmp.filter_properties(original.properties, filter)).packet()
    return packet and (8 + len(XMP_BOX + packet)).to_bytes(4) + b"uuid" + XMP_BOX + packet


def track_tags(stream: Any, filter: lists.TagFilter) -> dict[str, str]:
    listed = _listed(stream.metadata, lists.TRACK, filter)
    return {key: value for key, value in stream.metadata.items() if key in _NEEDED or key in listed}


def _listed(tags: dict[str, str], names: lists.Lists, filter: lists.TagFilter) -> dict[str, str]:
    return {key: value for key, value in tags.items() if filter.allows(names, key.lower(), value)}


def is_attachment_kept(stream: Any, filter: lists.TagFilter) -> bool:
    """Any file but a font may hold the unpainted picture or a position. Only text can be checked for that."""
    content = bytes(stream.data)
    if content.startswith(_FONTS):
        return True
    is_harmless = content and b"\0" not in content and not lists.has_coordinates(content)
    return filter.level == "all" and bool(filter.keep_gps or is_harmless)


def is_position(packet: Any) -> bool:
    """Whether this is a subtitle with coordinates, other than those that place it on the screen."""
    if (codec := codec_name(packet.stream)) not in TEXT_CODECS:
        return False
    text = bytes(packet)[2:] if codec == "mov_text" else bytes(packet)  # which begins with its length
    return lists.has_coordinates(pyav15.without_styling(text))


def position_shares(path: Path) -> dict[int, float]:
    """The share of its lines that hold coordinates, for each track of subtitles with any, by its index."""
    lines, positions = Counter[int](), Counter[int]()
    with Demuxer(path) as file:
        streams = [each for each in file.container.streams.subtitles if codec_name(each) in TEXT_CODECS]
        for packet in file.packets(*streams) if streams else ():
            lines[packet.stream.index] += packet.size > 2  # MP4 fills the gaps with empty ones
            positions[packet.stream.index] += is_position(packet)
    return {index: count / lines[index] for index, count in positions.items() if count}


def copy_chapters(source: Any, container: Any, part: Part, filter: lists.TagFilter) -> None:
    """Copies those within the part."""
    kept: list[dict[str, Any]] = []
    for chapter in source.chapters():
        times = (min(max(chapter[edge] * chapter["time_base"], part.start), part.end) for edge in ("start", "end"))
        start, end = (round((time - part.start) * 1000) for time in times)
        tags = _listed(chapter["metadata"], lists.CHAPTER, filter)
        if start < end:
            kept.append({"id": len(kept) + 1, "start": start, "end": end, "time_base": MILLISECOND, "metadata": tags})
    container.set_chapters(kept)


def timecode_of(container: Any) -> str | None:
    tags = (each.metadata.items() for each in (*container.streams, container))
    return next((value for items in tags for key, value in items if key.lower() == "timecode"), None)


def add_frames_to_timecode(timecode: str, frames: int, rate: Fraction) -> str | None:
    """The timecode some frames later, or None if it is malformed. A semicolon marks drop-frame counting."""
    if not (match := _TIMECODE.fullmatch(timecode)):
        return None
    hours, minutes, seconds, frame = map(int, match.group(1, 2, 3, 5))
    fps = max(1, round(rate))
    dropped = fps // 15 if match[4] != ":" and fps % 30 == 0 else 0  # numbers skipped in nine minutes out of ten
    minutes += 60 * hours
    frames += (60 * minutes + seconds) * fps + frame - dropped * (minutes - minutes // 10)
    tens, rest = divmod(frames, 600 * fps - 9 * dropped)
    frames += dropped * (9 * tens + max(0, rest - dropped) // (60 * fps - dropped))
    seconds, frame = divmod(frames, fps)
    return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{';' if dropped else ':'}{frame:02}"
