"""Paints the tasks of a plan: photos one to a core, and then clips."""

import contextlib
import errno
import itertools
import queue
import threading
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from PIL import Image

from style.errors import Cancelled, StyleError, reason, shown
from style.jobs import clip, photo
from style.jobs.folder.plan import Plan, Task
from style.jobs.job import Failure, Job, Summary, Worker
from style.jobs.look import find_checkpoint
from style.jobs.memory import MemoryLimiter, memory_errors
from style.jobs.target import Target, content_of, file_kind
from style.pipeline.stylizer import Stylizer
from style.progress import Progress, Reporter
from style.system.files import WriteError, leftovers, remove
from style.system.journal import PROGRESS_FOLDER, Journal
from style.system.mpi import rank_and_count
from style.system.replacing import move_aside, replacing_in_folder
from style.system.threads import usable_cores
from style.video import resume
from style.video.temporal import TemporalStylizer

_MOST_AT_ONCE = 16  # bounds memory; further cores share these photos
_WAITING_FOR_GPU = 3  # workers that sleep on each card, while the others keep the cores busy
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)  # the next file would fail too
_POLL_SECONDS = 0.1  # for `cancel`, and for Ctrl-C, which cannot break an endless wait on Windows

Outcomes = Generator[tuple[Task, Failure | None], None, None]


class BatchPainter:
    """Paints into one output folder. `stylizers` holds one for each device."""

    def __init__(self, job: Job, stylizers: list[Stylizer], journal: Journal) -> None:
        self._job, self._stylizers, self._journal, self._reporter = job, stylizers, journal, job.reporter
        self._picture_output = replace(job.output, start=None, end=None)  # animations among photos stay whole

    def paint(self, plan: Plan, on_failure: Callable[[str], None]) -> Summary:
        """Carries out a plan. `on_failure` gets the message of each entry that fails."""
        summary, folder = Summary(already_finished=plan.finished, failed=list(plan.failed)), self._journal.folder
        for failure in plan.failed:
            on_failure(failure.message)
        self._tidy(plan)
        before = plan.finished + len(plan.failed)
        total = before + len(plan.tasks)
        if plan.tasks:
            self._reporter.advance(before, total, "photos")
        with contextlib.closing(self._outcomes(plan.tasks)) as outcomes:
            for done, (task, failed) in enumerate(outcomes, before + 1):
                if failed:
                    summary.failed.append(failed)
                    on_failure(failed.message)
                else:
                    summary.painted += 1
                picture = None if failed or task.entry.is_clip else folder / task.entry.name
                self._reporter.advance(done, total, "photos", picture)
        return summary

    def _tidy(self, plan: Plan) -> None:
        """Brings the journal up to date, and removes what killed runs left."""
        folder = self._journal.folder
        if plan.updates:
            self._journal.append(plan.updates)
        for path in leftovers(folder / entry.name for entry in [*plan.done, *(task.entry for task in plan.tasks)]):
            remove(path)
        for entry in plan.done:
            if entry.is_clip:
                resume.discard(folder / entry.name)

    def _outcomes(self, tasks: list[Task]) -> Outcomes:
        """Photos share the cores. Frames, clips and a lone file have all of them in turn."""
        pictures = [task for task in tasks if not task.entry.is_clip]
        if self._job.output.frames:
            yield from self._as_frames(pictures)
        else:
            yield from self._in_parallel(pictures) if len(pictures) > 1 else self._in_turn(pictures)
        yield from self._in_turn([task for task in tasks if task.entry.is_clip])

    def _in_turn(self, tasks: list[Task], as_frame: Callable[[Image.Image], Image.Image] | None = None) -> Outcomes:
        worker = Worker(self._stylizers[0], MemoryLimiter(1, usable_cores()), self._reporter, as_frame)
        for task in tasks:
            self._reporter.check()
            yield task, self._outcome(task, worker)

    def _as_frames(self, tasks: list[Task]) -> Outcomes:
        """Paints pictures as one steady sequence, which carries on from a stopped run without a jump."""
        stylizer, output = self._stylizers[0], self._job.output
        work = self._journal.folder / PROGRESS_FOLDER / f"frames-{rank_and_count()[0]}"
        checkpoint = find_checkpoint(stylizer, output, self._reporter, work)
        sequence = TemporalStylizer(stylizer, not output.no_steady)
        if stored := checkpoint.load():
            sequence.restore(stored[1])

        def paint_and_store(frame: Image.Image) -> Image.Image:
            painted = sequence(frame)
            if sequence.state:
                checkpoint.save({}, sequence.state)
            return painted

        yield from self._in_turn(tasks, paint_and_store)
        resume.discard(work)

    def _in_parallel(self, tasks: list[Task]) -> Outcomes:
        """Paints in worker threads. On any stop, the photos that are being painted finish, and no more begin."""
        stopping = threading.Event()

        def send(event: Progress) -> None:
            if event.kind != "advance":  # the frames of animations that are painted side by side make no one bar
                self._reporter.send(event)

        reporter = Reporter(send, stopping)
        gpus = sum(each.device.is_gpu or self._job.style.engine == "vulkan" for each in self._stylizers)
        at_once = min(len(tasks), usable_cores() + _WAITING_FOR_GPU * gpus, _MOST_AT_ONCE)
        limiter = MemoryLimiter(at_once, usable_cores(), reporter.check)
        workers, idle = max(at_once, len(self._stylizers)), queue.SimpleQueue[Stylizer]()
        for stylizer in itertools.islice(itertools.cycle(self._stylizers), workers):
            idle.put(stylizer)

        def paint(task: Task) -> Failure | None:
            self._reporter.check()
            stylizer = idle.get()
            try:
                return self._outcome(task, Worker(stylizer, limiter, reporter))
            finally:
                idle.put(stylizer)

        waiting, pool = iter(tasks), ThreadPoolExecutor(workers)
        running: dict[Future[Failure | None], Task] = {}
        try:
            while True:
                for task in itertools.islice(waiting, 2 * workers - len(running)):
                    running[pool.submit(paint, task)] = task
                if not running:
                    return
                for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
                self._reporter.check()
        finally:
            stopping.set()
            pool.shutdown(cancel_futures=True)

    def _outcome(self, task: Task, worker: Worker) -> Failure | None:
        """Paints one task. Only a stop or a full disk ends the run: even our own fault must not cost the rest."""
        source = task.entry.source
        try:
            with memory_errors(source):
                damage = self._paint(task, worker)
        except Cancelled:
            raise
        except StyleError as error:
            if isinstance(error, WriteError) and getattr(error.__cause__, "errno", None) in _DISK_FAULTS:
                raise
            is_named = source.name in error.cause or task.entry.name.name in error.cause
            return Failure(source, str(error) if is_named else f"{shown(source)}: {error}")
        except Exception as error:
            what = f"{type(error).__name__}: {reason(error)}"
            return Failure(source, f"{shown(source)} failed ({what}). Please report this.")
        return Failure(source, damage, partial=True) if damage else None

    def _paint(self, task: Task, worker: Worker) -> str | None:
        """Returns the message about a source that ends early."""
        entry, journal = task.entry, self._journal
        source, path = entry.source, journal.folder / entry.name
        try:
            facts = task.full_facts()
        except OSError as error:
            cause = f"cannot read {shown(source)}: {reason(error)}."
            raise StyleError(cause, fix="Check its name and permissions.") from error
        output, content = self._job.output if entry.is_clip else self._picture_output, content_of(source)
        target = Target(file_kind(content, path, output), path, content, [source])
        worker = replace(worker, stylizer=self._job.with_masks(worker.stylizer, source, entry.place))

        def is_as_planned(_: Path) -> bool:
            planned = {record["crc32"] for record in task.records}
            return any(record["crc32"] in planned for record in journal.records_of(entry.name, verify=True))

        with clip.resumable(target), replacing_in_folder(journal, path, facts, output.overwrite, is_as_planned) as temp:
            result = (photo.paint if target.kind == "photo" else clip.paint)(worker, target, temp, output)
            facts |= {"damaged": True} if result.damage else {}
            if result.likeness and output.metadata != "none":  # the journal may be shared along with its folder
                facts |= vars(result.likeness)
            if task.keeps_earlier and is_as_planned(path):
                kept = move_aside(path, journal.folder / PROGRESS_FOLDER / "replaced" / entry.name)
                worker.reporter.note(f"{shown(source)} has changed. Its earlier picture is kept as {shown(kept)}.")
        return result.damage
