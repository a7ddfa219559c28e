"""Paints many files at once, one to a core."""

import errno
import hashlib
import json
import os
import queue
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from style.atomic import WriteError, check_writable, replacing
from style.cores import usable_cores
from style.errors import StyleError, reason
from style.folder.journal import Journal, State, stamp
from style.folder.names import output_names
from style.folder.scan import PROGRESS_FOLDER, same_file, scan
from style.job import Slots, paint_file
from style.lock import exclusively
from style.output import Output, Painted
from style.ranks import rank_and_count
from style.stylizer import Stylizer
from style.video.frames import frame_order
from style.video.steady import SteadyPainter

_MOST_AT_ONCE = 16  # bounds memory; further cores share these photos


@dataclass(frozen=True)
class Task:
    source: Path
    name: Path  # within the output folder
    stamp: list[int]


@dataclass
class Summary:
    to_do: int = 0
    done: int = 0  # of those to do, painted or failed
    painted: int = 0
    already_finished: int = 0
    failed: list[tuple[Path, str]] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)


# Called with None once the plan is known, then with each file's result or failure.
Report = Callable[[Summary, Painted | StyleError | None], None]


def settings_digest(stylizer: Stylizer, output: Output) -> str:
    """Defaults are left out, so that a setting added later does not make finished folders look changed."""
    settings = {"model": stylizer.model.digest}
    for group in (stylizer.look, output):
        defaults = asdict(type(group)())
        settings.update({key: value for key, value in asdict(group).items() if value != defaults[key]})
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]


def paint_folder(
    stylizers: list[Stylizer],
    inputs: list[Path],
    folder: Path,
    output: Output,
    report: Report,
    extension: str | None = None,
    overwrite: bool = False,
) -> Summary:
    """`stylizers` holds one for each device. Under mpiexec, this process takes its rank's share."""
    rank, ranks = rank_and_count()
    found = scan(inputs, folder)
    if not found.pictures and not found.unreadable:
        raise StyleError(
            f"there are no pictures in {', '.join(map(str, inputs))}. Check the path; name each video itself."
        )
    if output.frames:
        found.pictures.sort(key=lambda pair: frame_order(pair[1]))
        stylizers = [SteadyPainter(stylizers[0], output.steady)]
    share = (
        slice(len(found.pictures) * rank // ranks, len(found.pictures) * (rank + 1) // ranks)
        if output.frames
        else slice(rank, None, ranks)
    )
    sources = [source for source, _ in found.pictures]
    names = output_names(found.pictures, extension)
    _protect_originals(inputs, sources, folder, names)
    check_writable(folder)
    check_writable(folder / PROGRESS_FOLDER)
    summary = Summary(others=found.others) if rank == 0 else Summary()

    def fail(source: Path, error: StyleError) -> None:
        summary.failed.append((source, str(error)))
        report(summary, error)

    with exclusively(folder / PROGRESS_FOLDER / f"lock-{rank}", folder):
        journal = Journal(folder, settings_digest(stylizers[0], output), rank)
        for path, message in found.unreadable if rank == 0 else []:
            fail(path, StyleError(message))
        tasks = []
        for source, name in list(zip(sources, names, strict=True))[share]:
            try:
                task = Task(source, name, stamp(source))
                state = journal.state(name, task.stamp)
            except OSError as error:
                fail(
                    source, StyleError(f"cannot read {error.filename}: {reason(error)}. Check that it is still there.")
                )
                continue
            if state is State.FINISHED:
                summary.already_finished += 1
            elif state is State.FOREIGN and not overwrite:
                fail(
                    source,
                    StyleError(
                        f"{folder / name} was made or edited elsewhere, so it is kept. Move it, or pass --overwrite."
                    ),
                )
            else:
                tasks.append(task)
        summary.to_do = len(tasks)
        report(summary, None)
        slots = Slots(max(1, min(len(tasks), usable_cores(), 1 if output.frames else _MOST_AT_ONCE)), usable_cores())

        def paint(task: Task, worker: int) -> Painted:
            stylizer = stylizers[worker % len(stylizers)]
            with replacing(folder / task.name) as partial:
                painted = paint_file(stylizer, task.source, task.name, partial, output, slots, lambda *_: None)
                journal.record(task.name, task.stamp, partial)
            return painted

        def finished(task: Task, result: Painted | BaseException) -> None:
            summary.done += 1
            if isinstance(result, Painted):
                summary.painted += 1
                report(summary, result)
            elif isinstance(result, StyleError) and not _disk_is_full(result):
                fail(task.source, result)
            elif isinstance(result, StyleError):
                raise result
            else:  # a fault of ours must not cost the rest of the folder
                fail(
                    task.source,
                    StyleError(
                        f"{task.source} failed ({type(result).__name__}: {reason(result)}). Please report this."
                    ),
                )

        _work_through(tasks, max(slots.count, len(stylizers)), paint, finished)
    return summary


def _disk_is_full(error: StyleError) -> bool:
    codes = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
    return isinstance(error, WriteError) and getattr(error.__cause__, "errno", None) in codes


def _protect_originals(inputs: list[Path], sources: list[Path], folder: Path, names: list[Path]) -> None:
    originals = {os.path.normcase(os.path.realpath(source)) for source in sources}
    clash = any(same_file(folder, path) for path in inputs) or any(
        same_file(folder / name, source) or os.path.normcase(os.path.realpath(folder / name)) in originals
        for source, name in zip(sources, names, strict=True)
    )
    if clash:
        raise StyleError(f"writing to {folder} would mix with or replace the originals. Choose another folder with -o.")


def _work_through(
    tasks: list[Task],
    workers: int,
    paint: Callable[[Task, int], Painted],
    finished: Callable[[Task, Painted | BaseException], None],
) -> None:
    """`finished` runs in this thread. If it raises, or on Ctrl-C, files in progress are completed and no more begun."""
    waiting, results = queue.SimpleQueue[Task](), queue.SimpleQueue[tuple[Task, Painted | BaseException]]()
    for task in tasks:
        waiting.put(task)
    stopping = threading.Event()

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
