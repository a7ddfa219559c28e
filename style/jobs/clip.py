"""Paints one clip, animation or sequence of frames into a video, an animation or a still."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from style import formats
from style.errors import named, shown
from style.images import decode, encode
from style.jobs.job import Failure, Job
from style.jobs.look import find_checkpoint
from style.jobs.target import Target
from style.options import OutputOptions
from style.pipeline.record import settings_text
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter
from style.system.extras import require
from style.system.files import check_writable, file_lock
from style.video import resume
from style.video.animations import Animation, check_room, paint_animation
from style.video.frames import NumberedFrames
from style.video.source import FrameSource
from style.video.temporal import TemporalStylizer


def paint(job: Job, stylizer: Stylizer, temp_path: Path) -> Failure | None:
    """Writes to `temp_path` the file that will be the job's target. Returns as `report_on` does.

    A video's caller holds `resumable`.
    """
    target, output, reporter = job.target, job.output, job.reporter
    reporter.note(*target.sequence.notes if target.sequence else ())
    with job.limiter.taken(_held_pixels(job, stylizer), reporter), open_source(job) as source:
        if target.kind == "video":
            require("av", "video", "video")
            from style.video.clips import paint_video

            checkpoint_for = functools.partial(find_checkpoint, job, stylizer, target.path)
            paint_video(stylizer, source, target.path, temp_path, checkpoint_for, output, reporter)
        elif target.kind == "still":
            frame, format = _still_frame(source, output), formats.of_output(target.path)
            encode.check_fits(stylizer.output_size(frame.size), format, source.path)
            is_fine = stylizer.options.faces or stylizer.detail is not None  # which no moving clip can be
            painted = stylizer(frame) if is_fine else TemporalStylizer(stylizer, steady=False)(frame)
            write_frame(painted, temp_path, format, source, stylizer, output)
        else:
            paint_animation(stylizer, source, temp_path, formats.of_output(target.path), output, reporter)
            source.note_silence(formats.of_output(target.path).name)
    return report_on(source, reporter)


@contextlib.contextmanager
def open_source(job: Job) -> Iterator[FrameSource]:
    """The frames of the job's source."""
    target, longest, output = job.target, job.picture.size, job.output
    if target.sequence:
        yield NumberedFrames(target.source, target.sequence.files, longest, output)
    elif target.content == "animation":
        with decode.opened(target.source) as file:
            yield Animation(file, target.source, longest, output, as_played=target.kind == "video")
    else:
        yield open_video(target.source, longest, output)


def open_video(path: Path, longest: int | None, output: OutputOptions) -> FrameSource:
    require("av", "video", "video")
    from style.video.reader import Clip

    return Clip(path, longest, output)


def check_span(job: Job) -> None:
    """Refuses a source that cannot be read, or has no frame from `start` to `end`."""
    with open_source(job) as source:
        _ = _still_frame(source, job.output) if job.target.kind == "still" else source.first


@contextlib.contextmanager
def resumable(target: Target) -> Iterator[None]:
    """Keeps other runs away from a video's stored work, and removes it once the block has put the video in place."""
    if target.kind != "video":
        yield
        return
    work = resume.folder_for(target.path)
    check_writable(target.path.parent)
    check_writable(work)
    with contextlib.ExitStack() as afterwards, file_lock(work / "lock", target.path):
        afterwards.callback(resume.tidy, target.path)  # Windows cannot remove a lock that is held
        yield
    resume.discard(target.path)


def write_frame(
    painted: Image.Image,
    path: Path,
    format: formats.Format,
    source: FrameSource,
    stylizer: Stylizer,
    output: OutputOptions,
) -> None:
    """Writes one painted frame as a picture."""
    if painted.mode == "RGBA" and not format.alpha:
        source.note(f"is on white, as {format.name} has no transparency. PNG would keep it.")
    kept = source.original.for_output(painted.size, format, output, settings_text(stylizer, output))
    source.notes += [note for note in kept.notes if note not in source.notes]
    encode.encode(painted, path, format, output.quality, kept)


def report_on(source: FrameSource, reporter: Reporter) -> Failure | None:
    """Gives the source's notes, and returns its failure if it was painted only in part."""
    reporter.note(*source.notes)
    message = f"{shown(source.path)} {source.damage}. What is there was painted; copy or export it again."
    return Failure(source.path, message, partial=True) if source.damage else None


def _held_pixels(job: Job, stylizer: Stylizer) -> int:
    """The pixels of an animation that stays one, and so is held whole. Refuses too many before any is decoded."""
    target, output = job.target, job.output
    if not target.kind == target.content == "animation":
        return 0
    with decode.opened(target.source) as file, decode.reading(target.source):
        count, size = decode.frame_count(file), decode.fitted(file.size, stylizer.options.size)
        if not output.start and output.end is None:
            check_room(target.source, count, stylizer.output_size(size))
        return max(count * size[0] * size[1], file.width * file.height)


def _still_frame(source: FrameSource, output: OutputOptions) -> Image.Image:
    time = output.start
    if time is None:  # many clips begin in black
        time = source.length / 2
        source.note(f"gives one frame, from its middle at {time:.2f} s. Choose another with {named('start')}.")
    frame, until = source.still(time)
    if output.start and until <= time:
        raise source.nothing_there(until)
    return frame
