"""Writes the command line that does what the page does."""

import os
import re
import shlex
import shutil
import sys
from typing import Any

_FLAGS = {"model": "-m", "style_image": "-s", "output": "-o", "device": "-g"}
_POWERSHELL_QUOTES = "['\u2018-\u201b]"


def _program() -> str:
    """The program's name, or its whole path under `uv run`, since only uv has put it on PATH."""
    return ("UV" in os.environ and shutil.which("chainer-style")) or "chainer-style"


def command_line(source: str, options: dict[str, Any], windows: bool = sys.platform == "win32") -> str:
    """The `generate` command for `paint_files`'s options, quoted for PowerShell or a POSIX shell."""
    words = [_program(), "generate", f"./{source}" if source.startswith("-") else source]
    for name, value in options.items():
        flag = _FLAGS.get(name, f"--{name}")
        for each in value if name == "blend" and isinstance(value, list) else [value]:
            text = _text(name, each)
            words += [flag] if each is True else [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    line = " ".join(map(_powershell_quoted if windows else shlex.quote, words))
    return f"& {line}" if windows and line.startswith("'") else line


def _text(name: str, value: Any) -> str:
    if isinstance(value, list | tuple):
        return {"fit": "x", "blend": ":"}.get(name, ",").join(_text(name, part) for part in value)
    return f"{value:g}" if isinstance(value, float) else str(value)


def _powershell_quoted(word: str) -> str:
    if re.fullmatch(r"[\w./\\:][\w./\\:-]*|--?\w+", word, re.ASCII):
        return word
    return "'" + re.sub(_POWERSHELL_QUOTES, r"\g<0>\g<0>", word) + "'"
