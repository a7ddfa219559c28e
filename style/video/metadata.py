"""Carries a clip's tags, chapters and timecode over to its painted copy."""

import re
from fractions import Fraction
from typing import Any

import av

from style.video.tracks import Window

_PRIVATE = ("location", "gps", "xyz")
_STALE = ("duration", "encoder", "timecode", "major_brand", "minor_version", "compatible_brands")
_TIMECODE = re.compile(r"(\d\d):(\d\d):(\d\d)([:;.])(\d{2,3})")


def kept_tags(container: Any, keep_gps: bool) -> dict[str, str]:
    """Those of the file as a whole. Its comment becomes the description, to make room for the record of settings."""
    private = () if keep_gps else _PRIVATE
    tags = {key.lower(): value for key, value in container.metadata.items()}
    if (comment := tags.pop("comment", None)) and '"chainer-style"' not in comment:
        tags.setdefault("description", comment)
    return {key: value for key, value in tags.items() if key not in _STALE and not any(map(key.count, private))}


def has_chapters(container: Any) -> bool:
    if hasattr(container, "chapters"):
        return bool(container.chapters())
    level = av.logging.get_level()  # PyAV 15 shows them only in FFmpeg's log, which is off
    av.logging.set_level(av.logging.INFO)
    try:
        return "Chapter #" in container.dumps_format()
    finally:
        av.logging.set_level(level)


def copy_chapters(source: Any, container: Any, window: Window) -> bool:
    """Copies those within the window. Returns False if this PyAV cannot."""
    if not hasattr(source, "chapters"):
        return False
    kept: list[dict[str, Any]] = []
    for chapter in source.chapters():
        start, end = (
            round((min(max(chapter[edge] * chapter["time_base"], window.start), window.end) - window.start) * 1000)
            for edge in ("start", "end")
        )
        if start < end:
            kept.append(chapter | {"id": len(kept) + 1, "start": start, "end": end, "time_base": Fraction(1, 1000)})
    container.set_chapters(kept)
    return True


def timecode_of(container: Any) -> str | None:
    tags = (each.metadata.items() for each in (*container.streams, container))
    return next((value for items in tags for key, value in items if key.lower() == "timecode"), None)


def advanced(timecode: str, frames: int, rate: Fraction) -> str | None:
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
