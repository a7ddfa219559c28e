"""Finds the pictures in files, folders and wildcards."""

import glob
import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

from style import formats
from style.errors import StyleError, named, reason
from style.system.files import long_path, real_path
from style.system.journal import PROGRESS_FOLDER, Journal

DEEPEST = 100  # folders within folders
_LITTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "__macosx", "@eadir", "$recycle.bin"}
_LITTER |= {"system volume information", "lost+found"}


@dataclass
class Found:
    pictures: list[tuple[Path, Path]] = field(default_factory=list)  # each file, and its place in the mirror
    others: list[Path] = field(default_factory=list)
    unreadable: list[tuple[Path, str]] = field(default_factory=list)


def same_file(a: Path, b: Path) -> bool:
    try:
        return os.path.samefile(long_path(a), long_path(b))
    except OSError:
        return False


def check_not_original(out: Path, sources: list[Path]) -> None:
    if any(same_file(source, out) for source in sources):
        raise StyleError(
            f"{out} is the original, which is never overwritten. Choose another name with {named('output')}."
        )


def check_exists(path: Path) -> None:
    if not os.path.exists(long_path(path)):
        raise StyleError(f"there is no file or folder {path}. Check the name, and put quotes round one with spaces.")


def expand(paths: list[Path]) -> list[Path]:
    """Expands wildcards, which Windows leaves to the program, and checks that every path exists."""
    expanded: list[Path] = []
    for path in paths:
        matches = [path]
        if not os.path.exists(long_path(path)):
            matches = [Path(path.anchor)]
            for part in path.parts[bool(path.anchor) :]:
                matches = [match for folder in matches for match in _matches(folder, part)]
        if not matches:
            check_exists(path)
        expanded += map(long_path, matches)
    for path in expanded:
        check_exists(path)
    return expanded


def _matches(folder: Path, pattern: str) -> list[Path]:
    """What one part of a path stands for. Brackets are a wildcard only if they match nothing as they stand."""
    if os.path.lexists(long_path(folder / pattern)):
        return [folder / pattern]
    root = long_path(folder)
    names = glob.glob(pattern.replace("[", "[[]"), root_dir=root) or glob.glob(pattern, root_dir=root)
    return [folder / name for name in sorted(names) if not _is_hidden(folder / name)]


def _is_hidden(path: Path) -> bool:
    """Whether a file manager hides `path`, by its name or by its attribute on Windows or macOS."""
    if path.name.startswith(".") or path.name.lower() in _LITTER:
        return True
    try:
        status = os.lstat(long_path(path))
    except OSError:
        return False
    windows, mac = getattr(status, "st_file_attributes", 0), getattr(status, "st_flags", 0)
    return bool(windows & stat.FILE_ATTRIBUTE_HIDDEN or mac & stat.UF_HIDDEN)


def scan(inputs: list[Path], clips: bool = False, masks: Path | None = None) -> Found:
    """Lists files in a fixed order. With `clips`, the videos in folders count as pictures.

    In subfolders it leaves out the files that this program wrote, and the folder `masks`.
    """
    found = Found()
    for path in inputs:
        check_exists(path)
        if not os.path.isdir(long_path(path)):
            if not path.name.startswith("._"):
                found.pictures.append((path, Path(path.name)))
        else:
            place = Path(Path(real_path(path)).name if len(inputs) > 1 else "")
            for source, inner in _walk(path, Path(), found, masks, ()):
                if _is_picture(source, clips):
                    found.pictures.append((source, place / inner))
                else:
                    found.others.append(source)
    # The same file may be named twice, or both itself and through its folder.
    first = {os.path.abspath(source): (source, place) for source, place in reversed(found.pictures)}
    found.pictures = [pair for pair in dict.fromkeys(found.pictures) if first[os.path.abspath(pair[0])] == pair]
    return found


def _walk(
    folder: Path, place: Path, found: Found, masks: Path | None, above: tuple[str, ...]
) -> list[tuple[Path, Path]]:
    """The files under `folder`, each with its place. A folder that cannot be read is added to `found`."""
    real = real_path(folder)
    if real in above or (above and masks and same_file(folder, masks)):  # the first is a link that leads back up
        return []
    if len(above) > DEEPEST:
        found.unreadable.append((folder, f"{folder} lies more than {DEEPEST} folders deep. Move it further up."))
        return []
    try:
        names = sorted(os.listdir(long_path(folder)))
    except OSError as error:
        found.unreadable.append((folder, f"cannot read the folder {folder}: {reason(error)}. Check its permissions."))
        return []
    files = []
    for name in names:
        path = long_path(folder / name)
        if _is_hidden(path):
            continue
        if os.path.isdir(path):
            files += _walk(path, place / name, found, masks, (*above, real))
        else:
            files.append((path, place / name))
    if not above or not os.path.isdir(long_path(folder / PROGRESS_FOLDER)):
        return files
    journal = Journal(folder)  # read last, to know of every file that another rank has just written
    return [(path, inner) for path, inner in files if not _is_ours(journal, inner.relative_to(place))]


def _is_ours(journal: Journal, name: Path) -> bool:
    try:
        return bool(journal.records_of(name))
    except OSError:
        return False


def _is_picture(path: Path, clips: bool) -> bool:
    """Goes by the ending, or else the content. Broken links count, so that they are reported."""
    if os.path.exists(path) and not os.path.isfile(path):  # reading a pipe would hang
        return False
    suffix = path.suffix.lower()
    if suffix in formats.BY_EXTENSION or suffix in formats.READ_ONLY_EXTENSIONS or (clips and formats.is_video(path)):
        return True
    return formats.of_content(path) is not None
