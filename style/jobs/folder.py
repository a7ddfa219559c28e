"""Paints many files at once, one to a core."""

import errno
import queue
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from style.errors import StyleError, reason
from style.images.scan import PROGRESS_FOLDER
from style.jobs.file import MemoryLimiter, paint_file
from style.jobs.journal import Journal
from style.jobs.plan import Summary, Task, settings_digest, share_for_rank, unfinished
from style.options import OutputOptions
from style.pipeline.stylizer import Stylizer
from style.progress import FileResult, Reporter
from style.system.files import WriteError, atomic_write, check_writable, file_lock
from style.system.mpi import rank_and_count
from style.system.threads import usable_cores
from style.video.temporal import TemporalStylizer

_MOST_AT_ONCE = 16  # bounds memory; further cores share these photos
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)  # the next file would fail too


def paint_folder(
    stylizers: list[Stylizer],
    inputs: list[Path],
    folder: Path,
    output: OutputOptions,
    reporter: Reporter,
) -> Summary:
    """`stylizers` holds one for each device. Under mpiexec, this process takes its rank's share."""
    pairs, summary = share_for_rank(inputs, folder, output.format and f".{output.format}", output.frames)
    check_writable(folder)
    check_writable(folder / PROGRESS_FOLDER)
    settings = settings_digest(stylizers[0], output)
    painters: list[Any] = [TemporalStylizer(stylizers[0], not output.no_steady)] if output.frames else stylizers
    rank, stopping = rank_and_count()[0], threading.Event()
    with file_lock(folder / PROGRESS_FOLDER / f"lock-{rank}", folder):
        journal = Journal(folder, settings, rank)
        tasks = unfinished(pairs, journal, output.overwrite, summary)
        for _, message in summary.failed:
            reporter.error(message)
        if tasks:
            reporter.advance(0, len(tasks), "photos")
        limiter = MemoryLimiter(
            max(1, min(len(tasks), usable_cores(), 1 if output.frames else _MOST_AT_ONCE)), usable_cores()
        )

        def between_frames(*_: object) -> None:
            if stopping.is_set():
                raise KeyboardInterrupt

        def paint(task: Task, worker: int) -> FileResult:
            stylizer = painters[worker % len(painters)]
            with atomic_write(folder / task.name) as temp_path:
                painted = paint_file(stylizer, task.source, task.name, temp_path, output, limiter, between_frames)
                journal.record(task.name, task.stamp, temp_path)
            return painted

        def finished(task: Task, result: FileResult | BaseException) -> None:
            summary.done += 1
            if isinstance(result, FileResult):
                summary.painted += 1
                for note in result.notes:
                    reporter.note(note)
            else:
                summary.failed.append((task.source, _message(task, result)))
                reporter.error(summary.failed[-1][1])
            picture = folder / task.name if isinstance(result, FileResult) else None
            reporter.advance(summary.done, len(tasks), "photos", picture)
            reporter.check()

        _work_through(tasks, max(limiter.count, len(painters)), paint, finished, stopping)
    return summary


def _message(task: Task, error: BaseException) -> str:
    """Only a disk that takes no more files ends the run; even a fault of ours must not cost the rest of the folder."""
    if isinstance(error, WriteError) and getattr(error.__cause__, "errno", None) in _DISK_FAULTS:
        raise error
    if isinstance(error, StyleError):
        return str(error)
    return f"{task.source} failed ({type(error).__name__}: {reason(error)}). Please report this."


def _work_through(
    tasks: list[Task],
    workers: int,
    paint: Callable[[Task, int], FileResult],
    finished: Callable[[Task, FileResult | BaseException], None],
    stopping: threading.Event,
) -> None:
    """`finished` runs in this thread. If it raises, or on Ctrl-C, photos in progress finish and no more begin."""
    waiting, results = queue.SimpleQueue[Task](), queue.SimpleQueue[tuple[Task, FileResult | BaseException]]()
    for task in tasks:
        waiting.put(task)

    def work(worker: int) -> None:
        while not stopping.is_set():
            try:
                task = waiting.get_nowait()
            except queue.Empty:
                return
            try:
                results.put((task, paint(task, worker)))
            except BaseException as error:
                results.put((task, error))

    threads = [threading.Thread(target=work, args=(worker,), daemon=True) for worker in range(workers)]
    try:
        for thread in threads:
            thread.start()
        remaining = len(tasks)
        while remaining:
            try:
                result = results.get(timeout=0.2)  # on Windows, Ctrl-C cannot break an endless wait
            except queue.Empty:
                continue
            finished(*result)
            remaining -= 1
    finally:
        stopping.set()
        for thread in threads:
            while thread.is_alive():
                thread.join(0.2)
