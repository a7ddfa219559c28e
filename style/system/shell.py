"""Writes commands that the user can paste into a shell."""

import re
import shlex

from style.system import files

_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\~-]*")


def quoted(word: object) -> str:
    """One argument, for a POSIX shell, or on Windows for both PowerShell and cmd."""
    text = str(word)
    if not files.WINDOWS:
        return shlex.quote(text)
    if text and _PLAIN_ON_WINDOWS.fullmatch(text):
        return text
    if "$" in text or "`" in text:  # PowerShell expands these within double quotes
        return "'" + text.replace("'", "''") + "'"
    return '"' + re.sub(r"\\$", "/", text) + '"'  # a last backslash would escape the quote


def command_line(program: object, *arguments: object) -> str:
    """A whole command.

    PowerShell takes a line that starts with a quote for a text, and cmd refuses the & that would prevent it. Both run
    C:\\"Program Files"\\python.exe, so on Windows each folder of the program is quoted on its own.
    """
    parts = str(program).split("\\") if files.WINDOWS else [program]
    return " ".join(["\\".join(quoted(part) if part else "" for part in parts), *map(quoted, arguments)])
