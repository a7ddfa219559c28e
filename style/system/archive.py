"""Reads and writes arrays in NumPy's .npz, with a JSON header. Nothing is inflated before its size is checked."""

import contextlib
import functools
import io
import json
import math
import os
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

from style.errors import StyleError, shown
from style.system.files import atomic_write, open_output

# How many bytes compression may add when it is undone. The widest model that can be declared has 105 MB.
_MOST_INFLATED = 128 << 20
_MOST_INFLATED_HEADER = 1 << 20
_ARRAY_HEADER_BYTES = 4096  # NumPy writes 128, and would read any length that a file claims
# What zipfile, zlib, NumPy's header parser and json raise for damaged data.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, struct.error),
    *(tokenize.TokenError, SyntaxError, ValueError, TypeError, KeyError, OverflowError),
)


class DamagedArchive(Exception):
    """The file is no archive of arrays, is cut off or damaged, or would inflate beyond the limit."""


@contextlib.contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise DamagedArchive from error


@functools.lru_cache(256)  # most headers repeat, and parsing one takes longer than reading its array
def _layout(header: bytes, size: int) -> tuple[tuple[int, ...], np.dtype, Literal["C", "F"]]:
    """The shape, type and order in the first line of an .npy. They must account for its `size` in bytes."""
    line, npy = io.BytesIO(header), np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(line) == (1, 0) else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(line)
    if len(header) + math.prod(shape) * dtype.itemsize != size:
        raise DamagedArchive
    return shape, dtype, "F" if is_fortran else "C"


class Archive(Mapping[str, np.ndarray]):
    """The arrays of an open file. Each is read when it is asked for, and never through pickle."""

    def __init__(self, path: Path, file: zipfile.ZipFile) -> None:
        self._path, self._file = path, file
        self._members = {each.filename[:-4]: each for each in file.infolist() if each.filename.endswith(".npy")}
        members = self._members.values()
        # zipfile inflates the other methods with no limit.
        if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members):
            raise DamagedArchive
        if sum(each.file_size for each in members) > os.path.getsize(path) + _MOST_INFLATED:
            raise DamagedArchive

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __contains__(self, key: object) -> bool:
        return key in self._members

    def __getitem__(self, key: str) -> np.ndarray:
        info = self._members[key]
        with _reporting_damage(), self._file.open(info) as member:
            shape, dtype, order = _layout(member.readline(_ARRAY_HEADER_BYTES), info.file_size)
            return np.frombuffer(member.read(info.file_size), dtype).copy().reshape(shape, order=order)

    def declared(self, key: str) -> tuple[tuple[int, ...], np.dtype]:
        """An array's shape and type, without reading it."""
        info = self._members[key]
        with _reporting_damage(), self._file.open(info) as member:
            return _layout(member.readline(_ARRAY_HEADER_BYTES), info.file_size)[:2]

    def header(self, key: str, kind: str, newest: int) -> dict[str, Any]:
        """The JSON object under `key`. Refuses a `format` above `newest`, calling the file a `kind`, such as model."""
        info = self._members.get(key)
        if info is None or info.file_size > os.path.getsize(self._path) + _MOST_INFLATED_HEADER:
            raise DamagedArchive
        stored = self[key]
        with _reporting_damage():
            header: dict[str, Any] = json.loads(stored.item() if stored.dtype.kind == "U" else stored.tobytes())
            is_newer = header["format"] > newest
        if is_newer:
            cause = f"{shown(self._path)} is in {kind} format {header['format']}, newer than this program's {newest}."
            raise StyleError(cause, fix="Update chainer-style.")
        return header


@contextlib.contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    """Opens an .npz. This and every read from it may raise OSError or DamagedArchive."""
    with open(path, "rb") as file:
        with _reporting_damage():
            zipped = zipfile.ZipFile(file)
        with zipped:
            yield Archive(path, zipped)


def json_bytes(header: dict[str, Any]) -> np.ndarray:
    """A header as an array of UTF-8. `Archive.header` reads this, and also JSON that was stored as a string."""
    return np.frombuffer(json.dumps(header).encode(), np.uint8)


def write_archive(path: Path, arrays: Mapping[str, Any], compress: bool = False) -> None:
    """Writes an .npz that appears whole or not at all."""
    with atomic_write(path) as temp_path, open_output(temp_path) as file:
        (np.savez_compressed if compress else np.savez)(file, allow_pickle=False, **arrays)
