"""Animated GIF, WebP, PNG and AVIF, with their delays, looping and transparency."""

from pathlib import Path
from typing import Any

from PIL import Image

from style.errors import StyleError, named
from style.images import decode, encode
from style.images.formats import Format
from style.options import OutputOptions
from style.pipeline.stylizer import Stylizer
from style.progress import FileResult, FrameProgress
from style.video.temporal import TemporalStylizer


def paint_animation(
    stylizer: Stylizer,
    file: Image.Image,
    source: Path,
    temp_path: Path,
    target: Format,
    output: OutputOptions,
    progress: FrameProgress,
) -> FileResult:
    """Pillow's writers want all frames at once, so an animation has the pixel limit of one photo."""
    first = 1 if file.info.get("default_image") else 0  # an APNG's poster is not part of its animation
    count = decode.frame_count(file) - first
    width, height = decode.fitted(file.size, stylizer.options.size)
    encode.check_fits((width, height), target, source)
    if count * width * height > decode.MAX_PIXELS:
        raise StyleError(
            f"{source} has too many pixels in its {count} frames. Lower {named('size')}, or convert it to a video."
        )
    painter, plays = TemporalStylizer(stylizer, not output.no_steady), _plays(file)
    frames, delays = [], []
    for index in range(count):
        with decode.reading(source):
            file.seek(first + index)
        frames.append(painter(decode.decode(file, source, stylizer.options.size)))
        delays.append(file.info.get("duration", 100))
        progress(index + 1, count)
    transparent = any(frame.mode == "RGBA" for frame in frames)
    frames = [encode.prepared(frame.convert("RGBA") if transparent else frame, target) for frame in frames]
    options: dict[str, Any] = {"duration": delays if target.name == "PNG" else list(map(round, delays)), "loop": plays}
    if target.name == "GIF":
        options.update(disposal=2 if transparent else 1, loop=None if plays == 1 else max(0, plays - 1))
    with open(temp_path, "w+b") as out:
        frames[0].save(
            out, save_all=True, append_images=frames[1:], **encode.options(target, output.quality), **options
        )
    return FileResult([])


def _plays(file: Image.Image) -> int:
    """How often it plays, with 0 for ever. GIF alone counts the repeats after the first."""
    if file.format != "GIF":
        return int(file.info.get("loop", 0))
    repeats = file.info.get("loop")
    return 1 if repeats is None else repeats and repeats + 1
