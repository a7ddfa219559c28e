"""Paints folders and lists of files into an output folder."""

import functools
from pathlib import Path

from style import formats
from style.errors import StyleError, named
from style.jobs.batch import BatchPainter
from style.jobs.listing import list_inputs, share_for_rank
from style.jobs.plan import Summary
from style.jobs.unused import unused_options
from style.jobs.watch import watch
from style.options import OutputOptions
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter
from style.system.files import check_writable, file_lock
from style.system.journal import PROGRESS_FOLDER, Journal
from style.system.mpi import rank_and_count


def paint_folder(
    stylizers: list[Stylizer],
    inputs: list[Path],
    folder: Path,
    output: OutputOptions,
    reporter: Reporter,
    painting: object,
) -> Summary:
    """Paints what is unfinished. `stylizers` holds one for each device. Under mpiexec, takes this rank's share."""
    list_now = functools.partial(list_inputs, inputs, folder, output, stylizers[0].options.mask, painting)
    listing, rank = list_now(), rank_and_count()[0]
    clip = next(filter(formats.is_video, listing.others), None)
    if not (listing.entries or listing.unreadable or output.watch):
        fix = f"Pass {named('clips')} to paint the clips there." if clip else "Check the path."
        raise StyleError(f"there are no pictures in {', '.join(map(str, inputs))}. {fix}")
    check_writable(folder)
    check_writable(folder / PROGRESS_FOLDER)
    with file_lock(folder / PROGRESS_FOLDER / f"lock-{rank}", folder):
        painter = BatchPainter(stylizers, Journal(folder, rank), output, reporter)
        if rank == 0:
            files = [(entry.source, entry.name) for entry in listing.entries]
            for note in unused_options(output, files, in_folder=True) if files else ():
                reporter.note(note)
            if clip:
                reporter.note(f"clips such as {clip} are painted only with {named('clips')}, or when you name them.")
        if output.watch:
            reporter.info(f"Watching {', '.join(map(str, inputs))} until stopped.")
            watch(painter, list_now, reporter)
        unreadable = listing.unreadable if rank == 0 else []
        for _, message in unreadable:
            reporter.error(message)
        summary = painter.paint(share_for_rank(listing.entries, output.frames), listing, reporter.error)
    summary.failed[:0] = unreadable
    summary.skipped = len(listing.others) if rank == 0 else 0
    return summary
