"""Carries out a job by the kind of its target, or says what it would do."""

import time
from pathlib import Path
from typing import Any

from style.errors import shown
from style.jobs import clip, numbered, photo
from style.jobs.folder import run as folder
from style.jobs.job import Forecast, Job, Summary
from style.jobs.memory import memory_errors
from style.system.replacing import check_replaceable, is_vacant, replacing


def run(job: Job) -> dict[str, Any]:
    """Paints, and returns the record that --json prints."""
    started = time.monotonic()
    job.reporter.check()
    with memory_errors(job.target.source):
        summary = {"folder": folder.paint, "numbered": numbered.paint}.get(job.target.kind, _paint_file)(job)
    failed = [
        {"file": shown(failure.source), "error": failure.message} | ({"partial": True} if failure.partial else {})
        for failure in summary.failed
    ]
    seconds = round(time.monotonic() - started, 3)
    return {"device": job.device, **vars(summary), "failed": failed, "output": str(job.target.path), "seconds": seconds}


def forecast(job: Job) -> Forecast:
    """Refuses what `run` would refuse even with `overwrite`, and counts. Writes nothing."""
    return {"folder": folder.forecast, "numbered": numbered.forecast}.get(job.target.kind, _forecast_file)(job)


def _inputs(job: Job) -> list[Path]:
    return [*(job.target.sequence.files if job.target.sequence else job.target.inputs), *job.references]


def _paint_file(job: Job) -> Summary:
    target, reporter, damage = job.target, job.reporter, None
    keep_earlier = not target.is_named
    writing = replacing(target.path, job.output.overwrite, _inputs(job), keep_earlier=keep_earlier, tell=reporter.info)
    with clip.resumable(target), writing as temp_path:
        if target.kind == "photo":
            photo.paint(job, job.load_stylizer(), temp_path)
        else:
            damage = clip.paint(job, job.load_stylizer(), temp_path)
    if damage:
        reporter.error(damage.message)
    return Summary(painted=1, failed=[damage] if damage else [])


def _forecast_file(job: Job) -> Forecast:
    check_replaceable(job.target.path, True, _inputs(job))
    if job.target.kind != "photo":
        clip.check_span(job)
    return Forecast(new=1) if is_vacant(job.target.path) else Forecast(replaced=1, must_replace=True)
