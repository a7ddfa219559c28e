"""Paints files, folders and clips, and reads a frame or the settings from one."""

import dataclasses
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

from PIL import Image

from style.errors import PathLike, StyleError, shown
from style.jobs import run
from style.jobs.clip import open_video
from style.jobs.job import Job
from style.jobs.target import resolve
from style.options import ModelOptions, OutputOptions, StyleOptions, fields, split
from style.pipeline import record
from style.progress import OnProgress, Reporter
from style.system.files import long_path
from style.system.scan import check_exists
from style.video.temporal import refuse_finer_strokes


def paint_files(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    model: PathLike | None = None,
    *,
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Does all that `generate` does, and returns the record that its --json prints.

    `options` have their flags' names, and -g is `device`. Setting `cancel` raises Cancelled; the same call carries on.
    """
    return run.run(_job(inputs, output, {"model": model, **options}, Reporter(progress, cancel)))


def plan_files(
    inputs: PathLike | Iterable[PathLike], output: PathLike | None = None, model: PathLike | None = None, **options: Any
) -> dict[str, Any]:
    """Says what `paint_files` would do, and writes nothing. Raises what it would raise even with `overwrite`.

    Returns the `kind` and the path of the `output`, and counts of files: `new` would be painted, `finished` are done,
    and `replaced` are in the way. `must_replace` is False if the call could go on and leave those as they are.
    """
    job = _job(inputs, output, {"model": model, **options, "overwrite": False}, Reporter(lambda _: None))
    return {"kind": job.target.kind, "output": str(job.target.path), **dataclasses.asdict(run.forecast(job))}


def _job(inputs: object, output: object, options: dict[str, Any], reporter: Reporter) -> Job:
    style, picture, written = split(options, ModelOptions, StyleOptions, OutputOptions)
    target = resolve(inputs, output, written)
    if target.kind in ("animation", "video", "numbered"):
        refuse_finer_strokes(picture)  # before the face detector is downloaded
    return Job(target, style, picture, written, reporter)


def read_frame(clip: PathLike, seconds: float | str = 0, size: int | None = None) -> Image.Image:
    """Returns the frame that shows at `seconds`, as it would be painted: upright, deinterlaced and tone-mapped.

    `size` scales its longest side. `info["clip_seconds"]` is the clip's length. A later time gives the last frame.
    """
    path = fields.checked("clip", clip, fields.path)
    output, picture = split({"start": seconds, "size": size}, OutputOptions, StyleOptions)
    check_exists(path)
    source = open_video(path, picture.size, OutputOptions())
    image = source.still(output.start or 0)[0]
    image.info["clip_seconds"] = source.length
    return image


def read_settings(file: PathLike | bytes | BinaryIO) -> dict[str, Any] | None:
    """Returns the record in a picture or clip that `paint_files` wrote, or None if the file has none.

    Its keys include `style`, `version`, and `options`, which holds those that differed from their defaults.
    """
    given = fields.checked("file", file, fields.picture)
    if isinstance(given, bytes):
        return record.with_own_names(record.read(Path("the picture"), given))
    if not isinstance(given, Path):
        raise StyleError(f"{type(file).__name__} holds no settings.", fix="Pass a path, a binary file or its bytes.")
    check_exists(given)
    if long_path(given).is_dir():
        raise StyleError(f"{shown(given)} is a folder.", fix=f"Name the files in it, such as {given / '*.jpg'}.")
    return record.with_own_names(record.read(long_path(given)))
