"""Reads and writes the small JSON records that let the studio survive a restart."""

import json
import secrets
import time
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar

from style.errors import StyleError
from style.system.files import atomic_write

VERSION = 1
Record = TypeVar("Record")


class Store:
    """The studio's folder. What cannot be read there is moved aside whole, and `notices` says so."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.notices: list[str] = []

    def read(self, path: Path, make: Callable[..., Record], whole: Path, what: str) -> Record | None:
        """`make(**record)` for the record in `path`, or None. It belongs to `whole`, which the user calls `what`."""
        why = "is damaged"
        try:
            record = json.loads(path.read_bytes())
            json.dumps(record, allow_nan=False)  # a browser cannot read those
            if (version := record.pop("version")) == VERSION:
                return make(**record)
            why = "is from a newer version" if version > VERSION else why
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
            pass
        aside = self.folder / "set-aside" / f"{time.strftime('%Y-%m-%d')}-{secrets.token_hex(3)}" / whole.name
        try:
            aside.parent.mkdir(parents=True)
            whole.rename(aside)
        except OSError:
            raise StyleError(f"the record of {what} {why}.", fix=f"Move {whole} elsewhere.") from None
        self.notices.append(f"the record of {what} {why}, so it was set aside in {aside}.")
        return None


def check_types(record: object) -> None:
    """Raises TypeError unless each field of a dataclass holds what its annotation says."""
    for name, hint in typing.get_type_hints(type(record)).items():
        if not _fits(getattr(record, name), hint):
            raise TypeError(name)


def _fits(value: object, hint: Any) -> bool:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is Literal:
        return value in parts
    if origin is list:
        return isinstance(value, list) and all(_fits(item, parts[0]) for item in value)
    return isinstance(value, dict if origin is dict else int | float if hint is float else hint)


def write_record(path: Path, record: dict[str, Any]) -> None:
    write_bytes(path, json.dumps({**record, "version": VERSION}, indent=1).encode())


def write_bytes(path: Path, data: bytes) -> None:
    with atomic_write(path) as temp_path:
        temp_path.write_bytes(data)
