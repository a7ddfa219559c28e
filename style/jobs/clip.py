"""Paints one clip, or numbered frames into one clip."""

from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

from style.errors import StyleError
from style.images import formats
from style.images.scan import scan
from style.jobs.file import check_single
from style.options import OutputOptions
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter
from style.system.extras import require
from style.system.files import atomic_write


def handles(inputs: list[Path], out: Path | None, into_folder: bool, output: OutputOptions) -> bool:
    """Whether this call is for `run`, rather than for a picture file or a folder."""
    if out and output.frames and formats.is_video(out):
        return True
    one_file = len(inputs) == 1 and not inputs[0].is_dir() and not into_folder
    return one_file and formats.is_video(inputs[0]) and not formats.of_content(inputs[0])


def run(
    load: Callable[[], Stylizer],
    inputs: list[Path],
    out: Path | None,
    into_folder: bool,
    output: OutputOptions,
    reporter: Reporter,
) -> dict[str, Any]:
    """Returns its part of the record that --json prints."""
    require("av", "video", "video")
    from style.video.clips import paint_clip
    from style.video.frames import frame_order, paint_frames_as_clip

    out = out or Path(f"out.{output.format or 'mp4'}")
    if output.frames and not formats.is_video(inputs[0]):
        frames = sorted((source for source, _ in scan(inputs).pictures), key=frame_order)
        if not frames:
            raise StyleError(f"there are no pictures in {inputs[0]}. Pass the folder that holds the frames.")
        check_single(frames, out, output)
        stylizer, rate = load(), Fraction(output.fps or 25).limit_denominator(1001)
        with atomic_write(out) as temp_path:
            paint_frames_as_clip(stylizer, frames, out, temp_path, rate, output, reporter.frames)
    else:
        check_single(inputs, out, output)
        stylizer = load()
        with atomic_write(out) as temp_path:
            result = paint_clip(stylizer, inputs[0], out, temp_path, output, reporter.frames)
        for note in result.notes:
            reporter.note(note)
    return {"painted": 1, "output": str(out)}
