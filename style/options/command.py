"""Writes options as a command line that the user can paste into a shell."""

import contextlib
import re
import shlex
import sys
from collections.abc import Mapping
from typing import Any

from style.options import Device, ModelOptions, OutputOptions, StyleOptions

WINDOWS = sys.platform == "win32"
SHORT_FLAGS = {
    "model": "-m",
    "output": "-o",
    "device": "-g",
    "style_image": "-s",
    "dataset": "-d",
    "epoch": "-e",
    "batchsize": "-b",
    "lr": "-l",
    "initmodel": "-i",
    "resume": "-r",
    "checkpoint": "-c",
}
_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\~-]*")


def long_flag(option: str) -> str:
    return "--gpu" if option == "device" else f"--{option}"


def flag(option: str) -> str:
    """The flag for an option's Python name: the short one, if it has one."""
    return SHORT_FLAGS.get(option, long_flag(option))


def value_texts(option: str, value: Any) -> list[str]:
    """What follows an option's flag, once for each time that the flag is given. `value` is in any form of the API."""
    declared = (ModelOptions.declarations() | StyleOptions.declarations() | OutputOptions.declarations()).get(option)
    if declared:
        with contextlib.suppress(ValueError):  # a record may hold anything
            value = declared.parse(value)
    repeated = declared and declared.repeatable and isinstance(value, list | tuple)
    return [_text(each, declared.separator if declared else ",") for each in (value if repeated else [value])]


def _text(value: Any, separator: str) -> str:
    if isinstance(value, list | tuple):
        return separator.join(_text(part, separator) for part in value)
    if isinstance(value, Device):
        return str(value.index)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_arguments(options: Mapping[str, Any], long: bool = False) -> list[str]:
    """The arguments that give the API's `options` to a command. None and False stand for no flag."""
    arguments = []
    for option, value in options.items():
        name = long_flag(option) if long else flag(option)
        if value is True:
            arguments.append(name)
        elif value is not None and value is not False:
            for text in value_texts(option, value):
                arguments += [f"{name}={text}"] if text.startswith("-") else [name, text]
    return arguments


def quoted(word: object) -> str:
    """One argument, for a POSIX shell, or on Windows for both PowerShell and cmd."""
    text = str(word)
    if not WINDOWS:
        return shlex.quote(text)
    if text and _PLAIN_ON_WINDOWS.fullmatch(text):
        return text
    if re.search("[$`\u201c-\u201e]", text):  # PowerShell acts on these, curly quotes too, within double quotes
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"
    return '"' + re.sub(r"\\$", "/", text) + '"'  # a last backslash would escape the quote


def command_line(program: object, *arguments: object) -> str:
    """A whole command. On Windows, a program whose path needs quotes gets the & that PowerShell needs."""
    line = " ".join(map(quoted, [program, *arguments]))
    return f"& {line}" if WINDOWS and line[0] in "'\"" else line
