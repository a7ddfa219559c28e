"""Decides what a folder run has to do."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from style.errors import StyleError, named, reason
from style.images.scan import same_file, scan
from style.jobs.journal import Journal, State, stamp
from style.jobs.names import output_names
from style.options import OutputOptions
from style.pipeline.stylizer import Stylizer
from style.system.mpi import rank_and_count
from style.video.frames import frame_order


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


# Progress files hold a digest of these names, so they stay whatever the options are called. Option: stored name.
_STORED_NAMES = {
    name: name for name in "padding median_filter keep_colors strength stroke size quality keep_gps frames".split()
}


def settings_digest(stylizer: Stylizer, output: OutputOptions) -> str:
    """Digests the model and options. Defaults are left out, so that a new option does not change old digests."""
    changed = stylizer.options.changed() | output.changed()
    settings = {stored: changed[name] for name, stored in _STORED_NAMES.items() if name in changed}
    if settings.get("stroke") == 1:
        del settings["stroke"]
    settings |= {"model": stylizer.model.digest} | ({"steady": False} if output.no_steady else {})
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]


def share_for_rank(
    inputs: list[Path], folder: Path, extension: str | None, frames: bool
) -> tuple[list[tuple[Path, Path]], Summary]:
    """This rank's sources, each with its output's name. Rank 0's summary holds what else was found."""
    found = scan(inputs, folder)
    if not found.pictures and not found.unreadable:
        places = ", ".join(map(str, inputs))
        raise StyleError(f"there are no pictures in {places}. Check the path; name each video itself.")
    if frames:
        found.pictures.sort(key=lambda pair: frame_order(pair[1]))
    sources, names = [source for source, _ in found.pictures], output_names(found.pictures, extension)
    _protect_originals(inputs, sources, folder, names)
    pairs, (rank, ranks) = list(zip(sources, names, strict=True)), rank_and_count()
    # Frames stay together, to be steadied; photos are dealt out, to even the load.
    share = pairs[len(pairs) * rank // ranks : len(pairs) * (rank + 1) // ranks] if frames else pairs[rank::ranks]
    return share, Summary(failed=found.unreadable, others=found.others) if rank == 0 else Summary()


def unfinished(pairs: list[tuple[Path, Path]], journal: Journal, overwrite: bool, summary: Summary) -> list[Task]:
    """The rest are counted in `summary`."""
    tasks = []
    for source, name in pairs:
        try:
            task = Task(source, name, stamp(source))
            state = journal.state(name, task.stamp)
        except OSError as error:
            summary.failed.append((source, f"cannot read {error.filename}: {reason(error)}. Check that it is there."))
            continue
        if state is State.FINISHED:
            summary.already_finished += 1
        elif state is State.FOREIGN and not overwrite:
            kept = f"{journal.folder / name} was made or edited elsewhere, so it is kept. "
            kept += f"Move it, or pass {named('overwrite')}."
            summary.failed.append((source, kept))
        else:
            tasks.append(task)
    summary.to_do = len(tasks)
    return tasks


def _protect_originals(inputs: list[Path], sources: list[Path], folder: Path, names: list[Path]) -> None:
    originals = {os.path.normcase(os.path.realpath(source)) for source in sources}
    clash = any(same_file(folder, path) for path in inputs) or any(
        same_file(folder / name, source) or os.path.normcase(os.path.realpath(folder / name)) in originals
        for source, name in zip(sources, names, strict=True)
    )
    if clash:
        raise StyleError(
            f"writing to {folder} would mix with or replace the originals. "
            f"Choose another folder with {named('output')}."
        )
