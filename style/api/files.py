"""Paints files, folders and clips."""

import dataclasses
import threading
from collections.abc import Callable, Iterable
from typing import Any

from style.api.models import resolve_model
from style.errors import PathLike
from style.jobs import run
from style.jobs.job import Job
from style.jobs.target import resolve
from style.options import ModelOptions, OutputOptions, StyleOptions, split
from style.progress import Progress, Reporter


def paint_files(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    model: PathLike | None = None,
    *,
    progress: Callable[[Progress], object] | None = None,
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
    return Job(target, style, picture, written, reporter, lambda: resolve_model(style, reporter))
