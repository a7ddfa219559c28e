"""The exceptions that users see, and how their messages name an option."""

import contextlib
from collections.abc import Callable, Iterator

_spellings: list[Callable[[str], str]] = ["`{}`".format]


class StyleError(Exception):
    """A fault that the user can mend. The message is one line: the cause, then the fix.

    `option` is the Python name of the option whose value is wrong, if that is the cause.
    """

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option


class Cancelled(StyleError):
    """The caller's `cancel` event ended a long call. The same call carries on from what was finished."""

    def __init__(self, message: str = "stopped. Finished work is kept.", option: str | None = None) -> None:
        super().__init__(message, option)


def named(option: str) -> str:
    """An option's name as the running front end spells it: `stroke` in Python, --stroke at the command line."""
    return _spellings[-1](option)


@contextlib.contextmanager
def spelling(spell: Callable[[str], str]) -> Iterator[None]:
    """Makes `named` use `spell`, in every thread, for a front end that owns the process."""
    _spellings.append(spell)
    try:
        yield
    finally:
        _spellings.pop()


def reason(error: BaseException) -> str:
    """An exception's text on one line, without the errno and path that OSError adds."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())
