"""Paints folders and lists of files into an output folder."""

import os

from style.jobs.folder.batch import Batch
from style.jobs.folder.listing import list_inputs
from style.jobs.folder.plan import Planner
from style.jobs.folder.watch import watch
from style.jobs.job import Forecast, Job, Summary
from style.system.files import long_path
from style.system.journal import Journal, locked_journal
from style.system.mpi import rank_and_count


def paint(job: Job) -> Summary:
    """Paints what is unfinished. Under mpiexec, takes this rank's share, and the first rank speaks for the rest."""
    listing, (rank, ranks) = list_inputs(job), rank_and_count()
    stylizers, count = job.load_stylizers(), len(listing.entries)
    # Frames stay together, to be steadied. Photos are dealt out, to even the load.
    share = slice(count * rank // ranks, count * (rank + 1) // ranks) if job.output.frames else slice(rank, None, ranks)
    with locked_journal(job.target.path, rank) as journal:
        planner = Planner(job, stylizers[0], journal)
        plan = planner.plan(listing.entries[share], listing)
        if plan.refusal:
            raise plan.refusal
        if rank == 0:
            job.reporter.note(*listing.notes)
            plan.summary.failed[:0] = listing.unreadable
            plan.summary.skipped = listing.skipped
        if job.output.watch:
            watch(job, planner, stylizers)
        Batch(job, stylizers, plan, job.reporter.error).paint()
    return plan.summary


def forecast(job: Job) -> Forecast:
    listing = list_inputs(job)
    if not os.path.isdir(long_path(job.target.path)):  # no need to load the style
        return Forecast(new=len(listing.entries))
    plan = Planner(job, job.load_stylizers()[0], Journal(job.target.path)).plan(listing.entries, listing)
    return Forecast(len(plan.tasks), plan.summary.already_finished, plan.in_the_way, plan.refusal is not None)
