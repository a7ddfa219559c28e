"""Lists the sources of a folder run, each with its output's name."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

from style import formats
from style.errors import StyleError, named, shown
from style.jobs.folder.names import output_names
from style.jobs.job import Failure, Job
from style.jobs.unused import unused_options
from style.system.files import folded, long_path, real_path, same_file
from style.system.journal import Journal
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
    skipped: int  # files that are not pictures
    unreadable: list[Failure]
    notes: list[str]

    @functools.cached_property
    def names(self) -> set[str]:
        """The outputs' names, folded."""
        return {folded(entry.name) for entry in self.entries}


def list_inputs(job: Job) -> Listing:
    """Finds the sources and names their outputs. Refuses inputs that hold nothing to paint."""
    _check_folder(job)
    found = scan(job.target.inputs, job.output.clips)
    pictures, notes = _without_masks(found, job), found.notes
    if job.output.frames:
        pictures.sort(key=lambda pair: frame_order(pair[1]))
        notes += sequence_notes([source for source, _ in pictures])
    names = output_names(pictures, job.output)
    entries, protected = _guard_inputs(job, [Entry(*pair, name) for pair, name in zip(pictures, names, strict=True)])
    clip = next(filter(formats.is_video, found.others), None)
    if not (entries or found.unreadable or job.output.watch):
        job.reporter.note(*notes)
        cause = f"there are no pictures in {', '.join(map(shown, job.target.inputs))}."
        fix = f"Pass {named('clips')} to paint the clips there." if clip else "Check the path."
        raise StyleError(cause, "inputs", fix=fix, kind="only_clips" if clip else None)
    if entries:
        notes += unused_options(job.target, job.output, (entry.name for entry in entries))
    if clip:
        notes.append(f"clips such as {shown(clip)} are painted only with {named('clips')}, or when you name them.")
    return Listing(entries, protected, len(found.others), [Failure(*pair) for pair in found.unreadable], notes)


def _guard_inputs(job: Job, entries: list[Entry]) -> tuple[list[Entry], set[Path]]:
    """Refuses outputs that would replace an original, a mask or a painting.

    An output that was edited in a folder among the inputs looks like an original. Returns the entries whose source is
    no such file, and the names of those files.
    """
    folder, references = job.target.path, job.references
    sources = {entry: _identity(entry.source) for entry in entries}
    existing = {entry.name: each for entry in entries if (each := _identity(folder / entry.name))}
    for name in existing if references else ():
        if not os.path.isdir(long_path(folder / name)):
            check_replaceable(folder / name, True, references)
    originals = set(sources.values())
    clashes = {name: each for name, each in existing.items() if each in originals}
    written = Journal(folder) if clashes else ()
    if original := next((name for name in clashes if name not in written), None):
        cause = f"{shown(folder / original)} is one of the originals, and would be replaced."
        raise StyleError(cause, "output", fix=f"Choose another folder with {named('output')}.")
    edited = set(clashes.values())
    return [entry for entry in entries if sources[entry] not in edited], set(clashes)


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
