"""The record of its style and settings that each output carries. It names files, but never their folders."""

import json
from pathlib import Path, PureWindowsPath
from typing import Any

from style.errors import StyleError
from style.options import OutputOptions
from style.options.output import NOT_STORED
from style.pipeline.stylizer import Stylizer
from style.version import __version__

FORMAT = 1
_PROGRAM = "chainer-style"
_LONGEST = 100_000


def settings_text(stylizer: Stylizer, output: OutputOptions) -> str:
    """The record as one line of JSON, in ASCII."""
    model, options = stylizer.model, stylizer.options.changed() | output.changed()
    if "blend" in options:  # a Windows path splits at either slash
        options["blend"] = [
            [PureWindowsPath(name).name.removesuffix(".model"), weight] for name, weight in options["blend"]
        ]
    if "mask" in options:
        options["mask"] = options["mask"].name if isinstance(options["mask"], Path) else "(a picture)"
    record = {
        "program": _PROGRAM,
        "format": FORMAT,
        "version": __version__,
        "style": model.name,
        "model": model.identity,
        "options": {name: value for name, value in options.items() if name not in NOT_STORED},
    }
    if isinstance(dials := model.about.get("prediction"), dict):
        record["prediction"] = {name: dials[name] for name in ("style_size", "amount") if name in dials}
    return json.dumps(record)


def parse(text: str, source: object) -> dict[str, Any] | None:
    """The record in `text`, or None if it holds none."""
    try:
        record = json.loads(text[:_LONGEST])
    except (ValueError, RecursionError):
        return None
    if not isinstance(record, dict) or record.get("program") != _PROGRAM:
        return None
    if isinstance(record.get("format"), int) and record["format"] > FORMAT:
        raise StyleError(f"{source} was painted by a newer version, whose record this one cannot read. Upgrade.")
    kinds = {"format": int, "version": str, "style": str, "model": str, "options": dict, "prediction": dict}
    if not all(isinstance(({"prediction": {}} | record).get(name), kind) for name, kind in kinds.items()):
        raise StyleError(f"the record of settings in {source} is damaged. Use a copy that no other program changed.")
    return record
