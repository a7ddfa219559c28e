"""Paints one clip, animation or set of numbered frames into a video, an animation, numbered frames or a still."""

import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from style import formats
from style.errors import StyleError, named
from style.images import decode, encode
from style.images.scan import check_not_original, scan
from style.jobs.checks import check_single, is_animation
from style.jobs.frames import frame_metadata, paint_numbered
from style.jobs.settings import settings_digest
from style.jobs.unused import as_notes
from style.options import OutputOptions
from style.options.output import CLIP_FORMATS, PICTURE_FORMATS
from style.pipeline import masks
from style.pipeline.stylizer import Stylizer
from style.progress import FileResult, FrameProgress, Progress, Reporter
from style.system.extras import require
from style.system.files import atomic_write, check_writable, file_lock
from style.video import resume
from style.video.animations import Animation, check_room, paint_animation
from style.video.frames import NumberedFrames
from style.video.source import Source
from style.video.temporal import TemporalStylizer

_ANIMATIONS = (".gif", ".webp", ".apng")  # a clip gives a still for any other picture's ending
_PATTERN = re.compile(r"%0\d+d")


def handles(inputs: list[Path], out: Path | None, into_folder: bool, output: OutputOptions) -> bool:
    """Whether this call is for `run`, rather than for a picture file or a folder."""
    ending = _named(out, output).suffix.lower()
    to_video = formats.is_video(Path(f"out{ending}")) and bool(out or output.format)
    if len(inputs) > 1 or inputs[0].is_dir():
        return bool(out and output.frames and not into_folder and (formats.is_video(out) or ending in _ANIMATIONS))
    if formats.is_clip(inputs[0]):
        return not into_folder or output.format in PICTURE_FORMATS
    if into_folder:
        return False
    return to_video or ((output.start is not None or output.end is not None) and is_animation(inputs[0]))


def _named(out: Path | None, output: OutputOptions, default: str = "mp4") -> Path:
    if out and (out.suffix or not output.format):
        return out
    return (out or Path("out")).with_suffix(f".{output.format or default}")


def run(
    load: Callable[[], Stylizer],
    inputs: list[Path],
    out: Path | None,
    into_folder: bool,
    output: OutputOptions,
    reporter: Reporter,
) -> dict[str, Any]:
    """Returns its part of the record that --json prints."""
    known = formats.of_content(inputs[0])
    default = "mov" if output.is_prores else known.extensions[0][1:] if known else "mp4"
    out = out if out and into_folder else _named(out, output, default)
    files = None
    if len(inputs) > 1 or inputs[0].is_dir():
        files = _frame_files(inputs)
    if not into_folder:
        _check_output(files or inputs, out, output)
    stylizer = load()
    if isinstance(stylizer.options.mask, Path):
        check_not_original(out, [stylizer.options.mask])
    if masks.is_folder(stylizer.options.mask):
        stylizer = stylizer.for_photo(Path(inputs[0].name))
        if stylizer.mask is None:
            reporter.note(f"{inputs[0]} has no mask in that folder, so all of it is painted.")
    with _opened(inputs[0], files, stylizer, out, output) as source:
        for note in _unused(source, out, into_folder, output):
            reporter.note(note)
        if into_folder:
            painted = paint_numbered(stylizer, source, out, output, reporter)
        else:
            with _resumable(out), atomic_write(out) as temp_path:
                _paint(stylizer, source, out, temp_path, output, reporter)
            painted = True
    failed = []
    if damage := _conclude(source, reporter):
        reporter.error(damage)
        failed.append({"file": str(source.path), "error": damage})
    return {"painted": int(painted), "already_finished": int(not painted), "failed": failed, "output": str(out)}


def paint_into(
    stylizer: Stylizer, path: Path, out: Path, temp_path: Path, output: OutputOptions, progress: FrameProgress
) -> FileResult:
    """Paints a clip or an animation of a larger job, which renames `temp_path` and then calls `resume.discard`."""
    notes = []

    def received(event: Progress) -> None:
        if event.kind == "note":
            notes.append(event.message)
        elif event.kind == "advance":
            progress(event.done, event.total)

    reporter = Reporter(received)
    with _opened(path, None, stylizer, out, output) as source:
        try:
            _paint(stylizer, source, out, temp_path, output, reporter)
        except BaseException:
            resume.tidy(out)
            raise
    return FileResult(notes, _conclude(source, reporter))


def _frame_files(inputs: list[Path]) -> list[Path]:
    found = scan(inputs)
    if found.unreadable:
        raise StyleError(found.unreadable[0][1])
    if not found.pictures:
        raise StyleError(f"there are no pictures in {inputs[0]}. Pass the folder that holds the frames.")
    return [path for path, _ in found.pictures]


def _check_output(sources: list[Path], out: Path, output: OutputOptions) -> None:
    if out.suffix.lower() not in formats.BY_EXTENSION:
        require("av", "video", "video")
        from style.video.writer import check_name

        check_name(out, output.codec)
    elif _PATTERN.search(out.name):
        raise StyleError(
            f"{out.name} would be one picture. For numbered frames, give {named('output')} a folder such as frames/, "
            f"and {named('format')} {out.suffix[1:]}."
        )
    check_single(sources, out, output)


@contextlib.contextmanager
def _opened(
    path: Path, files: list[Path] | None, stylizer: Stylizer, out: Path, output: OutputOptions
) -> Iterator[Source]:
    longest = stylizer.options.size
    if files:
        yield NumberedFrames(path, files, longest, output)
    elif formats.of_content(path):
        with decode.opened(path) as file:
            with decode.reading(path):
                if not decode.is_animation(file):
                    raise StyleError(f"cannot write a picture as {out.name}. End the name in .jpg or .png.")
                known, whole = formats.BY_EXTENSION.get(out.suffix.lower()), not output.start and output.end is None
                if known and known.animated and whole:  # before every frame is decoded
                    size = stylizer.output_size(decode.fitted(file.size, longest))
                    check_room(path, decode.frame_count(file), size)
            yield Animation(file, path, longest, output, as_played=formats.is_video(out))
    else:
        require("av", "video", "video")
        from style.video.reader import Clip

        yield Clip(path, longest, output)


@contextlib.contextmanager
def _resumable(out: Path) -> Iterator[None]:
    """Keeps other runs away from the stored work, and removes it once the block has put a video in place."""
    if not formats.is_video(out):
        yield
        return
    check_writable(resume.folder_for(out))
    finished = locked = False
    try:
        with file_lock(resume.folder_for(out) / "lock", out):
            locked = True
            yield
            finished = True
    finally:  # Windows cannot remove a lock that is held
        if locked:
            resume.discard(out) if finished else resume.tidy(out)


def _is_still(source: Source, out: Path) -> bool:
    if isinstance(source, Animation):
        return not formats.is_video(out) and not formats.of_output(out).animated
    return not formats.is_video(out) and out.suffix.lower() not in _ANIMATIONS


def _paint(
    stylizer: Stylizer, source: Source, out: Path, temp_path: Path, output: OutputOptions, reporter: Reporter
) -> None:
    if formats.is_video(out):
        require("av", "video", "video")
        from style.video.clips import paint_video

        paint_video(stylizer, source, out, temp_path, settings_digest(stylizer, output), output, reporter)
    elif _is_still(source, out):
        _paint_still(stylizer, source, temp_path, formats.of_output(out), output)
    else:
        paint_animation(stylizer, source, temp_path, formats.of_output(out), output, reporter)
        source.note_silence(formats.of_output(out).name)


def _paint_still(
    stylizer: Stylizer, source: Source, temp_path: Path, target: formats.Format, output: OutputOptions
) -> None:
    """One frame, as it would look in the painted clip."""
    time = output.start
    if time is None:  # many clips begin in black
        time = source.length / 2
        source.note(f"gives one frame, from its middle at {time:.2f} s. Choose another with {named('start')}.")
    frame, until = source.still(time)
    if output.start and until <= time:
        raise source.nothing_there(until)
    encode.check_fits(stylizer.output_size(frame.size), target, source.path)
    if frame.mode == "RGBA" and not target.alpha:
        source.note(f"is on white, as {target.name} has no transparency. PNG would keep it.")
    painted = TemporalStylizer(stylizer, steady=False)(frame)
    encode.encode(painted, temp_path, target, output.quality, frame_metadata(stylizer, output))


def _conclude(source: Source, reporter: Reporter) -> str | None:
    """Gives the source's notes, and returns the message about its damage."""
    for note in source.notes:
        reporter.note(note)
    return source.damage and f"{source.path} {source.damage}. What is there was painted; copy or export it again."


def _unused(source: Source, out: Path, into_folder: bool, output: OutputOptions) -> list[str]:
    """A note for each option that was given but changes nothing."""
    reasons = dict.fromkeys(["clips"] if into_folder else ["clips", "overwrite"], "it is for folders")
    if not into_folder and not _is_still(source, out):
        reasons["dpi"] = "a clip has no resolution"
    if not isinstance(source, NumberedFrames):
        reasons |= {"fps": "a clip keeps its own timing", "frames": "it is for folders"}
    if into_folder or not formats.is_video(out):
        reasons |= {"codec": f"it is for {', '.join(CLIP_FORMATS[:3])}", "keep_gps": "no location is written to frames"}
        if not into_folder and _is_still(source, out):
            reasons |= dict.fromkeys(["end", "no_steady"], "a still is one frame")
    elif output.is_prores:
        reasons["quality"] = "ProRes has no such setting"
    return as_notes(reasons, output)
