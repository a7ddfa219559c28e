"""Writes the command line that does what the page does."""

import re
import shlex
import sys
from typing import Any

_FLAGS = {"model": "-m", "style_image": "-s", "output": "-o", "device": "-g"}
_POWERSHELL_QUOTES = "['\u2018-\u201b]"


def command_line(source: str, options: dict[str, Any], windows: bool = sys.platform == "win32") -> str:
    """The `generate` command for `paint_files`'s options, quoted for PowerShell or a POSIX shell."""
    words = ["chainer-style", "generate", f"./{source}" if source.startswith("-") else source]
    for name, value in options.items():
        flag = _FLAGS.get(name, f"--{name}")
        for each in value if name == "blend" and isinstance(value, list) else [value]:
            text = _text(name, each)
            words += [flag] if each is True else [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return " ".join(map(_powershell_quoted if windows else shlex.quote, words))


def _text(name: str, value: Any) -> str:
    if isinstance(value, list | tuple):
        return {"fit": "x", "blend": ":"}.get(name, ",").join(_text(name, part) for part in value)
    return f"{value:g}" if isinstance(value, float) else str(value)


def _powershell_quoted(word: str) -> str:
    if re.fullmatch(r"[\w./\\:][\w./\\:-]*|--?\w+", word, re.ASCII):
        return word
    return "'" + re.sub(_POWERSHELL_QUOTES, r"\g<0>\g<0>", word) + "'"
