"""Lists the sources of a folder run, each with its output's name."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

from style import formats
from style.errors import StyleError, named, shown
from style.jobs.folder.names import output_names
from style.jobs.job import Failure, Job
from style.system.files import folded, long_path, real_path, same_file
from style.system.journal import Journal
from style.system.mpi import rank_and_count
from style.system.replacing import check_replaceable
from style.system.scan import Found, scan
from style.video.frames import frame_order, sequence_notes


@dataclass(frozen=True)
class Entry:
    """One source and its output."""

    source: Path
    place: Path  # within the input folder
    name: Path  # within the output folder

    @property
    def is_clip(self) -> bool:
        return formats.is_video(self.name)


@dataclass
class Listing:
    """What the inputs hold."""

    entries: list[Entry]  # of every rank
    protected: set[Path]  # names of outputs that were edited and lie among the inputs
    others: list[Path]
    unreadable: list[Failure]
    notes: list[str]

    @functools.cached_property
    def names(self) -> set[str]:
        """The outputs' names, folded."""
        return {folded(entry.name.as_posix()) for entry in self.entries}


def list_inputs(job: Job) -> Listing:
    """Finds the sources and names their outputs. Refuses to replace an original, a mask or a painting."""
    inputs, folder, output = job.target.inputs, job.target.path, job.output
    _check_folder(job)
    found = scan(inputs, output.clips)
    pictures, notes = _without_masks(found, job), found.notes
    if output.frames:
        pictures.sort(key=lambda pair: frame_order(pair[1]))
        notes += sequence_notes([source for source, _ in pictures])
    names = output_names(pictures, output)
    identities = [_identity(source) for source, _ in pictures]
    existing = {name: each for name in names if (each := _identity(folder / name))}
    for name in existing if (references := job.references) else ():
        if not os.path.isdir(long_path(folder / name)):
            check_replaceable(folder / name, True, references)
    originals = set(identities)
    clashes = {name: each for name, each in existing.items() if each in originals}
    written = Journal(folder) if clashes else ()
    if original := next((name for name in clashes if name not in written), None):
        cause = f"{shown(folder / original)} is one of the originals, and would be replaced."
        raise StyleError(cause, "output", fix=f"Choose another folder with {named('output')}.")
    edited = set(clashes.values())
    entries = [
        Entry(*pair, name) for pair, name, each in zip(pictures, names, identities, strict=True) if each not in edited
    ]
    return Listing(entries, set(clashes), found.others, [Failure(*pair) for pair in found.unreadable], notes)


def _without_masks(found: Found, job: Job) -> list[tuple[Path, Path]]:
    """The pictures, less the masks and folders of masks that lie in an input folder."""
    if not job.masks:
        return found.pictures
    paths = [*found.subfolders, *(source for source, _ in found.pictures if source not in job.target.inputs)]
    identities = set(map(_identity, job.masks))
    masks = [path for path in paths if _identity(path) in identities]
    return [pair for pair in found.pictures if not any(map(pair[0].is_relative_to, masks))]


def _check_folder(job: Job) -> None:
    folder = job.target.path
    for held, paths in (("originals", job.target.inputs), ("masks or paintings", job.references)):
        if any(same_file(folder, path) for path in paths):
            fix = f"Choose another folder with {named('output')}."
            raise StyleError(f"{shown(folder)} holds the {held}.", "output", fix=fix)
    if job.output.frames and "mask" in job.mask_folders:
        cause = f"with {named('frames')}, {named('mask')} cannot be a folder."
        raise StyleError(cause, "mask", fix="Give it one picture.")


def _identity(path: Path) -> object:
    """Equal for two paths of one file, whatever links or case lead to it. None if there is no such file."""
    try:
        status = long_path(path).stat()
    except OSError:
        return None
    # Some network and cloud disks do not number their files.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(real_path(path))


def share_for_rank(entries: list[Entry], frames: bool) -> list[Entry]:
    """Frames stay together, to be steadied. Photos are dealt out, to even the load."""
    rank, ranks = rank_and_count()
    return (
        entries[len(entries) * rank // ranks : len(entries) * (rank + 1) // ranks] if frames else entries[rank::ranks]
    )
