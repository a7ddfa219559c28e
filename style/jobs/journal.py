"""Remembers, in the output folder, which files this program wrote and from what.

A record is appended just before its file gets its name, and holds the file's size and checksum. So whenever a run is
killed, each output either matches a record or is not there.
"""

import enum
import json
import os
import threading
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any

from style.errors import StyleError, reason
from style.images.scan import PROGRESS_FOLDER
from style.system.files import WriteError

FORMAT = 1


class State(enum.Enum):
    TO_DO = enum.auto()
    FINISHED = enum.auto()
    FOREIGN = enum.auto()  # a file that this program did not write, or that was edited since


def _checksum(path: Path) -> int:
    total = 0
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            total = zlib.crc32(block, total)
    return total


def stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


class Journal:
    """Every rank appends to its own file and reads all of them."""

    def __init__(self, folder: Path, settings: str, rank: int = 0) -> None:
        self.folder, self._settings = folder, settings
        self._path = folder / PROGRESS_FOLDER / f"progress-{rank}.jsonl"
        self._lock = threading.Lock()
        self._records: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for path in sorted(self._path.parent.glob("progress-*.jsonl")):
            try:
                lines = path.read_bytes().splitlines()
            except OSError as error:
                raise StyleError(f"cannot read {path}: {reason(error)}. Check its permissions.") from error
            for line in lines:
                self._read(line, path)

    def _read(self, line: bytes, path: Path) -> None:
        try:
            record = json.loads(line)
        except ValueError:  # cut off by a kill or a full disk
            return
        match record:
            case {"format": int(version)} if version > FORMAT:
                raise StyleError(
                    f"{path} is in progress format {version}, newer than this program's. Update chainer-style."
                )
            case {"output": str(name), "source": _, "settings": _, "written": [_, _], "crc32": _}:
                self._records[name].append(record)

    def state(self, name: Path, source: list[int]) -> State:
        """`source` is the source file's stamp."""
        path = self.folder / name
        if not os.path.lexists(path):
            return State.TO_DO
        if not path.is_file():
            return State.FOREIGN
        records, written = self._records.get(name.as_posix(), []), stamp(path)
        matching = [record for record in records if record["written"] == written]
        if records and not matching:  # copying a folder changes its dates
            checksum = _checksum(path)
            matching = [record for record in records if record["crc32"] == checksum]
        if any(record["source"] == source and record["settings"] == self._settings for record in matching):
            return State.FINISHED
        return State.TO_DO if matching or written[0] == 0 else State.FOREIGN

    def record(self, name: Path, source: list[int], temp_path: Path) -> None:
        """Call when `temp_path` is complete, before it is renamed."""
        record = {"format": FORMAT, "output": name.as_posix(), "source": source, "settings": self._settings}
        line = json.dumps({**record, "written": stamp(temp_path), "crc32": _checksum(temp_path)})
        try:
            with self._lock, open(self._path, "a", encoding="ascii") as file:
                file.write(f"\n{line}")  # the break comes first, to end any line that was cut off
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise WriteError(self._path, error) from error
