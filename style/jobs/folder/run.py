"""Paints folders and lists of files into an output folder."""

import os

from style import formats
from style.errors import StyleError, named, shown
from style.jobs.folder.batch import BatchPainter
from style.jobs.folder.listing import Listing, list_inputs, share_for_rank
from style.jobs.folder.plan import Planner
from style.jobs.folder.watch import watch
from style.jobs.job import Forecast, Job, Summary
from style.jobs.unused import unused_options
from style.system.files import long_path
from style.system.journal import Journal, locked_journal
from style.system.mpi import rank_and_count


def paint(job: Job) -> Summary:
    """Paints what is unfinished. Under mpiexec, takes this rank's share."""
    listing, rank, reporter = _listed(job), rank_and_count()[0], job.reporter
    stylizers = job.stylizers()
    with locked_journal(job.target.path, rank) as journal:
        planner, painter = Planner(job, stylizers[0], journal), BatchPainter(job, stylizers, journal)
        plan = planner.plan(share_for_rank(listing.entries, job.output.frames), listing)
        if plan.refusal:
            raise plan.refusal
        for note in _notes(job, listing) if rank == 0 else ():
            reporter.note(note)
        if job.output.watch:
            reporter.info(f"Watching {_input_names(job)} until stopped.")
            watch(job, planner, painter)
        plan.failed[:0] = listing.unreadable if rank == 0 else []
        summary = painter.paint(plan, reporter.error)
    summary.skipped = len(listing.others) if rank == 0 else 0
    return summary


def forecast(job: Job) -> Forecast:
    listing = _listed(job)
    if not os.path.isdir(long_path(job.target.path)):  # no need to load the style
        return Forecast(new=len(listing.entries))
    plan = Planner(job, job.stylizers()[0], Journal(job.target.path)).plan(listing.entries, listing)
    return Forecast(len(plan.tasks), plan.finished, plan.in_the_way, plan.refusal is not None)


def _listed(job: Job) -> Listing:
    """The listing of inputs that hold something to paint."""
    listing = list_inputs(job)
    if not (listing.entries or listing.unreadable or job.output.watch):
        for note in listing.notes:
            job.reporter.note(note)
        cause = f"there are no pictures in {_input_names(job)}."
        if any(map(formats.is_video, listing.others)):
            raise StyleError(cause, "inputs", fix=f"Pass {named('clips')} to paint the clips there.", kind="only_clips")
        raise StyleError(cause, "inputs", fix="Check the path.")
    return listing


def _notes(job: Job, listing: Listing) -> list[str]:
    notes = list(listing.notes)
    if listing.entries:
        notes += unused_options(job.target, job.output, (entry.name for entry in listing.entries))
    if clip := next(filter(formats.is_video, listing.others), None):
        notes.append(f"clips such as {shown(clip)} are painted only with {named('clips')}, or when you name them.")
    return notes


def _input_names(job: Job) -> str:
    return ", ".join(map(shown, job.target.inputs))
