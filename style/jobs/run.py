"""Carries out a job by the kind of its target, or says what it would do."""

import time
from pathlib import Path
from typing import Any

from style.jobs import clip, numbered, photo
from style.jobs.folder import run as folder
from style.jobs.job import Failure, Forecast, Job, Summary, Worker
from style.jobs.memory import MemoryLimiter, memory_errors
from style.jobs.unused import unused_options
from style.system.replacing import check_replaceable, is_vacant, replacing
from style.system.threads import usable_cores


def run(job: Job) -> dict[str, Any]:
    """Paints, and returns the record that --json prints."""
    started = time.monotonic()
    job.reporter.check()
    with memory_errors(job.target.source):
        summary = {"folder": folder.paint, "numbered": numbered.paint}.get(job.target.kind, _paint_file)(job)
    return {
        "device": job.device,
        **vars(summary),
        "failed": [failure.as_record() for failure in summary.failed],
        "output": str(job.target.path),
        "seconds": round(time.monotonic() - started, 3),
    }


def forecast(job: Job) -> Forecast:
    """Refuses what `run` would refuse even with `overwrite`, and counts. Writes nothing."""
    return {"folder": folder.forecast, "numbered": numbered.forecast}.get(job.target.kind, _forecast_file)(job)


def _inputs(job: Job) -> list[Path]:
    return [*(job.target.sequence.files if job.target.sequence else job.target.inputs), *job.references]


def _paint_file(job: Job) -> Summary:
    target, output, reporter = job.target, job.output, job.reporter
    keep_earlier = not target.is_named
    writing = replacing(target.path, output.overwrite, _inputs(job), keep_earlier=keep_earlier, tell=reporter.info)
    with clip.resumable(target), writing as temp_path:
        worker = Worker(job.lone_stylizer(), MemoryLimiter(1, usable_cores(), reporter.check), reporter)
        for note in unused_options(target, output):
            reporter.note(note)
        paint = photo.paint if target.kind == "photo" else clip.paint
        damage = paint(worker, target, temp_path, output).damage
    if damage:
        reporter.error(damage)
    return Summary(painted=1, failed=[Failure(target.source, damage, partial=True)] if damage else [])


def _forecast_file(job: Job) -> Forecast:
    check_replaceable(job.target.path, True, _inputs(job))
    if job.target.kind != "photo":
        clip.check_span(job.target, job.output)
    return Forecast(new=1) if is_vacant(job.target.path) else Forecast(replaced=1, must_replace=True)
