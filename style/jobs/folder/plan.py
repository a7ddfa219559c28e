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

from style.errors import StyleError, shown
from style.images.sidecars import sidecars_of
from style.jobs import likeness
from style.jobs.folder.listing import Entry, Listing
from style.jobs.folder.names import with_both_endings
from style.jobs.job import Failure, Job, Summary
from style.jobs.look import FOR_CLIPS, Differences, Look, kept_file, other_look, painted_with, report_earlier_version
from style.pipeline import masks
from style.pipeline.stylizer import Stylizer
from style.system.files import folded, real_path
from style.system.journal import FORMAT, Journal, Record, change_mark, checksum, stamp
from style.system.replacing import is_vacant


@dataclass
class Task:
    """An entry, and the facts that its record will hold."""

    entry: Entry
    path: Path  # of its output
    facts: Record  # their `origin` lacks the source's checksum, which is read only when it is needed
    records: list[Record]  # of the file that is at `path`
    keeps_earlier: bool = False  # as that may show another photo after all
    _checksum: int | None = None

    @property
    def checksum(self) -> int:
        if self._checksum is None:  # Python 3.11's cached_property would make the threads take turns
            self._checksum = checksum(self.entry.source)
        return self._checksum

    def full_facts(self) -> Record:
        return self.facts | {"origin": [*self.facts["origin"], self.checksum]}

    def is_untouched(self, record: Record) -> bool:
        """Whether the disk says that nothing has happened to the source since `record`."""
        same_place = record["origin"][:2] == self.facts["origin"]
        return same_place and all(record.get(key) == self.facts[key] for key in ("source", "changed"))

    def has_bytes_of(self, record: Record) -> bool:
        """Whether `record` was made from the source as it is now, wherever that was then."""
        if record["origin"][2] is None:  # format 1 had no checksum
            return bool(record["source"] == self.facts["source"])
        same_size = record["source"][0] == self.facts["source"][0]
        return self.is_untouched(record) or bool(same_size and record["origin"][2] == self.checksum)


@dataclass
class Plan:
    journal: Journal
    listing: Listing
    summary: Summary = field(default_factory=Summary)  # of all entries but the tasks, until those are painted
    tasks: list[Task] = field(default_factory=list)
    finished: list[Task] = field(default_factory=list)  # as far as their sources allow
    in_the_way: int = 0  # files that only `overwrite` replaces
    refusal: StyleError | None = None  # why the run must not begin
    updates: list[Record] = field(default_factory=list)  # spare the next run the checksums that this one read
    moves: set[tuple[str, str]] = field(default_factory=set)  # digests of sources' folders, as on record and as now

    def add_finished(self, task: Task, records: list[Record]) -> None:
        last, source = records[-1], task.entry.source
        if not any(map(task.is_untouched, records)):
            self.updates.append(last | {key: task.full_facts()[key] for key in ("source", "changed", "origin")})
        self.finished.append(task)
        if last.get("damaged"):
            message = f"{shown(source)} ends early, and so does its output. Copy it again."
            self.summary.failed.append(Failure(source, message, partial=True))
        else:
            self.summary.already_finished += 1


class Planner:
    """Compares entries with the journal. Writes nothing."""

    def __init__(self, job: Job, stylizer: Stylizer, journal: Journal) -> None:
        self._job, self._journal = job, journal
        self._look = Look(stylizer, job.style, job.picture, job.output)
        self._folder_digest = functools.cache(_folder_digest)
        self._has_begun = False  # a watch plans again and again, and warns once

    def plan(self, entries: list[Entry], listing: Listing) -> Plan:
        plan, folder, output = Plan(self._journal, listing), self._journal.folder, self._job.output
        unfinished, versions = self._add_finished(plan, entries)
        if in_other_looks := self._add_unfinished(plan, unfinished):
            plan.refusal = other_look(folder, in_other_looks, plan.in_the_way - len(in_other_looks))
        elif not self._has_begun:
            self._has_begun = bool(plan.tasks)
            for version, count in versions.items():
                report_earlier_version(self._job.reporter, version, count, folder, bool(plan.tasks))
            if plan.tasks and (beside := self._other_looks_beside(listing)):
                if plan.finished or output.overwrite or output.watch:
                    self._job.reporter.warning(f"{shown(folder)} also holds {painted_with(beside)}. They are kept.")
                else:
                    plan.refusal = other_look(folder, beside, plan.in_the_way, stay=True)
        return plan

    def _add_finished(self, plan: Plan, entries: list[Entry]) -> tuple[list[Task], Counter[str]]:
        """Returns the unfinished tasks, and how many of the finished ones each earlier version painted."""
        unfinished, versions = [], Counter[str]()
        for entry in entries:
            self._job.reporter.check()
            try:
                task = self._task(self._as_named_before(entry, plan.listing))
                same = [*filter(task.is_untouched, task.records)] or [*filter(task.has_bytes_of, task.records)]
            except (OSError, StyleError) as error:
                plan.summary.failed.append(Failure.of(entry.source, error))
                continue
            plan.moves.update((record["origin"][0], task.facts["origin"][0]) for record in same)
            if finished := [record for record in same if self._is_finished(task, record)]:
                plan.add_finished(task, finished)
                if version := self._look.earlier_version(finished[-1]):
                    versions[version] += 1
            else:
                unfinished.append(task)
        return unfinished, versions

    def _as_named_before(self, entry: Entry, listing: Listing) -> Entry:
        """Keeps the longer name that a source was given while another, since removed, had its plain one."""
        if entry.name == entry.place:
            return entry
        longer = with_both_endings(entry.place, entry.name)
        as_tiff = [] if self._job.output.format else [longer.with_suffix(".tif")]  # 0.2.0 took some RAW files for that
        for name in (longer, *as_tiff):
            if folded(name) not in listing.names and self._journal.records_of(name):
                return replace(entry, name=name)
        return entry

    def _task(self, entry: Entry) -> Task:
        source, own = entry.source, masks.for_photo(self._job.picture, entry.place) if self._job.mask_folders else None
        beside = {name: checksum(path) for name in self._job.mask_folders if (path := getattr(own, name))}
        if sidecars := sidecars_of(source):
            beside["sidecars"] = sum(map(checksum, sidecars))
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
        return Task(entry, path, facts, records)

    def _is_finished(self, task: Task, record: Record) -> bool:
        return record.get("beside") == task.facts["beside"] and not self._look.differences(record, task.entry.is_clip)

    def _add_unfinished(self, plan: Plan, tasks: list[Task]) -> list[Differences]:
        """Returns how each picture differs that is in the way only for its look."""
        in_other_looks = []
        for task in tasks:
            self._job.reporter.check()
            try:
                objection = self._objection(task, plan)
            except (OSError, StyleError) as error:
                plan.summary.failed.append(Failure.of(task.entry.source, error))
                continue
            plan.in_the_way += objection is not None
            if objection is None or self._job.output.overwrite:
                plan.tasks.append(task)
                continue
            if objection.kind == "other_look":
                in_other_looks.append(self._differences(task))
            plan.summary.failed.append(Failure.of(task.entry.source, objection))
        return in_other_looks

    def _differences(self, task: Task) -> Differences:
        return min((self._look.differences(record, task.entry.is_clip) for record in task.records), key=len)

    def _objection(self, task: Task, plan: Plan) -> StyleError | None:
        """Why only `overwrite` replaces the file that has the task's output name. Raises if not even that does."""
        path = task.path
        if task.entry.name in plan.listing.protected and not task.records:
            cause = f"{shown(path)} was edited and lies among the originals, so it is kept."
            raise StyleError(cause, fix="Move it.", file=path)
        if is_vacant(path):
            return None
        if not self._journal.records_of(task.entry.name, verify=True):
            return kept_file(path, "was made or edited elsewhere")
        if not any(self._can_be_made_again(task, record, plan) for record in task.records):
            return kept_file(path, f"was painted from another file than this {shown(task.entry.source)}")
        differences = self._differences(task)
        return other_look(self._journal.folder, [differences]) if differences else None

    def _can_be_made_again(self, task: Task, record: Record, plan: Plan) -> bool:
        """Whether this run paints the photo that `record` was made from, as it was or as it has been edited."""
        (folder, name, total), source, own_folder = record["origin"], task.entry.source, task.facts["origin"][0]
        if task.has_bytes_of(record):
            return True
        if name not in ("", source.name):  # its twin has taken over its name, and it gets a longer one
            return any(each.source.name == name and checksum(each.source) == total for each in plan.listing.entries)
        if folder not in ("", own_folder) and (folder, own_folder) not in plan.moves:
            return False  # another folder may hold another export of the same shot
        if record.get("damaged") or (task.entry.is_clip and checksum(source, record["source"][0]) == total):
            return True  # it has been copied again, or has grown
        if "thumbnail" in record:
            known = likeness.Likeness(str(record.get("taken")), str(record["thumbnail"]))
        else:  # the painted copy has the photo's time, and its forms
            known = likeness.of_file(task.path)
        verdict = known.compare(source)
        task.keeps_earlier = verdict == "alike" and not self._job.output.overwrite
        return verdict != "other"

    def _other_looks_beside(self, listing: Listing) -> list[Differences]:
        """How each finished picture differs that has another look, and a name that no entry has."""
        found = {}
        for record in self._journal:
            if record["format"] == FORMAT and (name := folded(record["output"])) not in listing.names:
                differences = self._look.differences(record, is_clip=bool(record["options"].keys() & FOR_CLIPS))
                if differences.keys() - FOR_CLIPS and record in self._journal.records_of(Path(record["output"])):
                    found[name] = differences
        return list(found.values())


def _folder_digest(folder: Path) -> str:
    """Stands for a source's folder, as progress files hold no local path."""
    return hashlib.sha256(os.fsencode(os.path.normcase(real_path(folder)))).hexdigest()[:16]
