"""The one rule for when a file that is there may be replaced.

A file is ours while its bytes are those that we wrote. A folder's journal knows that of its pictures, and a list of
sizes and checksums in the data folder knows it of single files, in every format and wherever they are moved.
"""

import contextlib
import errno
import filecmp
import itertools
import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from style.errors import StyleError, named, shown
from style.system.files import WriteError, atomic_write, check_name, check_writable, long_path, retried, same_file
from style.system.folders import data_folder
from style.system.journal import PROGRESS_FOLDER, Journal, Record, checksum

_LIST_NAME = "written-1.txt"
# Versions before 0.3 kept no list. They are known by an output's record of settings, or by ONNX's producer.
_EARLIER_MARK = re.compile(rb'"chainer-style", "format": 1, "version": "0\.[12]\.|chainer-style\x1a\x050\.[12]\.')
_MARK_WITHIN = 1 << 23  # bytes from either end of a file


def is_ours(path: Path) -> bool:
    """Whether this program wrote the file, and nothing has changed it since."""
    with contextlib.suppress(OSError):
        written = (data_folder() / _LIST_NAME).read_bytes()
        if f"\n{long_path(path).stat().st_size} ".encode() in written and _list_entry(path) in written:
            return True
    full = Path(os.path.abspath(path))
    folders = (folder for folder in full.parents if os.path.isdir(folder / PROGRESS_FOLDER))
    return any(Journal(folder).records_of(full.relative_to(folder), verify=True) for folder in folders)


def is_vacant(path: Path) -> bool:
    """Whether nothing has this name, or only an empty file, such as a caller's temporary one."""
    path = long_path(path)
    return not os.path.lexists(path) or (os.path.isfile(path) and os.path.getsize(path) == 0)


def check_replaceable(
    path: Path, overwrite: bool = False, inputs: Collection[object] = (), ours: Callable[[Path], bool] | None = None
) -> None:
    """Refuses to replace an input, or without `overwrite` a file that is not ours.

    Of `inputs`, only paths count, and a folder stands for the files in it. `ours` is the caller's own test of that.
    """
    if not os.path.lexists(long_path(path)):
        return
    if os.path.isdir(long_path(path)):
        raise WriteError(path, OSError(errno.EISDIR, os.strerror(errno.EISDIR)))
    if any(same_file(each, path) or same_file(each, path.parent) for each in inputs if isinstance(each, Path)):
        fix = f"Choose another name with {named('output')}."
        raise StyleError(f"{shown(path)} is an original, which is never overwritten.", "output", fix=fix)
    if overwrite or is_vacant(path):
        return
    with contextlib.suppress(OSError):  # what cannot be read is kept
        if os.path.isfile(long_path(path)) and (ours(path) if ours else is_ours(path) or _has_earlier_mark(path)):
            return
    fix = f"Choose another name with {named('output')}, or pass {named('overwrite')}."
    cause = f"{shown(path)} was made or edited elsewhere, so it is kept."
    raise StyleError(cause, "output", fix=fix, kind="taken", file=path)


@contextlib.contextmanager
def replacing(
    path: Path,
    overwrite: bool = False,
    inputs: Collection[object] = (),
    *,
    keep_earlier: bool = False,
    tell: Callable[[str], object] = lambda _: None,
) -> Iterator[Path]:
    """Yields a path to write, which becomes `path`. Applies `check_replaceable` on entry, and again at the rename.

    `keep_earlier` is for a name that the user did not choose: our earlier file then moves aside, and `tell` learns
    where. So does an earlier version's, since there is no telling whether it was edited.
    """

    def before_rename(temp_path: Path) -> None:
        _add_to_list(temp_path)
        check_replaceable(path, overwrite, inputs)
        if overwrite or is_vacant(path) or (not keep_earlier and is_ours(path)):
            return
        if not filecmp.cmp(temp_path, long_path(path), shallow=False):
            kept = move_aside(path, path)
            tell(f"The earlier {shown(path)} is kept as {shown(kept)}.")

    check_name(path)
    check_replaceable(path, overwrite, inputs)
    check_writable(path.parent)
    with atomic_write(path, before_rename=before_rename) as temp_path:
        yield temp_path


@contextlib.contextmanager
def replacing_in_folder(
    journal: Journal, path: Path, facts: Record, overwrite: bool, ours: Callable[[Path], bool]
) -> Iterator[Path]:
    """As `replacing`, for one of a journal's files, which is recorded with `facts` as they are when the block ends.

    The caller has checked all of its files before the work, and removes their `leftovers` itself.
    """

    def before_rename(temp_path: Path) -> None:
        journal.record(path.relative_to(journal.folder), temp_path, facts)
        check_replaceable(path, overwrite, ours=ours)

    with atomic_write(path, tidy=False, before_rename=before_rename) as temp_path:
        yield temp_path


def move_aside(path: Path, beside: Path) -> Path:
    """Moves a file to the first free `kept_name` of `beside`, and returns that."""
    names = (kept_name(beside, number) for number in itertools.count(1))
    kept = next(name for name in names if not os.path.lexists(long_path(name)))
    long_path(kept).parent.mkdir(parents=True, exist_ok=True)
    retried(lambda: os.rename(long_path(path), long_path(kept)))
    return kept


def kept_name(path: Path, number: int) -> Path:
    """The name under which a replaced file is kept."""
    return path.with_stem(f"{path.stem}.replaced-{number}")


def _list_entry(path: Path) -> bytes:
    return f"\n{long_path(path).stat().st_size} {checksum(path):08x}".encode()


def _add_to_list(path: Path) -> None:
    with contextlib.suppress(OSError):  # the file is then kept as a stranger's, which loses nothing
        data_folder().mkdir(parents=True, exist_ok=True)
        with open(data_folder() / _LIST_NAME, "ab", buffering=0) as file:
            file.write(_list_entry(path))


def _has_earlier_mark(path: Path) -> bool:
    with open(long_path(path), "rb") as file:
        start = file.read(_MARK_WITHIN)
        file.seek(max(0, file.seek(0, os.SEEK_END) - _MARK_WITHIN))
        return any(map(_EARLIER_MARK.search, (start, file.read())))
