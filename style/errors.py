"""The exceptions that users see, and how messages name an option or a file."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

PathLike = str | os.PathLike[str]


class _Wording(NamedTuple):
    spell: Callable[[str], str]
    show: Callable[[PathLike], str]
    fixes: Mapping[str | None, str]


_wordings = [_Wording("`{}`".format, os.fsdecode, {})]


class StyleError(Exception):
    """A fault that the user can mend. Its text is one line: the `cause`, then the `fix`.

    `option` is the Python name of the option whose value is wrong, if that is the cause. A fix that suits only a
    terminal or a program comes with a `kind`, by which another front end finds its own words for it.
    `file` is the file that the cause names. A run over many files adds the name to an error that has none.
    """

    def __init__(
        self, cause: str, option: str | None = None, *, fix: str = "", kind: str | None = None, file: Path | None = None
    ) -> None:
        super().__init__(cause)
        self.cause, self.option, self.fix, self.kind, self.file = cause, option, fix, kind, file

    def __str__(self) -> str:
        fix = _wordings[-1].fixes.get(self.kind, self.fix)
        return f"{self.cause} {fix}" if fix else self.cause


class Cancelled(StyleError):
    """The caller's `cancel` event ended a long call. The same call carries on from what was finished."""

    def __init__(self, cause: str = "stopped. Finished work is kept.") -> None:
        super().__init__(cause)


def named(option: str) -> str:
    """An option's name as the running front end spells it: `stroke` in Python, --stroke at the command line."""
    return _wordings[-1].spell(option)


def shown(path: PathLike) -> str:
    """A file's name as the running front end shows it. The user may know a temporary copy by another name."""
    return _wordings[-1].show(path)


@contextlib.contextmanager
def spelling(
    spell: Callable[[str], str] | None = None,
    show: Callable[[PathLike], str] | None = None,
    fixes: Mapping[str | None, str] | None = None,
) -> Iterator[None]:
    """Sets the words of a front end that owns the process, in every thread.

    `named` then uses `spell`, `shown` uses `show`, and an error whose kind is in `fixes` ends with that sentence.
    """
    outer = _wordings[-1]
    _wordings.append(_Wording(spell or outer.spell, show or outer.show, fixes or outer.fixes))
    try:
        yield
    finally:
        _wordings.pop()


def reason(error: BaseException) -> str:
    """An exception's text on one line, without the errno and path that OSError adds."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())
