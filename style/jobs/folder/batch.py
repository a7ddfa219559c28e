"""Paints the tasks of a plan: photos one to a core, and then clips."""

import errno
import itertools
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from PIL import Image

from style.errors import Cancelled, shown
from style.jobs import clip, photo
from style.jobs.folder.plan import Plan, Task
from style.jobs.job import Failure, Job
from style.jobs.look import find_checkpoint
from style.jobs.memory import MemoryLimiter, memory_errors
from style.jobs.target import Target, content_of, file_kind
from style.pipeline.stylizer import Stylizer
from style.progress import Progress, Reporter
from style.system.files import WriteError, leftovers, remove
from style.system.journal import PROGRESS_FOLDER
from style.system.mpi import rank_and_count
from style.system.replacing import move_aside, replacing_in_folder
from style.system.threads import usable_cores
from style.video import resume
from style.video.temporal import TemporalStylizer

_MOST_AT_ONCE = 16  # bounds memory; further cores share these photos
_WAITING_FOR_GPU = 3  # workers that sleep on each card, while the others keep the cores busy
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)  # the next file would fail too
_POLL_SECONDS = 0.1  # for `cancel`, and for Ctrl-C, which cannot break an endless wait on Windows


class Batch:
    """Carries out one plan, and counts in its summary. `stylizers` holds one for each device."""

    def __init__(self, job: Job, stylizers: list[Stylizer], plan: Plan, on_failure: Callable[[str], None]) -> None:
        self._job, self._stylizers, self._plan, self._on_failure = job, stylizers, plan, on_failure
        self._done = plan.summary.already_finished + len(plan.summary.failed)
        self._total, self._counting = self._done + len(plan.tasks), threading.Lock()

    def paint(self) -> None:
        """Photos share the cores. Frames, clips and a lone file have all of them in turn."""
        job, tasks = self._job, self._plan.tasks
        for failure in self._plan.summary.failed:
            self._on_failure(failure.message)
        self._tidy()
        if tasks:
            job.reporter.advance(self._done, self._total, "photos")
        pictures = [task for task in tasks if not task.entry.is_clip]
        if job.output.frames:
            self._as_frames(pictures)
        elif len(pictures) > 1:
            self._in_parallel(pictures)
        else:
            self._in_turn(pictures, job, self._stylizers[0])
        self._in_turn([task for task in tasks if task.entry.is_clip], job, self._stylizers[0])

    def _tidy(self) -> None:
        """Brings the journal up to date, and removes what killed runs left."""
        plan = self._plan
        if plan.updates:
            plan.journal.append(plan.updates)
        for path in leftovers(task.path for task in plan.finished + plan.tasks):
            remove(path)
        for task in plan.finished:
            if task.entry.is_clip:
                resume.discard(task.path)

    def _as_frames(self, tasks: list[Task]) -> None:
        """Paints pictures as one steady sequence, which carries on from a stopped run without a jump."""
        job, stylizer = self._job, self._stylizers[0]
        work = job.target.path / PROGRESS_FOLDER / f"frames-{rank_and_count()[0]}"
        checkpoint = find_checkpoint(job, stylizer, work)
        sequence = TemporalStylizer(stylizer, not job.output.no_steady)
        if stored := checkpoint.load():
            sequence.restore(stored[1])

        def paint_and_store(frame: Image.Image) -> Image.Image:
            painted = sequence(frame)
            if sequence.state:
                checkpoint.save({}, sequence.state)
            return painted

        self._in_turn(tasks, job, stylizer, paint_and_store)
        resume.discard(work)

    def _in_parallel(self, tasks: list[Task]) -> None:
        """Paints in worker threads. On any stop, the photos that are being painted finish, and no more begin."""

        def send(event: Progress) -> None:
            if event.kind != "advance":  # the frames of animations that are painted side by side make no one bar
                self._job.reporter.send(event)

        gpus = sum(each.device.is_gpu or self._job.style.engine == "vulkan" for each in self._stylizers)
        at_once = min(len(tasks), usable_cores() + _WAITING_FOR_GPU * gpus, _MOST_AT_ONCE)
        workers, waiting, stopping = max(at_once, len(self._stylizers)), iter(tasks), threading.Event()
        job = replace(self._job, reporter=Reporter(send, stopping), limiter=MemoryLimiter(at_once))
        with ThreadPoolExecutor(workers) as pool:
            try:
                stylizers = itertools.islice(itertools.cycle(self._stylizers), workers)
                running = {pool.submit(self._in_turn, waiting, job, stylizer) for stylizer in stylizers}
                while running:
                    ended, running = wait(running, _POLL_SECONDS, FIRST_EXCEPTION)
                    for worker in ended:
                        worker.result()
                    self._job.reporter.check()
            finally:
                stopping.set()

    def _in_turn(self, tasks: Iterable[Task], job: Job, stylizer: Stylizer, as_frame: photo.AsFrame = None) -> None:
        """Paints and counts one task after another. Several threads may share one iterator of them."""
        for task in tasks:
            self._job.reporter.check()
            job.reporter.check()  # in a worker, this is the one that Ctrl-C and other workers' faults reach
            try:
                with memory_errors(task.entry.source):
                    failure = self._paint(task, job, stylizer, as_frame)
            except Exception as error:  # even our own fault must not cost the rest
                if _ends_the_run(error):
                    raise
                failure = Failure.of(task.entry.source, error)
            self._count(task, failure)

    def _count(self, task: Task, failure: Failure | None) -> None:
        with self._counting:
            if failure:
                self._plan.summary.failed.append(failure)
                self._on_failure(failure.message)
            else:
                self._plan.summary.painted += 1
            self._done += 1
            picture = None if failure or task.entry.is_clip else task.path
            self._job.reporter.advance(self._done, self._total, "photos", picture)

    def _paint(self, task: Task, job: Job, stylizer: Stylizer, as_frame: photo.AsFrame) -> Failure | None:
        """Writes one file. Returns the failure of a source that ends early."""
        entry, journal, path, facts = task.entry, self._plan.journal, task.path, task.full_facts()
        output = job.output if entry.is_clip else replace(job.output, start=None, end=None)  # animations stay whole
        content = content_of(entry.source)
        target = Target(file_kind(content, path, output), path, content, [entry.source])
        job = replace(job, target=target, output=output)
        stylizer, damage = job.with_masks(stylizer, entry.place), None

        def is_as_planned(_: Path) -> bool:
            planned = {record["crc32"] for record in task.records}
            return any(record["crc32"] in planned for record in journal.records_of(entry.name, verify=True))

        writing = replacing_in_folder(journal, path, facts, output.overwrite, is_as_planned)
        with clip.resumable(target), writing as temp_path:
            if target.kind == "photo":
                likeness = photo.paint(job, stylizer, temp_path, as_frame)
                if output.metadata != "none":  # the journal may be shared along with its folder
                    facts |= vars(likeness)
            elif damage := clip.paint(job, stylizer, temp_path):
                facts["damaged"] = True
            if task.keeps_earlier and is_as_planned(path):
                kept = move_aside(path, journal.folder / PROGRESS_FOLDER / "replaced" / entry.name)
                job.reporter.note(f"{shown(entry.source)} has changed. Its earlier picture is kept as {shown(kept)}.")
        return damage


def _ends_the_run(error: Exception) -> bool:
    """Whether this is a stop, or a fault of the disk."""
    is_disk_fault = isinstance(error, WriteError) and getattr(error.__cause__, "errno", None) in _DISK_FAULTS
    return is_disk_fault or isinstance(error, Cancelled)
