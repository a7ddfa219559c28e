"""Paints files, folders and clips."""

import os
import threading
from collections.abc import Callable, Iterable
from typing import Any

from style.api.models import resolve_model
from style.jobs.run import Job
from style.options import ModelOptions, OutputOptions, StyleOptions, split
from style.pipeline.stylizer import Stylizer
from style.progress import Progress, Reporter

PathLike = str | os.PathLike[str]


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
    source, style, written = split({"model": model, **options}, ModelOptions, StyleOptions, OutputOptions)
    reporter = Reporter(progress, cancel)

    def stylizers(most: int | None) -> list[Stylizer]:
        loaded = resolve_model(source, reporter)
        return [Stylizer(loaded, style, device, source.engine) for device in source.device[:most]]

    return Job(stylizers, source, written, reporter).run(inputs, output)
