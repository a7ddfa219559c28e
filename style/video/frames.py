"""Treats numbered picture files as one clip."""

import re
from fractions import Fraction
from pathlib import Path

from style.images import decode
from style.options import OutputOptions
from style.pipeline.stylizer import Stylizer
from style.progress import FrameProgress
from style.video.temporal import TemporalStylizer


def frame_order(path: Path) -> list[str | int]:
    """Sorts frame2 before frame10."""
    return [int(part) if index % 2 else part.lower() for index, part in enumerate(re.split(r"(\d+)", path.as_posix()))]


def paint_frames_as_clip(
    stylizer: Stylizer,
    frames: list[Path],
    name: Path,
    temp_path: Path,
    rate: Fraction,
    output: OutputOptions,
    progress: FrameProgress,
) -> None:
    from style.video.writer import FrameWriter, open_container

    painter = TemporalStylizer(stylizer, not output.no_steady)
    size = decode.read_rgb(frames[0], stylizer.options.size).size
    with open_container(name, temp_path) as container:
        writer = FrameWriter(container, size, rate, 1 / rate, output.quality)
        for index, path in enumerate(frames):
            writer.write(painter(decode.read_rgb(path, stylizer.options.size).resize(size)), index, 1)
            progress(index + 1, len(frames))
        writer.finish()
