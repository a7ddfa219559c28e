"""Lists the sources of a folder run, each with its output's name."""

import os
from dataclasses import dataclass
from pathlib import Path

from style import formats
from style.errors import StyleError, named
from style.images.scan import same_file, scan
from style.jobs.names import output_names
from style.options import OutputOptions
from style.system.files import long_path, real_path
from style.system.journal import Journal
from style.system.mpi import rank_and_count
from style.video.frames import frame_order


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
    unreadable: list[tuple[Path, str]]


def list_inputs(inputs: list[Path], folder: Path, output: OutputOptions, mask: object, painting: object) -> Listing:
    """Finds the sources and names their outputs. Refuses to replace an original, the mask or the painting."""
    if any(same_file(folder, path) for path in inputs):
        raise StyleError(f"{folder} holds the originals. Choose another folder with {named('output')}.")
    if isinstance(mask, Path) and same_file(folder, mask):
        raise StyleError(f"{folder} holds the masks. Choose another folder with {named('output')}.")
    found = scan(inputs, output.clips, mask if isinstance(mask, Path) else None)
    pictures = found.pictures
    if isinstance(mask, Path):
        masked = os.path.abspath(mask)
        pictures = [pair for pair in pictures if os.path.abspath(pair[0]) != masked or pair[0] in inputs]
    if output.frames:
        pictures.sort(key=lambda pair: frame_order(pair[1]))
    names = output_names(pictures, output)
    identities = [_identity(source) for source, _ in pictures]
    originals = set(identities)
    existing = {name: each for name in names if (each := _identity(folder / name))}
    for role, path in (("mask", mask), ("painting", painting)):
        if isinstance(path, Path) and _identity(path) in existing.values():
            raise StyleError(f"{path} is the {role}, and would be replaced. Copy it to another folder, and name that.")
    clashes = {name: each for name, each in existing.items() if each in originals}
    written = Journal(folder) if clashes else ()
    for name in clashes:
        if name not in written:
            raise StyleError(
                f"{folder / name} is one of the originals, and would be replaced. "
                f"Choose another folder with {named('output')}."
            )
    edited = set(clashes.values())
    entries = [
        Entry(*pair, name) for pair, name, each in zip(pictures, names, identities, strict=True) if each not in edited
    ]
    return Listing(entries, set(clashes), found.others, found.unreadable)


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
