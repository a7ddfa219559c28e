"""Reads back the settings that an output was painted with."""

from pathlib import Path
from typing import Any, BinaryIO

from style.errors import PathLike, StyleError, shown
from style.options import fields
from style.pipeline import record
from style.system.files import long_path
from style.system.scan import check_exists


def read_settings(file: PathLike | bytes | BinaryIO) -> dict[str, Any] | None:
    """Returns the record in a picture or clip that `paint_files` wrote, or None if the file has none.

    Its keys include `style`, `version`, and `options`, which holds those that differed from their defaults.
    """
    try:
        given = fields.picture(file)
    except ValueError:
        given = None
    if isinstance(given, bytes):
        return record.with_own_names(record.read(Path("the picture"), given))
    if not isinstance(given, Path):
        raise StyleError(f"{type(file).__name__} holds no settings.", fix="Pass a path, a binary file or its bytes.")
    check_exists(given)
    if long_path(given).is_dir():
        raise StyleError(f"{shown(given)} is a folder.", fix=f"Name the files in it, such as {given / '*.jpg'}.")
    return record.with_own_names(record.read(long_path(given)))
