"""Decides what a folder run has to do."""

import contextlib
import functools
import hashlib
import os
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from style.errors import StyleError, named, reason
from style.jobs.listing import Entry, Listing
from style.jobs.names import with_both_endings
from style.jobs.settings import Settings
from style.options import OutputOptions
from style.pipeline import masks
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter
from style.system.files import folded, long_path, real_path
from style.system.journal import Journal, Record, Stamp, checksum, stamp

_UNKNOWN_FOLDER = ""  # progress format 1 does not say where a source was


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

    if not (old := list(filter(is_old, journal))):
        return False
    settings = Settings(stylizer.with_options(replace(stylizer.options, stroke=1)), output)
    for record in filter(settings.accepts, old):
        with contextlib.suppress(OSError):
            if record in journal.records_of(Path(record["output"])):
                return True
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
        names = {folded(entry.name.as_posix()) for entry in listing.entries}
        compared, moves = [], Counter[tuple[str, str]]()
        for entry in entries:
            self._reporter.check()
            try:
                task = self._task(self._as_named_before(entry, names))
                records = self._journal.records_of(task.entry.name)
                compared.append((task, records, _same_photo(task, records, moves)))
            except OSError as error:
                where = error.filename or entry.source
                summary.failed.append((entry.source, f"cannot read {where}: {reason(error)}. Check that it is there."))
            except StyleError as error:
                summary.failed.append((entry.source, str(error)))
        tasks, moved, earlier = [], [], Counter[str | None]()
        for task, records, same in compared:
            if finished := [record for record in same if task.settings.accepts(record)]:
                last, source = finished[-1], task.entry.source
                earlier[task.settings.earlier_version(last)] += 1
                if last["format"] > 1 and not any(_origin_of(record, task) == task.origin for record in finished):
                    moved.append(last | {"source": task.stamp, "origin": [*task.origin, last["origin"][2]]})
                if last.get("damaged"):
                    summary.failed.append((source, f"{source} ends early, and so does its output. Copy it again."))
                else:
                    summary.already_finished += 1
            elif objection := self._objection(task, records, bool(same), listing, present, moves):
                summary.failed.append((task.entry.source, objection))
            else:
                tasks.append(task)
        if moved:
            self._journal.append(moved)
        self._tell_of_versions(earlier, bool(tasks))
        return tasks

    def _as_named_before(self, entry: Entry, names: set[str]) -> Entry:
        """Keeps the longer name that a source was given while another, since removed, had its plain one."""
        longer = with_both_endings(entry.place, entry.name)
        if entry.name == entry.place or folded(longer.as_posix()) in names or not self._journal.records_of(longer):
            return entry
        return replace(entry, name=longer)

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
            least = -1 if folder == _UNKNOWN_FOLDER else 1  # with no folder on record, a lone change is an edit
            if (folder, name) in present or (name == task.origin[1] and moves[folder, task.origin[0]] >= least):
                return None
        return (
            f"{path} was painted from another file than {task.entry.source}, so it is kept. "
            f"Choose another folder with {named('output')}, or pass {named('overwrite')}."
        )

    def _tell_of_versions(self, earlier: Counter[str | None], unfinished: bool) -> None:
        """Notes how many finished files each earlier version painted. None counts those that have the present look."""
        del earlier[None]
        if not earlier or self._told_of_versions:
            return
        self._told_of_versions = unfinished
        rest = ", and the rest will look different" if unfinished else ""
        tell = self._reporter.warning if unfinished else self._reporter.note
        for version, count in earlier.items():
            tell(
                f"{version} painted {count} of the files in {self._journal.folder}. "
                f"They are kept{rest}. To have the present look throughout, paint into a new folder."
            )


def _folder_digest(folder: Path) -> str:
    """Stands for a source's folder, as progress files hold no local path."""
    return hashlib.sha256(os.fsencode(os.path.normcase(real_path(folder)))).hexdigest()[:16]


def _origin_of(record: Record, task: Task) -> tuple[str, str]:
    return (_UNKNOWN_FOLDER, task.origin[1]) if record["format"] == 1 else (record["origin"][0], record["origin"][1])


def _same_photo(task: Task, records: list[Record], moves: Counter[tuple[str, str]]) -> list[Record]:
    """The records that were made from the task's source as it is now, wherever it was then.

    For each old and new folder, `moves` counts the photos that are the same in both, less those that differ.
    """
    if here := [record for record in records if _origin_of(record, task) == task.origin]:
        return [record for record in here if record["source"] == task.stamp]
    same_size = [record for record in records if record["source"][0] == task.stamp[0]]
    total = checksum(task.entry.source) if any(record["format"] > 1 for record in same_size) else None
    alike = [record for record in same_size if record["format"] == 1 or record["origin"][2] == total]
    for folder in {_origin_of(record, task)[0] for record in records}:
        moves[folder, task.origin[0]] += 1 if alike else -1
    return [record for record in alike if record["format"] > 1 or record["source"] == task.stamp]
