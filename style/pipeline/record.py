"""The record of its style and settings that each output carries.

It names bundled styles only. Any other name, of a painting, a mask or a style called after one, may be private.
"""

import contextlib
import functools
import json
from pathlib import Path
from typing import Any

from style import formats
from style.errors import StyleError, shown
from style.images import decode, metadata
from style.model import file as modelfile
from style.model.file import Model
from style.options import OutputOptions
from style.options.output import NOT_STORED
from style.pipeline import masks
from style.pipeline.stylizer import Stylizer
from style.system.extras import require
from style.version import __version__
from style.weights import catalog

FORMAT = 1
_PROGRAM = "chainer-style"
_LONGEST = 100_000  # characters
_FIELDS = {"format": int, "version": str, "style": str, "model": str, "options": dict}
_OWN_STYLE, _OWN_MASK = "(own style)", "(a picture)"


@functools.lru_cache(8)
def bundled_name(model: Model) -> str | None:
    """The model's name if it is that bundled style, and not another of the same name, which has other credits."""
    with contextlib.suppress(StyleError):
        if model.name in catalog.NAMES and modelfile.read_about(catalog.path_of(model.name)) == model.about:
            return model.name
    return None


def settings_text(stylizer: Stylizer, output: OutputOptions) -> str:
    """The record as one line of JSON, in ASCII."""
    model, options = stylizer.model, stylizer.options.changed() | output.changed()
    if "blend" in options:
        options["blend"] = [[bundled_name(other) or _OWN_STYLE, weight] for other, weight in stylizer.blend]
    options |= dict.fromkeys(options.keys() & masks.OPTIONS, _OWN_MASK)
    record: dict[str, Any] = {
        "program": _PROGRAM,
        "format": FORMAT,
        "version": __version__,
        "style": bundled_name(model) or _OWN_STYLE,
        "model": model.identity,
        "options": {name: value for name, value in options.items() if name not in NOT_STORED},
    }
    if isinstance(dials := model.about.get("prediction"), dict):
        record["prediction"] = {name: dials[name] for name in ("style_size", "amount") if name in dials}
        record["prediction"]["medium"] = model.medium
    return json.dumps(record)


def with_own_names(record: dict[str, Any] | None) -> dict[str, Any] | None:
    """The record with its style's name, if that is one of this user's own."""
    if record and record["style"] == _OWN_STYLE:
        for name, path in catalog.styles().items():
            with contextlib.suppress(StyleError, OSError):
                if name not in catalog.NAMES and _identity(path, path.stat().st_mtime_ns) == record["model"]:
                    return record | {"style": name}
    return record


@functools.lru_cache(1024)
def _identity(path: Path, _modified: int) -> str:
    return modelfile.read(path).identity


def read(path: Path, data: bytes | None = None) -> dict[str, Any] | None:
    """The record in a picture or clip, or None if it holds none. Given a picture's `data`, `path` only names it."""
    if data is not None or not formats.is_clip(path):
        with decode.opened(path, data) as image, decode.reading(path):
            return _parse(metadata.settings_of(image), path)
    require("av", "video", "video")
    import av

    with decode.reading(path), open(path, "rb") as stream, av.open(stream, "r", metadata_errors="replace") as clip:
        tags = {name.lower(): text for name, text in clip.metadata.items()}
    return _parse(tags.get("comment", ""), path)


def _parse(text: str, source: Path) -> dict[str, Any] | None:
    try:
        record = json.loads(text[:_LONGEST])
    except (ValueError, RecursionError):
        return None
    if not isinstance(record, dict) or record.get("program") != _PROGRAM:
        return None
    if isinstance(record.get("format"), int) and record["format"] > FORMAT:
        raise StyleError(f"{shown(source)} has the record of a newer version.", fix="Update chainer-style.")
    is_whole = all(isinstance(record.get(name), kind) for name, kind in _FIELDS.items())
    if not is_whole or not isinstance(record.get("prediction", {}), dict):
        fix = "Use a copy that no other program changed."
        raise StyleError(f"the record of settings in {shown(source)} is damaged.", fix=fix)
    return record
