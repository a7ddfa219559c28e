"""Writes files so that they appear whole or not at all, and says why a write failed."""

import contextlib
import errno
import io
import os
import re
import shutil
import sys
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO, TypeVar

from style.errors import PathLike, StyleError, named, reason, shown

Result = TypeVar("Result")

JPEG_END = b"\xff\xd9"
WINDOWS = sys.platform == "win32"
_ROOM_TO_SPARE = 2**31  # bytes
_RETRY_SECONDS = (0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8)
_LONG_PATH = 220  # Windows stops at 260 characters, and a temporary name must fit too
_EXTENDED = "\\\\?\\"
NOT_ON_WINDOWS = re.compile(r'[<>:"|?*\x00-\x1f]|^(con|prn|aux|nul|com[1-9]|lpt[1-9]) *(\.|$)', re.IGNORECASE)
_TEMP_NAME = re.compile(r"(\.[0-9a-f]{16})(\.[0-9a-f]{8})?\.part")


class ReadError(StyleError):
    """The system refused a read."""

    def __init__(self, path: Path, error: OSError) -> None:
        fix = "Check its name, disk and permissions."
        super().__init__(f"cannot read {shown(path)}: {reason(error)}.", fix=fix, file=path)


class WriteError(StyleError):
    """The system refused a write."""

    def __init__(self, path: Path, error: OSError) -> None:
        super().__init__(f"cannot write {shown(path)}: {reason(error)}.", fix=advice(error, path), file=path)


def advice(error: OSError, path: Path | None = None, elsewhere: str | None = None) -> str:
    """What mends `error`, as a sentence. `elsewhere` says how to choose another place."""
    elsewhere = elsewhere or f"choose another place with {named('output')}"
    code, windows_code = error.errno, getattr(error, "winerror", None)
    denied = code in (errno.EACCES, errno.EPERM)
    if code in (errno.ENOSPC, errno.EDQUOT):
        return f"Free some space, or {elsewhere}."
    if code == errno.EFBIG:
        return f"This disk or account limits a file's size, so {elsewhere}."
    if code == errno.EROFS:
        return f"Unlock the disk or card, or {elsewhere}."
    if code == errno.EISDIR or (denied and path and os.path.isdir(path)):
        return f"A folder is in the way, so move it or {elsewhere}."
    if code in (errno.EBUSY, errno.ETXTBSY) or windows_code in (32, 33):
        return "Close the program that has it open."
    if denied and WINDOWS and path and os.path.isfile(path) and os.access(path, os.W_OK):
        return "Close the program that has it open."  # Windows calls that "access denied" too
    if denied:
        return f"Check its permissions, or {elsewhere}."
    if code == errno.ENAMETOOLONG or windows_code == 206 or (path and len(path.name) > 255):
        return "Use a shorter name."
    if code in (errno.EINVAL, errno.EILSEQ):
        return "Use a name without any of < > : \" | ? *, and not a device's name such as nul or con."
    if code in (errno.ENOENT, errno.ENOTDIR):
        return "Check the path, and that the disk is still connected."
    return f"Check that the disk is still connected, or {elsewhere}."


def folded(name: str | Path) -> str:
    """One form for names that some disk would take for the same."""
    return unicodedata.normalize("NFC", name if isinstance(name, str) else name.as_posix()).casefold()


def check_name(path: Path) -> None:
    """Refuses a name that Windows forbids, or would take for a device."""
    if WINDOWS and any(NOT_ON_WINDOWS.search(part) for part in path.parts[bool(path.anchor) :]):
        raise WriteError(path, OSError(errno.EINVAL, "Windows does not allow this name"))


def long_path(path: Path) -> Path:
    """`path` in a form that Windows opens at any length."""
    if not WINDOWS or len(full := os.path.abspath(path)) < _LONG_PATH or full.startswith(_EXTENDED):
        return path
    return Path(f"{_EXTENDED}UNC{full[1:]}" if full.startswith("\\\\") else _EXTENDED + full)


def short_path(path: PathLike) -> str:
    """Undoes `long_path`."""
    text = os.fspath(path)
    return text.replace(f"{_EXTENDED}UNC", "\\").removeprefix(_EXTENDED) if WINDOWS else text


def real_path(path: Path) -> str:
    """One text for `path`, whatever links lead to it. Windows cannot resolve links on every drive."""
    try:
        full = os.path.realpath(path)
    except OSError:
        full = os.path.abspath(path)
    return short_path(full)


def same_file(a: Path, b: Path) -> bool:
    try:
        return os.path.samefile(long_path(a), long_path(b))
    except OSError:
        return False


def retried(action: Callable[[], Result]) -> Result:
    """Calls `action`, and again for two seconds while a viewer or virus scanner holds its file."""
    for pause in _RETRY_SECONDS:
        try:
            return action()
        except PermissionError:
            time.sleep(pause)
    return action()


class _WithoutDescriptor(io.BufferedRandom):
    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")


@contextlib.contextmanager
def open_output(path: Path, ending: bytes = b"") -> Iterator[BinaryIO]:
    """Opens `path` for an encoder, so that a short write raises OSError.

    Pillow writes to a file's descriptor itself and ignores a short write, so this file has none. But only with one
    does its JPEG encoder release the GIL. Given the `ending` of every whole file, the descriptor is therefore offered
    on a disk with room to spare, where only the end can be lost, and the end is checked. Without it, the other
    workers would stand still for about 70 ms with each photo of 12 megapixels.
    """
    direct = ending and _free_space(path.parent) > _ROOM_TO_SPARE
    with (io.BufferedRandom if direct else _WithoutDescriptor)(io.FileIO(path, "w+")) as file:
        yield file
        file.flush()
        file.seek(max(0, file.seek(0, os.SEEK_END) - len(ending)))
        if file.read() != ending:
            file.write(b"\0")  # fails, and so gives the cause
            file.flush()
            raise OSError(errno.ENOSPC, "only a part was written")


def _free_space(folder: Path) -> int:
    """The free bytes on a folder's disk, or 0 where the system does not tell."""
    with contextlib.suppress(OSError):
        return shutil.disk_usage(folder).free
    return 0


def temp_path_for(path: Path) -> Path:
    """A hidden name beside `path`, the same in every run."""
    return path.with_name(f".{sha256(os.fsencode(path.name)).hexdigest()[:16]}.part")


def leftovers(paths: Iterable[Path]) -> list[Path]:
    """The temporary files of other writers of `paths`, whether killed or still running."""
    stems, found = defaultdict(set), []
    for path in paths:
        stems[path.parent].add(temp_path_for(path).stem)
    for folder, wanted in stems.items():
        with contextlib.suppress(OSError):
            matches = filter(None, map(_TEMP_NAME.fullmatch, os.listdir(long_path(folder))))
            found += [long_path(folder / match[0]) for match in matches if match[1] in wanted]
    return found


def remove(path: Path) -> None:
    """Removes a temporary file, if it can."""
    with contextlib.suppress(OSError):
        retried(path.unlink)


def _size(path: Path) -> int | None:
    with contextlib.suppress(OSError):
        return path.stat().st_size
    return None


@contextlib.contextmanager
def atomic_write(
    path: Path, tidy: bool = True, before_rename: Callable[[Path], object] = lambda _: None
) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` if the block succeeds.

    Each writer has a temporary name of its own. With `tidy`, what killed writers of `path` left is then removed; that
    lists the folder, so a caller with many files does it once, with `leftovers`. `before_rename` gets the whole file
    at the last moment, and may refuse. Users' outputs go through `replacing`, which knows what may be replaced.
    """
    check_name(path)
    temp_path = long_path(temp_path_for(path).with_suffix(f".{os.urandom(4).hex()}.part"))
    others = {other: _size(other) for other in leftovers([path])} if tidy else {}
    try:
        if not os.path.isdir(temp_path.parent):
            temp_path.parent.mkdir(parents=True, exist_ok=True)
        yield temp_path
        with retried(lambda: open(temp_path, "rb+", buffering=0)) as written:
            os.fsync(written.fileno())
        before_rename(temp_path)
        retried(lambda: os.replace(temp_path, long_path(path)))
    except BaseException as error:
        remove(temp_path)
        if isinstance(error, FileNotFoundError) and str(error.filename) == str(temp_path) and os.path.isfile(path):
            fix = f"Give each run its own {named('output')}."
            raise StyleError(f"another run wrote {shown(path)} meanwhile.", fix=fix, file=path) from error
        if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
            raise WriteError(path, error) from error
        raise
    for other, size in others.items():
        if _size(other) == size:  # one that has grown is still being written
            remove(other)


def check_writable(folder: Path) -> None:
    """Creates `folder` and proves that it takes a file, before any work is spent."""
    check_name(folder)
    try:
        long_path(folder).mkdir(parents=True, exist_ok=True)
        # TemporaryFile retries for minutes on a Windows folder that denies writing.
        probe = long_path(folder / f".{os.urandom(8).hex()}.part")
        try:
            probe.write_bytes(b"?")
        finally:
            remove(probe)
    except (FileExistsError, NotADirectoryError) as error:
        fix = f"Choose another place with {named('output')}."
        raise StyleError(f"cannot write to {shown(folder)}: a file is in the way.", "output", fix=fix) from error
    except OSError as error:
        raise WriteError(folder, error) from error


@contextlib.contextmanager
def file_lock(lock_file: Path, place: Path, wait: bool = False) -> Iterator[None]:
    """Keeps other runs out of `place`, and refuses if one is there, unless told to `wait`.

    The system drops the lock when its process dies.
    """
    import filelock  # slow to import, and one photo needs no lock

    lock = filelock.FileLock(long_path(lock_file), timeout=-1 if wait else 0, thread_local=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        fix = f"Wait for it, or choose another place with {named('output')}."
        raise StyleError(f"another run is writing to {shown(place)}.", fix=fix, kind="locked") from None
    except (NotImplementedError, OSError):
        pass  # some network disks have no locks
    try:
        yield
    finally:
        lock.release()
