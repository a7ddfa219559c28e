"""Paints one still picture from its file into its output file."""

import contextlib
import os
from pathlib import Path

from PIL import Image

from style import formats
from style.errors import shown
from style.images import decode, encode, metadata
from style.jobs import likeness
from style.jobs.job import FileResult, Worker
from style.jobs.target import Target
from style.options import OutputOptions
from style.pipeline import masks, record
from style.pipeline.stylizer import Stylizer


def paint(worker: Worker, target: Target, temp_path: Path, output: OutputOptions) -> FileResult:
    """Writes to `temp_path` the file that will be the target."""
    stylizer, as_frame = worker.stylizer, worker.as_frame
    least_size = (lambda size: size) if as_frame else stylizer.least_size
    source, format, longest = target.source, formats.of_output(target.path), stylizer.options.size
    with decode.opened(source) as file:
        size = decode.fitted(file.size, longest)
        encode.check_fits(stylizer.output_size(size), format, source)
        with worker.limiter.taken(max(size[0] * size[1], file.width * file.height)):
            original = metadata.read(file, source)
            photo, size = decode.decode_reduced(file, source, longest, least_size)
            kept = original.kept(stylizer.output_size(size), format, output, record.settings_text(stylizer, output))
            notes = [*decode.notes(file, source), *kept.notes, *_notes(stylizer, photo, source, format)]
            if photo is not file:
                file.close()  # frees its pixels
            known = likeness.of_photo(original, photo)
            painted = as_frame(photo) if as_frame else stylizer(photo, size, wraps=original.is_360)
            encode.encode(painted, temp_path, format, output.quality, kept)
    if output.metadata != "none" and not (known.taken and format.tags):
        _copy_date(source, temp_path)
    for note in notes:
        worker.reporter.note(note)
    return FileResult(likeness=known)


def _notes(stylizer: Stylizer, photo: Image.Image, source: Path, format: formats.Format) -> list[str]:
    notes = []
    if any(masks.is_other_shape(mask, photo.size) for name in masks.OPTIONS if (mask := getattr(stylizer, name))):
        notes.append(f"the mask has another shape than {shown(source)}, so it was stretched. Check that it is right.")
    if photo.mode == "RGBA" and not format.alpha:
        notes.append(f"{shown(source)} is on white, as {format.name} has no transparency. PNG would keep it.")
    return notes


def _copy_date(source: Path, copy: Path) -> None:
    """Gives a copy its source's file date, by which photo libraries sort a picture that has no other."""
    with contextlib.suppress(OSError):  # some network disks do not allow it
        status = source.stat()
        os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
