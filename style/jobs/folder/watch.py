"""Keeps a folder run going, and paints each photo once it has arrived whole."""

import os
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from style.errors import shown
from style.images.sidecars import sidecars_of
from style.jobs.folder.batch import Batch
from style.jobs.folder.listing import Entry, list_inputs
from style.jobs.folder.plan import Planner
from style.jobs.job import Failure, Job, Summary
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter
from style.system.files import long_path
from style.system.journal import stamp

POLL_SECONDS = 0.5
# How long a file has been unchanged when it is tried. A transfer may stall, so only the last failure is reported.
TRIES_AT_SECONDS = (1, 4, 15)


@dataclass
class _Arrival:
    state: object  # changes when the photo or a sidecar does
    since: float
    tries: int = 0

    @property
    def is_due(self) -> bool:
        return self.tries < len(TRIES_AT_SECONDS) and time.monotonic() - self.since >= TRIES_AT_SECONDS[self.tries]


def watch(job: Job, planner: Planner, stylizers: list[Stylizer]) -> NoReturn:
    """Paints what arrives. Ends only with Cancelled, Ctrl-C or a fault."""
    arrivals: dict[Entry, _Arrival] = {}
    unreadable: set[Failure] = set()
    reporter = job.reporter
    reporter.info(f"Watching {', '.join(map(shown, job.target.inputs))} until stopped.")
    while True:
        started, listing = time.monotonic(), list_inputs(job)
        arrivals = {entry: _updated(arrivals.get(entry), entry.source) for entry in listing.entries}
        pause = max(POLL_SECONDS, 4 * (time.monotonic() - started))  # listing a large tree must not take a core
        for failure in set(listing.unreadable) - unreadable:
            reporter.error(failure.message)
        unreadable = set(listing.unreadable)
        if due := {entry: arrival for entry, arrival in arrivals.items() if arrival.is_due}:
            plan = planner.plan(list(due), listing)
            Batch(job, stylizers, plan, on_failure=lambda _: None).paint()
            _count_tries(due, plan.summary, reporter)
        (reporter.cancel or threading.Event()).wait(pause)
        reporter.check()


def _updated(known: _Arrival | None, source: Path) -> _Arrival:
    try:
        now = [(stamp(path), os.stat(long_path(path)).st_ctime_ns) for path in (source, *sidecars_of(source))]
    except OSError:
        now = None
    return known if known and known.state == now else _Arrival(now, time.monotonic())


def _count_tries(due: dict[Entry, _Arrival], summary: Summary, reporter: Reporter) -> None:
    failed = {failure.source: failure.message for failure in summary.failed}
    for entry, arrival in due.items():
        arrival.tries = arrival.tries + 1 if entry.source in failed else len(TRIES_AT_SECONDS)
        if entry.source in failed and arrival.tries == len(TRIES_AT_SECONDS):
            reporter.error(failed[entry.source])
    if summary.painted:
        reporter.info(f"Painted {summary.painted}. Watching for more.")
