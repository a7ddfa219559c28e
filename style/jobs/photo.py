"""Paints one still picture from its file into its output file."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from style import formats
from style.errors import shown
from style.images import decode, encode, metadata
from style.jobs import likeness
from style.jobs.job import Job
from style.pipeline import masks, record
from style.pipeline.stylizer import Stylizer

AsFrame = Callable[[Image.Image], Image.Image] | None  # paints a photo that is one of a sequence


def paint(job: Job, stylizer: Stylizer, temp_path: Path, as_frame: AsFrame = None) -> likeness.Likeness:
    """Writes to `temp_path` the file that will be the job's target. Returns what the photo can be known by."""
    source, format = job.target.source, formats.of_output(job.target.path)
    output, longest = job.output, job.picture.size
    least_size = (lambda size: size) if as_frame else stylizer.least_size
    with decode.opened(source) as file:
        size = decode.fitted(file.size, longest)
        encode.check_fits(stylizer.output_size(size), format, source)
        with job.limiter.taken(max(size[0] * size[1], file.width * file.height), job.reporter):
            original = metadata.read(file, source)
            photo, size = decode.decode_reduced(file, source, longest, least_size)
            settings = record.settings_text(stylizer, output)
            kept = original.for_output(stylizer.output_size(size), format, output, settings)
            notes = [*decode.notes(file, source), *kept.notes, *_notes(stylizer, photo, source, format)]
            if photo is not file:
                file.close()  # frees its pixels
            known = likeness.of_photo(original, photo)
            painted = as_frame(photo) if as_frame else stylizer(photo, size, wraps=original.is_360)
            encode.encode(painted, temp_path, format, output.quality, kept)
    if output.metadata != "none" and not (known.taken and format.tags):
        _copy_date(source, temp_path)
    job.reporter.note(*notes)
    return known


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
