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
    if re.search("[$`\u201c-\u201e]", text):  # PowerShell acts on these, curly quotes too, within double quotes
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"
    return '"' + re.sub(r"\\$", "/", text) + '"'  # a last backslash would escape the quote


def command_line(program: object, *arguments: object) -> str:
    """A whole command. On Windows, a program whose path needs quotes gets the & that PowerShell needs."""
    line = " ".join(map(quoted, [program, *arguments]))
    return f"& {line}" if files.WINDOWS and line[0] in "'\"" else line
