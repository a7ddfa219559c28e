"""Finds the pictures in files and folders."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from style.errors import StyleError, named, reason
from style.images import formats

PROGRESS_FOLDER = ".chainer-style"
_LITTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "__macosx", "@eadir", "$recycle.bin"}
_LITTER |= {"system volume information", "lost+found"}


@dataclass
class Found:
    pictures: list[tuple[Path, Path]] = field(default_factory=list)  # each file, and its place in the mirror
    others: list[Path] = field(default_factory=list)
    unreadable: list[tuple[Path, str]] = field(default_factory=list)


def same_file(a: Path, b: Path) -> bool:
    try:
        return os.path.samefile(a, b)
    except OSError:
        return False


def check_not_original(out: Path, sources: list[Path]) -> None:
    if any(same_file(source, out) for source in sources):
        raise StyleError(
            f"{out} is the original, which is never overwritten. Choose another name with {named('output')}."
        )


def check_exists(path: Path) -> None:
    if not os.path.exists(path):
        raise StyleError(f"there is no file or folder {path}. Check the name, and put quotes round one with spaces.")


def scan(inputs: list[Path], output: Path | None = None) -> Found:
    """In a fixed order. `output`, and the output folders of other runs, are left out."""
    found = Found()
    for path in inputs:
        check_exists(path)
        if not path.is_dir():
            if not path.name.startswith("._"):
                found.pictures.append((path, Path(path.name)))
        else:
            _walk(path, Path(path.resolve().name if len(inputs) > 1 else ""), output, found, set())
    # The same file may be named twice, or both itself and through its folder.
    first = {os.path.abspath(source): (source, place) for source, place in reversed(found.pictures)}
    found.pictures = [pair for pair in dict.fromkeys(found.pictures) if first[os.path.abspath(pair[0])] == pair]
    return found


def _walk(folder: Path, place: Path, output: Path | None, found: Found, above: set[Path]) -> None:
    real = folder.resolve()
    if real in above:  # a link that leads back up
        return
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        found.unreadable.append((folder, f"cannot read the folder {folder}: {reason(error)}. Check its permissions."))
        return
    for name in names:
        path = folder / name
        if name.startswith(".") or name.lower() in _LITTER:
            continue
        if os.path.isdir(path):
            if not (output and same_file(path, output)) and not os.path.isdir(path / PROGRESS_FOLDER):
                _walk(path, place / name, output, found, above | {real})
        elif _is_picture(path):
            found.pictures.append((path, place / name))
        else:
            found.others.append(path)


def _is_picture(path: Path) -> bool:
    """RAW files and broken links count, so that they are reported."""
    if os.path.exists(path) and not os.path.isfile(path):  # reading a pipe would hang
        return False
    suffix = path.suffix.lower()
    return suffix in formats.BY_EXTENSION or suffix in formats.RAW_EXTENSIONS or formats.of_content(path) is not None
