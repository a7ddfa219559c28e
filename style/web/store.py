"""Reads and writes the small JSON records that let the studio survive a restart."""

import json
import os
import secrets
from pathlib import Path
from typing import Any

import platformdirs

VERSION = 1


def studio_folder() -> Path:
    """The folder for open photos, settings and the job, beside the style library's."""
    home = os.environ.get("CHAINER_STYLE_HOME") or platformdirs.user_data_dir("chainer-style", appauthor=False)
    return Path(home).expanduser().absolute() / "studio"


def read_record(path: Path) -> dict[str, Any] | None:
    """The record in `path`, or None if it is missing, damaged or of another version."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and record.pop("version", None) == VERSION else None


def write_record(path: Path, record: dict[str, Any]) -> None:
    write_bytes(path, json.dumps({**record, "version": VERSION}, indent=1).encode())


def write_bytes(path: Path, data: bytes) -> None:
    """Replaces `path` in one step, so that a killed program leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temp_path = path.with_name(f".{secrets.token_hex(4)}.tmp")
    try:
        temp_path.write_bytes(data)
        os.replace(temp_path, path)
    finally:
        temp_path.unlink(missing_ok=True)
