"""Files that appear whole or not at all."""

import contextlib
import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from style.errors import StyleError, named, reason


class WriteError(StyleError):
    """The disk refused a write."""

    def __init__(self, path: Path, error: OSError) -> None:
        super().__init__(
            f"cannot write {path}: {reason(error)}. Free some space or choose another place with {named('output')}."
        )


def temp_path_for(path: Path) -> Path:
    """Where `path` is written first. The name is fixed, so a rerun reuses what a killed run left."""
    return path.with_name(f".{sha256(os.fsencode(path.name)).hexdigest()[:16]}.part")


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `path` if the block succeeds."""
    temp_path = temp_path_for(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temp_path
        with open(temp_path, "rb+") as written:
            os.fsync(written.fileno())
        os.replace(temp_path, path)
    except OSError as error:
        raise WriteError(path, error) from error
    finally:
        with contextlib.suppress(OSError):
            temp_path.unlink()


def check_writable(folder: Path) -> None:
    """Create `folder` and prove that it takes a file, before any work is spent."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # TemporaryFile retries for minutes on a Windows folder that denies writing.
        probe = folder / f".{os.urandom(8).hex()}.part"
        try:
            probe.write_bytes(b"?")
        finally:
            probe.unlink(missing_ok=True)
    except (FileExistsError, NotADirectoryError) as error:
        raise StyleError(
            f"cannot write to {folder}: a file is in the way. Choose another place with {named('output')}."
        ) from error
    except OSError as error:
        raise WriteError(folder, error) from error


@contextlib.contextmanager
def file_lock(lock_file: Path, place: Path) -> Iterator[None]:
    """The system drops the lock when its process dies, so a killed run blocks nothing."""
    import filelock  # slow to import, and one photo needs no lock

    lock = filelock.FileLock(lock_file, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise StyleError(
            f"another run is writing to {place}. Wait for it, or choose another place with {named('output')}."
        ) from None
    except (NotImplementedError, OSError):
        pass  # some network disks have no locks
    try:
        yield
    finally:
        lock.release()
