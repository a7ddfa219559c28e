"""Paints many files at once, one to a core."""

import contextlib
import errno
import itertools
import queue
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace

from style.errors import Cancelled, StyleError, named, reason
from style.jobs.file import MemoryLimiter, memory_errors, paint_file
from style.jobs.frames import steadied
from style.jobs.listing import Entry, Listing
from style.jobs.plan import Planner, Summary, Task, began_with_fixed_strokes
from style.options import OutputOptions
from style.pipeline import masks
from style.pipeline.stylizer import Stylizer
from style.progress import FileResult, FrameProgress, Reporter
from style.system.files import WriteError, atomic_write, leftovers, remove
from style.system.journal import Journal, checksum
from style.system.threads import usable_cores
from style.video import resume

_MOST_AT_ONCE = 16  # bounds memory; further cores share these photos
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)  # the next file would fail too
_POLL_SECONDS = 0.1  # for `cancel`, and for Ctrl-C, which cannot break an endless wait on Windows

Outcome = FileResult | str  # the text says why the file failed


class BatchPainter:
    """Paints entries into one output folder. Progress is reported only from the calling thread."""

    def __init__(self, stylizers: list[Stylizer], journal: Journal, output: OutputOptions, reporter: Reporter) -> None:
        self._journal, self._output, self._reporter = journal, output, reporter
        self._picture_output = replace(output, start=None, end=None)  # animations among photos stay whole
        self._facts = {}
        if began_with_fixed_strokes(journal, stylizers[0], output):
            stylizers = [stylizer.with_options(replace(stylizer.options, stroke=1)) for stylizer in stylizers]
            self._facts = {"fixed_strokes": True}
            reporter.note(
                f"version 0.1.0 began {journal.folder}, so it carries on with {named('stroke')} 1. "
                "In a new folder, strokes would grow with large photos."
            )
        if output.frames and masks.is_folder(stylizers[0].options.mask):
            raise StyleError(f"with {named('frames')}, {named('mask')} takes one picture, not a folder.", "mask")
        self._stylizers = stylizers[:1] if output.frames else stylizers
        self._planner = Planner(journal, stylizers[0], output, reporter)

    def paint(self, entries: list[Entry], listing: Listing, on_failure: Callable[[str], None]) -> Summary:
        """Paints those `entries` that are unfinished. `on_failure` gets the message of each that fails."""
        summary, reporter, folder = Summary(), self._reporter, self._journal.folder
        tasks = self._planner.unfinished(entries, listing, summary)
        for _, message in summary.failed:
            on_failure(message)
        for path in leftovers(folder / entry.name for entry in entries):
            remove(path)
        unfinished = {task.entry.source for task in tasks} | {source for source, _ in summary.failed}
        for entry in entries:
            if entry.is_clip and entry.source not in unfinished:  # killed just after it was put in place
                resume.discard(folder / entry.name)
        if tasks:
            reporter.advance(0, len(tasks), "photos")
        with contextlib.closing(self._outcomes(tasks)) as outcomes:
            for done, (task, outcome) in enumerate(outcomes, 1):
                notes, failure = ([], outcome) if isinstance(outcome, str) else (outcome.notes, outcome.damage)
                for note in notes:
                    reporter.note(note)
                if failure:
                    summary.failed.append((task.entry.source, failure))
                    on_failure(failure)
                else:
                    summary.painted += 1
                picture = None if failure or task.entry.is_clip else folder / task.entry.name
                reporter.advance(done, len(tasks), "photos", picture)
        return summary

    def _outcomes(self, tasks: list[Task]) -> Generator[tuple[Task, Outcome], None, None]:
        """Paints the tasks. Photos share the cores; clips, frames and a lone file have all of them in turn."""
        frames = self._output.frames
        shared = [task for task in tasks if not task.entry.is_clip] if len(tasks) > 1 and not frames else []
        if shared:
            yield from self._in_parallel(shared)
        limiter, stylizer = MemoryLimiter(1, usable_cores()), self._stylizers[0]
        with steadied(stylizer, self._journal.folder, self._output) as in_sequence:
            for task in (task for task in tasks if task.entry.is_clip or not shared):
                self._reporter.check()
                painter = stylizer if task.entry.is_clip else in_sequence
                yield task, self._outcome(task, painter, limiter, self._reporter.frames)

    def _in_parallel(self, tasks: list[Task]) -> Iterator[tuple[Task, Outcome]]:
        """Paints in worker threads. On any stop, the photos that are being painted finish, and no more begin."""
        stopping = threading.Event()

        def check(*_: object) -> None:
            if stopping.is_set():
                raise Cancelled

        limiter = MemoryLimiter(min(len(tasks), usable_cores(), _MOST_AT_ONCE), usable_cores(), check)
        workers, idle = max(limiter.count, len(self._stylizers)), queue.SimpleQueue[Stylizer]()
        for stylizer in itertools.islice(itertools.cycle(self._stylizers), workers):
            idle.put(stylizer)

        def paint(task: Task) -> Outcome:
            self._reporter.check()
            stylizer = idle.get()
            try:
                return self._outcome(task, stylizer, limiter, check)
            finally:
                idle.put(stylizer)

        waiting, pool = iter(tasks), ThreadPoolExecutor(workers)
        running: dict[Future[Outcome], Task] = {}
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

    def _outcome(self, task: Task, stylizer: Stylizer, limiter: MemoryLimiter, progress: FrameProgress) -> Outcome:
        """Paints one task. Only a stop or a full disk ends the run: even our own fault must not cost the rest."""
        source = task.entry.source
        try:
            with memory_errors(source):
                return self._paint(task, stylizer, limiter, progress)
        except Cancelled:
            raise
        except StyleError as error:
            if isinstance(error, WriteError) and getattr(error.__cause__, "errno", None) in _DISK_FAULTS:
                raise
            names_it = source.name in str(error) or task.entry.name.name in str(error)
            return str(error) if names_it else f"{source}: {error}"
        except Exception as error:
            return f"{source} failed ({type(error).__name__}: {reason(error)}). Please report this."

    def _paint(self, task: Task, stylizer: Stylizer, limiter: MemoryLimiter, progress: FrameProgress) -> Outcome:
        source, name, notes = task.entry.source, task.entry.name, []
        if masks.is_folder(folder := stylizer.options.mask):
            stylizer = stylizer.with_options(replace(stylizer.options, mask=task.mask))
            notes = [] if task.mask else [f"{source} has no mask in {folder}, so all of it was painted."]
        try:
            origin = [*task.origin, checksum(source)]
        except OSError as error:
            return f"cannot read {source}: {reason(error)}. Check its name and permissions."
        facts = {"source": task.stamp, "origin": origin, **task.settings.facts(), **self._facts}
        out = self._journal.folder / name
        output = self._output if task.entry.is_clip else self._picture_output
        with atomic_write(out, tidy=False) as temp_path:
            result = paint_file(stylizer, source, out, temp_path, output, limiter, progress)
            self._journal.record(name, temp_path, facts | ({"damaged": True} if result.damage else {}))
        if task.entry.is_clip:
            resume.discard(out)
        return replace(result, notes=[*notes, *result.notes])
