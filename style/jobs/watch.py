"""Keeps a folder run going, and paints each photo once it has arrived whole."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from style.jobs.batch import BatchPainter
from style.jobs.listing import Entry, Listing
from style.progress import Reporter
from style.system.journal import Stamp, stamp

POLL_SECONDS = 0.5
# How long a file has been unchanged when it is tried. A transfer may stall, so only the last failure is reported.
TRIES_AT_SECONDS = (1, 4, 15)


@dataclass
class _Arrival:
    stamp: Stamp | None
    since: float
    tries: int = 0

    @property
    def is_due(self) -> bool:
        return self.tries < len(TRIES_AT_SECONDS) and time.monotonic() - self.since >= TRIES_AT_SECONDS[self.tries]


def watch(painter: BatchPainter, list_inputs: Callable[[], Listing], reporter: Reporter) -> NoReturn:
    """Paints what arrives. Ends only with Cancelled, Ctrl-C or a fault."""
    arrivals: dict[Entry, _Arrival] = {}
    unreadable: set[tuple[Path, str]] = set()
    while True:
        started, listing = time.monotonic(), list_inputs()
        arrivals = {entry: _updated(arrivals.get(entry), entry.source) for entry in listing.entries}
        pause = max(POLL_SECONDS, 4 * (time.monotonic() - started))  # listing a large tree must not take a core
        for _, message in set(listing.unreadable) - unreadable:
            reporter.error(message)
        unreadable = set(listing.unreadable)
        if due := {entry: arrival for entry, arrival in arrivals.items() if arrival.is_due}:
            _try(painter, due, listing, reporter)
        (reporter.cancel or threading.Event()).wait(pause)
        reporter.check()


def _updated(known: _Arrival | None, source: Path) -> _Arrival:
    try:
        now = stamp(source)
    except OSError:
        now = None
    return known if known and known.stamp == now else _Arrival(now, time.monotonic())


def _try(painter: BatchPainter, due: dict[Entry, _Arrival], listing: Listing, reporter: Reporter) -> None:
    summary = painter.paint(list(due), listing, lambda _: None)
    failed = dict(summary.failed)
    for entry, arrival in due.items():
        arrival.tries = arrival.tries + 1 if entry.source in failed else len(TRIES_AT_SECONDS)
        if entry.source in failed and arrival.tries == len(TRIES_AT_SECONDS):
            reporter.error(failed[entry.source])
    if summary.painted:
        reporter.info(f"Painted {summary.painted}. Watching for more.")
