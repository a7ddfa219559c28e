"""Records, in an output folder, which files this program wrote and from what.

A record is appended just before its file gets its name, and holds the file's size and checksum. So whenever a run is
killed, each output either matches a record or is not there. docs/formats.md describes the format.
"""

import contextlib
import errno
import json
import math
import os
import threading
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from style.errors import StyleError, shown
from style.system import files
from style.system.files import ReadError, WriteError, check_writable, file_lock, folded, long_path, retried

PROGRESS_FOLDER = ".chainer-style"
FORMAT = 3
_LONGEST_LINE = 1 << 18  # bytes; Windows' longest path, escaped, fits
_HEADER_BYTES = 1 << 16  # hold a photo's EXIF

Record = dict[str, Any]
Stamp = list[int]  # a file's size, and its date in nanoseconds


def checksum(path: Path, length: float = math.inf) -> int:
    """The CRC-32 of a file, or of its first `length` bytes. Reading and summing large blocks both release the GIL."""
    total = 0
    with retried(lambda: open(long_path(path), "rb", buffering=0)) as file:
        while block := file.read(int(min(1 << 22, length))):
            total, length = zlib.crc32(block, total), length - len(block)
    return total


def stamp(path: Path) -> Stamp:
    status = long_path(path).stat()
    return [status.st_size, status.st_mtime_ns]


def change_mark(path: Path) -> int:
    """A number that an edit changes even if it keeps the file's size and date, as programs that edit tags can."""
    status = long_path(path).stat()
    # On Windows, Python gives no time of the last change.
    return status.st_ino ^ checksum(path, _HEADER_BYTES) if files.WINDOWS else status.st_ctime_ns


class Journal:
    """The records of one output folder. Every rank appends to its own file and reads all of them."""

    def __init__(self, folder: Path, rank: int = 0) -> None:
        self.folder = folder
        self._records: dict[str, list[Record]] = defaultdict(list)  # by folded output name, oldest first
        self._path = long_path(folder / PROGRESS_FOLDER / f"progress-{rank}.jsonl")
        self._lock = threading.Lock()
        for path in sorted(filter(os.path.isfile, self._path.parent.glob("progress-*.jsonl"))):
            try:
                with open(path, "rb") as file:
                    while line := file.readline(_LONGEST_LINE):
                        if record := _parsed(line, path):
                            self._records[folded(record["output"])].append(record)
            except OSError as error:
                raise ReadError(path, error) from error

    def __iter__(self) -> Iterator[Record]:
        return (record for records in self._records.values() for record in records)

    def __contains__(self, name: Path) -> bool:
        """Whether a file of this name was ever written."""
        return folded(name) in self._records

    def records_of(self, name: Path, verify: bool = False) -> list[Record]:
        """The records that describe the file `name` as it is now: none if it was made or edited elsewhere.

        Its size and date settle that where they can, unless `verify` asks for its checksum, as before replacing it.
        """
        records, path = self._records.get(folded(name)), long_path(self.folder / name)
        if not records or not os.path.isfile(path):
            return []
        written = stamp(path)
        matching = [record for record in records if record["written"] == written]
        if len({record["crc32"] for record in matching}) == 1 and not verify:
            return matching
        same_size = [record for record in records if record["written"][0] == written[0]]
        total = same_size and checksum(path)  # copying a folder changes its dates
        return [record for record in same_size if record["crc32"] == total]

    def record(self, name: Path, temp_path: Path, facts: Record) -> None:
        """Records a complete file before it is renamed to `name`. `facts` say what it was made from."""
        written = {"written": stamp(temp_path), "crc32": checksum(temp_path)}
        self.append([{"format": FORMAT, "output": name.as_posix(), **facts, **written}])

    def append(self, records: list[Record]) -> None:
        # The break comes first, to end any line that was cut off.
        lines = "".join(f"\n{json.dumps(record)}" for record in records).encode()
        try:
            with retried(lambda: open(self._path, "ab", buffering=0)) as file:
                with self._lock:
                    if file.write(lines) < len(lines):
                        raise OSError(errno.ENOSPC, "only a part was written")
                    for record in records:
                        self._records[folded(record["output"])].append(record)
                os.fsync(file.fileno())  # outside the lock, so that threads wait for the disk together
        except OSError as error:
            raise WriteError(self._path, error) from error


@contextlib.contextmanager
def locked_journal(folder: Path, rank: int = 0) -> Iterator[Journal]:
    """Creates an output folder, keeps other runs out of it, and reads its journal."""
    check_writable(folder)
    check_writable(folder / PROGRESS_FOLDER)
    with file_lock(folder / PROGRESS_FOLDER / f"lock-{rank}", folder):
        yield Journal(folder, rank)


def _parsed(line: bytes, path: Path) -> Record | None:
    """The record on a line, or None if a kill, a full disk or other damage has spoilt it."""
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    match record:
        case {"format": int(version)} if version > FORMAT:
            cause = f"{shown(path)} is in progress format {version}, newer than this program's."
            raise StyleError(cause, fix="Update chainer-style.")
        case {"output": str(), "source": [int(), int()], "written": [int(), int()], "crc32": int()}:
            return record if _has_keys_of_its_format(record) else None
    return None


def _has_keys_of_its_format(record: Record) -> bool:
    match record:
        case {"format": 1, "settings": str()}:
            return True
        case {"format": 2, "settings": str()} | {"format": 3, "options": dict(), "dials": dict()}:
            match record:
                case {"origin": [str(), str(), int()], "models": [str(), *_], "styles": [_, *_]}:
                    return True
    return False
