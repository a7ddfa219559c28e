"""The files of the user's own styles. docs/library.md describes the folder."""

import contextlib
import functools
import os
import shutil
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from style.errors import StyleError, reason, shown
from style.system.files import NOT_ON_WINDOWS, WriteError, file_lock, folded, retried, same_file
from style.system.folders import data_folder

LONGEST_NAME = 64
_LONGEST_NAME_BYTES = 200
_PUNCTUATION = " -_'\u2019(),.&+"
ONE_PAINTING, SEVERAL_PAINTINGS = ".jpg", ".paintings"  # the endings of what lies beside NAME.model
_STAGED = f".{'[0-9a-f]' * 16}.*"


def folder() -> Path:
    return data_folder() / "styles"


def removed_folder() -> Path:
    return folder() / "removed"


def in_folder(place: Path) -> dict[str, Path]:
    """The model files of a folder, by name."""
    return {unicodedata.normalize("NFC", path.stem): path for path in sorted(place.glob("[!.]*.model"))}


def lookup(name: str, known: dict[str, Path]) -> Path | None:
    return known.get(name) or next((path for each, path in known.items() if folded(each) == folded(name)), None)


def painting_of(model: Path) -> Path | None:
    """The picture, or the folder of pictures, that a library style was made from."""
    return next(filter(os.path.exists, map(model.with_suffix, (ONE_PAINTING, SEVERAL_PAINTINGS))), None)


def checked_name(name: object) -> str:
    """The name as it is stored. It is never a path, and is a valid file name on every system."""
    text = unicodedata.normalize("NFC", name).strip() if isinstance(name, str) else ""
    plain = all(unicodedata.category(letter)[0] in "LMN" or letter in _PUNCTUATION for letter in text)
    short = 0 < len(text) <= LONGEST_NAME and len(text.encode(errors="replace")) <= _LONGEST_NAME_BYTES
    if not (plain and short and text[0].isalnum()):
        fix = f"Use up to {LONGEST_NAME} letters, digits, spaces and hyphens, beginning with a letter or digit."
        raise StyleError(f"{str(name)[:80]!r} cannot be a style's name.", "name", fix=fix)
    if folded(text).endswith(".model"):
        raise StyleError("a style's name cannot end in .model.", "name", fix="Leave that out.")
    if NOT_ON_WINDOWS.search(text):
        raise StyleError(f"Windows allows no file named {text}.", "name", fix="Choose another name.")
    return text


def name_and_number(removed: Path) -> tuple[str, int]:
    """Those of a removed style's file, NAME@NUMBER.model. The oldest may have no number, which counts as 0."""
    name, _, number = unicodedata.normalize("NFC", removed.stem).rpartition("@")
    return (name, int(number)) if name and number.isdecimal() else (unicodedata.normalize("NFC", removed.stem), 0)


@contextlib.contextmanager
def changing() -> Iterator[Path]:
    """Keeps other programs out of the library, and yields a hidden model's path at which to prepare a new style."""
    try:
        folder().mkdir(parents=True, exist_ok=True)
        with file_lock(folder() / ".lock", folder(), wait=True):
            try:
                yield folder() / f".{os.urandom(8).hex()}.model"
            finally:
                for leftover in folder().glob(_STAGED):  # of killed programs too
                    with contextlib.suppress(OSError):
                        delete(leftover)
    except (OSError, WriteError) as error:
        raise StyleError(
            f"cannot change your library in {shown(folder())}: {reason(error.__cause__ or error)}.",
            fix="Check that you can write there, that the disk has room, and that no program has its files open.",
        ) from error


def move(source: Path, target: Path) -> None:
    """Moves whichever of a style's files exist.

    The painting is copied before its model moves, and deleted after, so that a kill never parts the two.
    """
    painting = painting_of(source)
    if painting and source.exists() and not same_file(source, target):  # a new name may differ only in case
        target.parent.mkdir(exist_ok=True)
        (shutil.copytree if painting.is_dir() else shutil.copyfile)(painting, target.with_suffix(painting.suffix))
        retried(functools.partial(os.replace, source, target))
        delete(painting)
        return
    for file in (painting, source):
        if file and file.exists():
            target.parent.mkdir(exist_ok=True)
            retried(functools.partial(os.replace, file, target.with_suffix(file.suffix)))


def set_aside(model: Path) -> Path:
    """Moves a style among the removed ones, under a number above all others of its name. Returns its new path."""
    earlier = map(name_and_number, removed_folder().glob("*"))
    number = 1 + max((number for name, number in earlier if folded(name) == folded(model.stem)), default=0)
    target = removed_folder() / f"{model.stem}@{number}.model"
    move(model, target)
    with contextlib.suppress(OSError):
        os.utime(target)  # the time of its removal
    return target


def delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        retried(path.unlink)
