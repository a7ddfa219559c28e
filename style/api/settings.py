"""Reads back the settings that an output was painted with."""

import os
from pathlib import Path
from typing import Any

from style import formats
from style.errors import StyleError
from style.images import decode, metadata
from style.images.scan import check_exists
from style.options import fields
from style.pipeline import record
from style.system.extras import require
from style.system.files import long_path


def read_settings(file: str | os.PathLike[str] | bytes) -> dict[str, Any] | None:
    """Returns the record in a picture or clip that `paint_files` wrote, or None if the file has none.

    Its keys include `style`, `version`, and `options`, which holds those that differed from their defaults.
    """
    if isinstance(file, bytes):
        return _of_picture(Path("the picture"), file)
    try:
        path = long_path(fields.path(file))
    except ValueError:
        raise StyleError(f"expected a path or a file's bytes, not {file!r}.") from None
    check_exists(path)
    if path.is_dir():
        raise StyleError(f"{path} is a folder. Name the files in it, such as {path / '*.jpg'}.")
    if not formats.is_clip(path):
        return _of_picture(path, None)
    require("av", "video", "video")
    import av

    with decode.reading(path), open(path, "rb") as stream, av.open(stream, "r", metadata_errors="replace") as clip:
        tags = {name.lower(): text for name, text in clip.metadata.items()}
    return record.parse(tags.get("comment", ""), path)


def _of_picture(path: Path, data: bytes | None) -> dict[str, Any] | None:
    with decode.opened(path, data) as image, decode.reading(path):
        return record.parse(metadata.settings_of(image), path)
