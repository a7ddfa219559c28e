"""Keeps two runs from writing to one place."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from style.errors import StyleError


@contextlib.contextmanager
def exclusively(lock_file: Path, place: Path) -> Iterator[None]:
    """The system drops the lock when its process dies, so a killed run blocks nothing."""
    lock = filelock.FileLock(lock_file, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise StyleError(f"another run is writing to {place}. Wait for it, or choose another place with -o.") from None
    except (NotImplementedError, OSError):
        pass  # some network disks have no locks
    try:
        yield
    finally:
        lock.release()
