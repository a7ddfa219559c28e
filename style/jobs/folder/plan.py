"""Decides what a folder run has to do.

A file that has an output's name is, by the first row that fits:

    an edited output among the originals             kept, even with `overwrite`
    from this very source, in this look              finished
    not ours, or edited since                        kept and reported
    from another photo, or there is no telling       kept and reported
    in another look                                  kept, and the run does not begin
    from a picture that only looks like this one     painted again, and the earlier one is put away
    from this photo before it or its sidecar changed painted again
"""

import functools
import hashlib
import os
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from style.errors import StyleError, named, reason, shown
from style.images.sidecars import sidecars_of
from style.jobs import likeness
from style.jobs.folder.listing import Entry, Listing
from style.jobs.folder.names import with_both_endings
from style.jobs.job import Failure, Job
from style.jobs.look import FOR_CLIPS, Look, other_look, report_earlier_version
from style.pipeline import masks
from style.pipeline.stylizer import Stylizer
from style.system.files import folded, real_path
from style.system.journal import FORMAT, Journal, Record, change_mark, checksum, stamp
from style.system.replacing import is_vacant

Folders = set[tuple[str, str]]  # digests of a source's folder, as on record and as now


@dataclass
class Task:
    """An entry, and the facts that its record will hold."""

    entry: Entry
    facts: Record  # their `origin` lacks the source's checksum, which is read only when it is needed
    records: list[Record]  # of the file that has its output's name
    keeps_earlier: bool = False  # as that may show another photo after all
    _checksum: int | None = None

    @property
    def checksum(self) -> int:
        if self._checksum is None:  # Python 3.11's cached_property would make the threads take turns
            self._checksum = checksum(self.entry.source)
        return self._checksum

    @property
    def folder(self) -> str:
        return str(self.facts["origin"][0])

    def full_facts(self) -> Record:
        return self.facts | {"origin": [*self.facts["origin"], self.checksum]}

    def is_untouched(self, record: Record) -> bool:
        """Whether the disk says that nothing has happened to the source since `record`."""
        same_place = record["origin"][:2] == self.facts["origin"]
        return same_place and all(record.get(key) == self.facts[key] for key in ("source", "changed"))

    def has_bytes_of(self, record: Record) -> bool:
        """Whether `record` was made from the source as it is now, wherever that was then."""
        if self.is_untouched(record):
            return True
        if record["origin"][2] is None:  # format 1 had no checksum
            return bool(record["source"] == self.facts["source"])
        return bool(record["source"][0] == self.facts["source"][0] and record["origin"][2] == self.checksum)


@dataclass
class Plan:
    tasks: list[Task] = field(default_factory=list)
    finished: int = 0
    failed: list[Failure] = field(default_factory=list)
    in_the_way: int = 0  # files that only `overwrite` replaces
    refusal: StyleError | None = None  # why the run must not begin
    done: list[Entry] = field(default_factory=list)  # those that are finished, or as finished as their source allows
    updates: list[Record] = field(default_factory=list)  # spare the next run the checksums that this one read


class Planner:
    """Compares entries with the journal. Writes nothing."""

    def __init__(self, job: Job, stylizer: Stylizer, journal: Journal) -> None:
        self._job, self._journal = job, journal
        self._look = Look(stylizer, job.style, job.picture, job.output)
        self._folder_digest = functools.cache(_folder_digest)
        self._has_warned = False

    def plan(self, entries: list[Entry], listing: Listing) -> Plan:
        plan, unfinished, versions = Plan(), [], Counter[str | None]()
        moved: Folders = set()
        for entry in entries:
            self._job.reporter.check()
            try:
                task = self._task(self._as_named_before(entry, listing))
                same = [*filter(task.is_untouched, task.records)] or [*filter(task.has_bytes_of, task.records)]
            except (OSError, StyleError) as error:
                plan.failed.append(_failure(entry, error))
                continue
            moved.update((record["origin"][0], task.folder) for record in same)
            if finished := [record for record in same if self._is_finished(task, record)]:
                versions[self._look.earlier_version(finished[-1])] += 1
                _count_finished(plan, task, finished)
            else:
                unfinished.append(task)
        self._add_unfinished(plan, unfinished, listing, moved)
        if not plan.refusal and not self._has_warned:
            plan.refusal = self._check_for_two_looks(versions, listing, bool(plan.tasks))
        return plan

    def _as_named_before(self, entry: Entry, listing: Listing) -> Entry:
        """Keeps the longer name that a source was given while another, since removed, had its plain one."""
        if entry.name == entry.place:
            return entry
        longer = with_both_endings(entry.place, entry.name)
        as_tiff = [] if self._job.output.format else [longer.with_suffix(".tif")]  # 0.2.0 took some RAW files for that
        for name in (longer, *as_tiff):
            if folded(name.as_posix()) not in listing.names and self._journal.records_of(name):
                return replace(entry, name=name)
        return entry

    def _task(self, entry: Entry) -> Task:
        source, own = entry.source, masks.for_photo(self._job.picture, entry.place) if self._job.mask_folders else None
        beside = {name: checksum(path) for name in self._job.mask_folders if (path := getattr(own, name))}
        sidecars = sidecars_of(source)
        beside |= {"sidecars": sum(map(checksum, sidecars))} if sidecars else {}
        facts = {
            "source": stamp(source),
            "changed": change_mark(source),
            "origin": [self._folder_digest(source.parent), source.name],
            "beside": beside,
            **self._look.facts(entry.is_clip),
        }
        stored, path = self._journal.records_of(entry.name), self._journal.folder / entry.name
        records = [record for record in stored if record["format"] == FORMAT]
        for old in () if records else stored:
            # Older records have no checksums of sidecars. Dates tell, unless a copy has changed the photo's too.
            edited = old["source"] == facts["source"] and any(stamp(each)[1] > old["written"][1] for each in sidecars)
            upgraded = self._look.upgraded(old, path, entry.is_clip, beside.get("mask"))
            records.append(upgraded | {"beside": None if edited else beside})
        return Task(entry, facts, records)

    def _is_finished(self, task: Task, record: Record) -> bool:
        return record.get("beside") == task.facts["beside"] and not self._look.differences(record, task.entry.is_clip)

    def _add_unfinished(self, plan: Plan, tasks: list[Task], listing: Listing, moved: Folders) -> None:
        differences, count = dict[str, str](), 0
        for task in tasks:
            self._job.reporter.check()
            try:
                objection = self._objection(task, listing, moved)
            except (OSError, StyleError) as error:
                plan.failed.append(_failure(task.entry, error))
                continue
            plan.in_the_way += objection is not None
            if objection is None or self._job.output.overwrite:
                plan.tasks.append(task)
                continue
            if objection.kind == "other_look":
                differences, count = differences | self._differences(task), count + 1
            plan.failed.append(Failure(task.entry.source, str(objection)))
        if count:
            plan.refusal = other_look(self._journal.folder, count, differences, plan.in_the_way - count)

    def _differences(self, task: Task) -> dict[str, str]:
        return min((self._look.differences(record, task.entry.is_clip) for record in task.records), key=len)

    def _objection(self, task: Task, listing: Listing, moved: Folders) -> StyleError | None:
        """Why only `overwrite` replaces the file that has the task's output name. Raises if not even that does."""
        path = self._journal.folder / task.entry.name
        if task.entry.name in listing.protected and not task.records:
            raise StyleError(f"{shown(path)} was edited and lies among the originals, so it is kept.", fix="Move it.")
        if is_vacant(path):
            return None
        fix = f"Choose another folder with {named('output')}, or pass {named('overwrite')}."
        if not self._journal.records_of(task.entry.name, verify=True):
            return StyleError(f"{shown(path)} was made or edited elsewhere, so it is kept.", fix=fix, kind="taken")
        if not any(self._can_be_made_again(task, record, listing, moved) for record in task.records):
            cause = f"{shown(path)} was painted from another file than this {shown(task.entry.source)}, so it is kept."
            return StyleError(cause, fix=fix, kind="taken")
        differences = self._differences(task)
        return other_look(self._journal.folder, 1, differences) if differences else None

    def _can_be_made_again(self, task: Task, record: Record, listing: Listing, moved: Folders) -> bool:
        """Whether this run paints the photo that `record` was made from, as it was or as it has been edited."""
        (folder, name, total), source = record["origin"], task.entry.source
        if task.has_bytes_of(record):
            return True
        if name not in ("", source.name):  # its twin has taken over its name, and it gets a longer one
            return any(each.source.name == name and checksum(each.source) == total for each in listing.entries)
        if folder not in ("", task.folder) and (folder, task.folder) not in moved:
            return False  # another folder may hold another export of the same shot
        if record.get("damaged") or (task.entry.is_clip and checksum(source, record["source"][0]) == total):
            return True  # it has been copied again, or has grown
        if "thumbnail" in record:
            known = likeness.Likeness(str(record.get("taken")), str(record["thumbnail"]))
        else:  # the painted copy has the photo's time, and its forms
            known = likeness.of_file(self._journal.folder / task.entry.name)
        verdict = known.compare(source)
        task.keeps_earlier = verdict == "alike" and not self._job.output.overwrite
        return verdict != "other"

    def _check_for_two_looks(
        self, versions: Counter[str | None], listing: Listing, will_paint: bool
    ) -> StyleError | None:
        """Returns the refusal to begin a second look in the folder, or warns if this run only carries one on.

        `versions` counts the finished files of each earlier version, and under None those of this one.
        """
        self._has_warned, folder = will_paint, self._journal.folder
        for version, count in versions.items():
            if version:
                report_earlier_version(self._job.reporter, version, count, folder, will_paint)
        for record in self._journal if will_paint else ():
            name = Path(record["output"])
            if record["format"] < FORMAT or folded(record["output"]) in listing.names:
                continue
            differences = self._look.differences(record, is_clip=bool(record["options"].keys() & FOR_CLIPS))
            if differences.keys() - FOR_CLIPS and record in self._journal.records_of(name):
                words = " and ".join(differences.values())
                if not (versions or self._job.output.overwrite or self._job.output.watch):
                    fix = f"Use the same settings or another folder, or pass {named('overwrite')} to paint beside them."
                    cause = f"{shown(folder)} holds finished pictures painted with {words}."
                    return StyleError(cause, "output", fix=fix, kind="other_look")
                self._job.reporter.warning(f"{shown(folder)} also holds pictures painted with {words}. They are kept.")
                break
        return None


def _count_finished(plan: Plan, task: Task, records: list[Record]) -> None:
    last, source = records[-1], task.entry.source
    if not any(map(task.is_untouched, records)):
        plan.updates.append(last | {key: task.full_facts()[key] for key in ("source", "changed", "origin")})
    plan.done.append(task.entry)
    if last.get("damaged"):
        message = f"{shown(source)} ends early, and so does its output. Copy it again."
        plan.failed.append(Failure(source, message, partial=True))
    else:
        plan.finished += 1


def _failure(entry: Entry, error: OSError | StyleError) -> Failure:
    if isinstance(error, OSError):
        where = shown(error.filename or entry.source)
        error = StyleError(f"cannot read {where}: {reason(error)}.", fix="Check that it is there.")
    return Failure(entry.source, str(error))


def _folder_digest(folder: Path) -> str:
    """Stands for a source's folder, as progress files hold no local path."""
    return hashlib.sha256(os.fsencode(os.path.normcase(real_path(folder)))).hexdigest()[:16]
