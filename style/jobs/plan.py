"""Decides what a folder run has to do."""

import functools
import hashlib
import os
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from style.errors import StyleError, named, reason
from style.jobs.listing import Entry, Listing
from style.jobs.settings import Settings
from style.options import OutputOptions
from style.pipeline import masks
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter
from style.system.files import long_path
from style.system.journal import Journal, Record, Stamp, checksum, stamp


@dataclass(frozen=True)
class Task:
    """An entry that is to be painted."""

    entry: Entry
    stamp: Stamp
    origin: tuple[str, str]  # a digest of the source's folder, and its name
    settings: Settings
    mask: Path | None


@dataclass
class Summary:
    painted: int = 0
    already_finished: int = 0
    skipped: int = 0
    failed: list[tuple[Path, str]] = field(default_factory=list)


def began_with_fixed_strokes(journal: Journal, stylizer: Stylizer, output: OutputOptions) -> bool:
    """Whether release 0.1.0, whose default stroke was 1, began this folder with the same settings."""
    if stylizer.options.stroke is not None or not stylizer.model.architecture.scale_strokes:
        return False

    def is_old(record: Record) -> bool:
        return record["format"] == 1 or record.get("fixed_strokes") is True

    names = [name for name, records in journal.records.items() if any(map(is_old, records))]
    if not names:
        return False
    settings = Settings(stylizer.with_options(replace(stylizer.options, stroke=1)), output)
    for name in names:
        if any(map(settings.accepts, filter(is_old, journal.records[name]))):
            try:
                if any(map(settings.accepts, filter(is_old, journal.records_of(Path(name))))):
                    return True
            except OSError:
                continue
    return False


class Planner:
    """Compares entries with the journal."""

    def __init__(self, journal: Journal, stylizer: Stylizer, output: OutputOptions, reporter: Reporter) -> None:
        self._journal, self._overwrite, self._reporter = journal, output.overwrite, reporter
        self._settings = Settings(stylizer, output)
        self._masks = stylizer.options.mask if masks.is_folder(stylizer.options.mask) else None
        self._folder_digest = functools.cache(_folder_digest)
        self._told_of_versions = False

    def unfinished(self, entries: list[Entry], listing: Listing, summary: Summary) -> list[Task]:
        """The entries that are to be painted. The rest are counted in `summary`."""
        present = {self._origin(entry.source) for entry in listing.entries}
        compared, moves = [], Counter[tuple[str, str]]()
        for entry in entries:
            self._reporter.check()
            try:
                task, records = self._task(entry), self._journal.records_of(entry.name)
                compared.append((task, records, _same_photo(task, records, moves)))
            except OSError as error:
                where = error.filename or entry.source
                summary.failed.append((entry.source, f"cannot read {where}: {reason(error)}. Check that it is there."))
            except StyleError as error:
                summary.failed.append((entry.source, str(error)))
        tasks, moved, earlier = [], [], 0
        for task, records, same in compared:
            if finished := [record for record in same if task.settings.accepts(record)]:
                summary.already_finished += 1
                earlier += not any(map(task.settings.is_exactly, finished))
                if not any(_origin_of(record, task) == task.origin for record in finished):
                    last = finished[-1]
                    moved.append(last | {"source": task.stamp, "origin": [*task.origin, last["origin"][2]]})
            elif objection := self._objection(task, records, bool(same), listing, present, moves):
                summary.failed.append((task.entry.source, objection))
            else:
                tasks.append(task)
        if moved:
            self._journal.append(moved)
        self._tell_of_versions(earlier, bool(tasks))
        return tasks

    def _origin(self, source: Path) -> tuple[str, str]:
        return self._folder_digest(source.parent), source.name

    def _task(self, entry: Entry) -> Task:
        mask = self._masks and masks.find(self._masks, entry.place)
        settings = self._settings.for_file(entry.is_clip, mask)
        return Task(entry, stamp(entry.source), self._origin(entry.source), settings, mask)

    def _objection(
        self,
        task: Task,
        records: list[Record],
        same_photo: bool,
        listing: Listing,
        present: set[tuple[str, str]],
        moves: Counter[tuple[str, str]],
    ) -> str | None:
        """Why the file that has the task's output name must stay, if it must."""
        path = self._journal.folder / task.entry.name
        if task.entry.name in listing.protected and not records:
            return f"{path} was edited and lies among the originals, so it is kept. Move it."
        if self._overwrite or same_photo or not os.path.lexists(long_path(path)):
            return None
        if not records:
            empty = os.path.isfile(long_path(path)) and os.path.getsize(long_path(path)) == 0
            fix = f"Move it, or pass {named('overwrite')}."
            return None if empty else f"{path} was made or edited elsewhere, so it is kept. {fix}"
        for folder, name in (_origin_of(record, task) for record in records):
            # Either its source gets another output in this run, or the source was edited after its folder moved.
            if (folder, name) in present or (name == task.origin[1] and moves[folder, task.origin[0]] > 0):
                return None
        return (
            f"{path} was painted from another file than {task.entry.source}, so it is kept. "
            f"Choose another folder with {named('output')}, or pass {named('overwrite')}."
        )

    def _tell_of_versions(self, earlier: int, unfinished: bool) -> None:
        if not earlier or self._told_of_versions:
            return
        self._told_of_versions = unfinished
        style = " or ".join(filter(None, self._settings.styles))
        rest = ", and the rest will look different" if unfinished else ""
        self._reporter.note(
            f"an earlier version of {style} painted {earlier} of the files in {self._journal.folder}. "
            f"They are kept{rest}. To have the present look throughout, paint into a new folder."
        )


def _folder_digest(folder: Path) -> str:
    """Stands for a source's folder, as progress files hold no local path."""
    return hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(folder)))).hexdigest()[:16]


def _origin_of(record: Record, task: Task) -> tuple[str, str]:
    """Format 1 holds no origin, and is taken on trust."""
    return task.origin if record["format"] == 1 else (record["origin"][0], record["origin"][1])


def _same_photo(task: Task, records: list[Record], moves: Counter[tuple[str, str]]) -> list[Record]:
    """The records that were made from the task's source as it is now, wherever it was then.

    For each old and new folder, `moves` counts the photos that are the same in both, less those that differ.
    """
    if here := [record for record in records if _origin_of(record, task) == task.origin]:
        return [record for record in here if record["source"] == task.stamp]
    same = [record for record in records if record["source"][0] == task.stamp[0]]
    total = same and checksum(task.entry.source)
    same = [record for record in same if record["origin"][2] == total]
    for folder in {record["origin"][0] for record in records}:
        moves[folder, task.origin[0]] += 1 if same else -1
    return same
