"""All that is done differently for PyAV 15, the last release for macOS 13 on Apple silicon."""

import io
import re
import struct
from typing import Any

import av
from av.video.reformatter import ColorRange, Colorspace, Interpolation

# swscale's fast paths darken the picture by a level or two. The flags, ACCURATE_RND and FULL_CHR_H_INT, have no names.
EXACT = Interpolation.BICUBIC | 0x40000 | 0x2000
# A frame's own matrix is heeded only if the destination's differs.
TO_RGB = {"dst_color_range": ColorRange.JPEG, "dst_colorspace": Colorspace.ITU601}


def tag_colours(frame: Any, code: int) -> None:
    """Sets a frame's primaries and transfer, where that is possible."""
    if hasattr(frame, "color_trc"):
        frame.color_trc = frame.color_primaries = code


def can_copy_attachment(stream: Any) -> bool:
    """PyAV 15 cannot see an attachment's content, and ends the process when it is asked to copy one."""
    return hasattr(stream, "data")


def can_copy_chapters(container: Any) -> bool:
    return hasattr(container, "chapters")


def has_chapters(container: Any) -> bool:
    if can_copy_chapters(container):
        return bool(container.chapters())
    level = av.logging.get_level()  # they show only in FFmpeg's log, which is off
    av.logging.set_level(av.logging.INFO)
    try:
        return "Chapter #" in container.dumps_format()
    finally:
        av.logging.set_level(level)


def _box(kind: bytes, *contents: bytes) -> bytes:
    return (8 + sum(map(len, contents))).to_bytes(4) + kind + b"".join(contents)


def _mp4_with_text_track() -> bytes:
    """The least that describes a 3GPP timed text track (TS 26.245): white, centred at the bottom."""
    display = struct.pack(">6xHI2b12x4xHBB4s", 1, 0, 1, -1, 1, 0, 18, b"\xff" * 4)
    entry = _box(b"tx3g", display, _box(b"ftab", struct.pack(">HH11p", 1, 1, b"Sans-Serif")))
    table = _box(b"minf", _box(b"stbl", _box(b"stsd", (1).to_bytes(8), entry)))
    clock, handler = _box(b"mdhd", struct.pack(">12xI8x", 1000)), _box(b"hdlr", struct.pack("8x4s13x", b"sbtl"))
    return _box(b"moov", _box(b"trak", _box(b"mdia", clock, handler, table)))


_TEXT_FORMATS = {"matroska": "srt", "webm": "webvtt"}
# Files whose one stream is the template of a subtitle track, by FFmpeg's name for their format.
_SUBTITLE_FILES = {
    "srt": b"1\n00:00:00,000 --> 00:00:01,000\nx\n",
    "webvtt": b"WEBVTT\n\n00:00.000 --> 00:01.000\nx\n",
    "mp4": _mp4_with_text_track(),
}


def add_text_track(container: Any) -> Any:
    """Adds a track of plain subtitles, from a template, since they cannot be encoded."""
    kind = _TEXT_FORMATS.get(container.format.name, "mp4")
    with av.open(io.BytesIO(_SUBTITLE_FILES[kind]), format=kind) as template:
        return container.add_stream_from_template(template.streams[0])


def text_packet(container: Any, text: bytes) -> Any:
    """A subtitle for the track from `add_text_track`."""
    if container.format.name not in _TEXT_FORMATS:
        text = len(text[:65_535]).to_bytes(2) + text[:65_535]
    elif container.format.name == "webm":
        text = text.replace(b"&", b"&amp;").replace(b"<", b"&lt;")
    return av.Packet(text)


def plain_text(event: bytes) -> bytes:
    """The words of an ASS event, to which every text subtitle decodes. `dialogue` fails on accents."""
    return without_styling(event.split(b",", 8)[-1]).strip()


def without_styling(text: bytes) -> bytes:
    """Drops the codes of ASS, which other kinds of subtitles borrow."""
    text = re.sub(rb"\{\\[^{}]*\}", b"", text)
    return re.sub(rb"\\[Nn]", b"\n", text).replace(rb"\h", b" ")
