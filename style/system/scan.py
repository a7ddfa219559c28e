"""Finds the pictures in files, folders and wildcards."""

import contextlib
import glob
import os
from dataclasses import dataclass, field
from pathlib import Path

from style import formats
from style.errors import StyleError, reason, shown
from style.system import clutter
from style.system.files import long_path, real_path
from style.system.journal import PROGRESS_FOLDER, Journal

DEEPEST = 100  # folders within folders
_EXPORT = "Export its photos from the app into a folder."
_NAMED = 3  # files that a note names, of any number


@dataclass
class Found:
    pictures: list[tuple[Path, Path]] = field(default_factory=list)  # each file, and its place in the mirror
    others: list[Path] = field(default_factory=list)
    unreadable: list[tuple[Path, str]] = field(default_factory=list)
    subfolders: list[Path] = field(default_factory=list)  # all that were listed, at any depth
    libraries: list[Path] = field(default_factory=list)  # of apps such as Apple Photos
    not_downloaded: list[Path] = field(default_factory=list)  # photos of which iCloud left only a stub

    @property
    def notes(self) -> list[str]:
        """Says which photos were passed over."""
        notes = [f"{shown(path)} is an app's library, so it is passed over. {_EXPORT}" for path in self.libraries]
        if count := len(self.not_downloaded):
            names = ", ".join(map(shown, self.not_downloaded[:_NAMED]))
            names += f" and {count - _NAMED} more" if count > _NAMED else ""
            notes.append(f"only in iCloud, and so passed over: {names}. Choose Download Now for them in Finder.")
        return notes


def check_exists(path: Path) -> None:
    if not os.path.exists(long_path(path)):
        fix = "Check the name, and put quotes round one with spaces."
        raise StyleError(f"there is no file or folder {shown(path)}.", fix=fix, kind="no_such_file")


def expand(paths: list[Path]) -> list[Path]:
    """Expands wildcards, which Windows leaves to the program, and checks that every path exists."""
    expanded = []
    for path in paths:
        matches = [path]
        if not os.path.exists(long_path(path)):
            matches = [Path(path.anchor)]
            for part in path.parts[bool(path.anchor) :]:
                matches = [match for folder in matches for match in _matches(folder, part)]
        for match in matches or [path]:
            check_exists(match)
            expanded.append(long_path(match))
    return expanded


def _matches(folder: Path, pattern: str) -> list[Path]:
    """What one part of a path stands for. Brackets are a wildcard only if they match nothing as they stand."""
    if os.path.lexists(long_path(folder / pattern)):
        return [folder / pattern]
    root = long_path(folder)
    names = glob.glob(pattern.replace("[", "[[]"), root_dir=root) or glob.glob(pattern, root_dir=root)
    return [folder / name for name in sorted(names) if not clutter.is_passed_over(folder / name)]


def scan(inputs: list[Path], clips: bool = False) -> Found:
    """Lists files in a fixed order. With `clips`, the videos in folders count as pictures.

    In subfolders it leaves out the files that this program wrote.
    """
    found = Found()
    for path in inputs:
        check_exists(path)
        if len(inputs) > 1 and clutter.is_clutter(path):  # a shell's * matched it
            _pass_over(path, found)
        elif not os.path.isdir(long_path(path)):
            found.pictures.append((path, Path(path.name)))
        else:
            place = Path(Path(real_path(path)).name if len(inputs) > 1 else "")
            for source, inner in _walk(path, Path(), found, ()):
                if _is_picture(source, clips):
                    found.pictures.append((source, place / inner))
                else:
                    found.others.append(source)
    # The same file may be named twice, or both itself and through its folder.
    unique: dict[str, tuple[Path, Path]] = {}
    for source, place in found.pictures:
        unique.setdefault(os.path.abspath(source), (source, place))
    found.pictures = list(unique.values())
    return found


def _walk(folder: Path, place: Path, found: Found, above: tuple[str, ...]) -> list[tuple[Path, Path]]:
    """The files under `folder`, each with its place. A folder that cannot be read is added to `found`."""
    real = real_path(folder)
    if real in above:  # a link that leads back up
        return []
    if len(above) > DEEPEST:
        message = f"{shown(folder)} lies more than {DEEPEST} folders deep. Move it further up."
        found.unreadable.append((folder, message))
        return []
    try:
        names = sorted(os.listdir(long_path(folder)))
    except OSError as error:
        message = f"cannot read the folder {shown(folder)}: {reason(error)}. Check its permissions."
        found.unreadable.append((folder, message))
        return []
    files = []
    for name in names:
        path = long_path(folder / name)
        if clutter.is_passed_over(path):
            _pass_over(path, found)
        elif os.path.isdir(path):
            found.subfolders.append(path)
            files += _walk(path, place / name, found, (*above, real))
        else:
            files.append((path, place / name))
    if not above or not os.path.isdir(long_path(folder / PROGRESS_FOLDER)):
        return files
    journal = Journal(folder)  # read last, to know of every file that another rank has just written
    return [(path, inner) for path, inner in files if not _is_ours(journal, inner.relative_to(place))]


def _pass_over(path: Path, found: Found) -> None:
    """Adds `path` to `found` if it stands for photos that the user will miss."""
    if clutter.is_library(path):
        found.libraries.append(path)
    elif path.suffix == ".icloud" and Path(path.stem).suffix.lower() in formats.PICTURE_EXTENSIONS:
        found.not_downloaded.append(path.with_name(path.stem.removeprefix(".")))


def _is_ours(journal: Journal, name: Path) -> bool:
    with contextlib.suppress(OSError):
        return bool(journal.records_of(name))
    return False


def _is_picture(path: Path, clips: bool) -> bool:
    """Goes by the ending, or else the content. Broken links count, so that they are reported."""
    if os.path.exists(path) and not os.path.isfile(path):  # reading a pipe would hang
        return False
    if path.suffix.lower() in formats.PICTURE_EXTENSIONS or (clips and formats.is_video(path)):
        return True
    return not clutter.is_in_cloud(path) and formats.of_content(path) is not None  # a look would download it
