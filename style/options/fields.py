"""Declares options, and checks their values.

A parser takes a Python value or the text of a flag. It returns the value in its one form, or raises ValueError with
what it expected.
"""

import dataclasses
import difflib
import math
import numbers
import os
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from style.errors import StyleError, named

Parser = Callable[[Any], Any]


@dataclass(frozen=True)
class Declaration:
    parse: Parser
    help: str
    metavar: str | None = None
    repeatable: bool = False  # the flag may be given several times, and `parse` takes a list of its values

    def checked(self, value: object) -> Any:
        """Parses `value`. The ValueError says what was expected and what came."""
        try:
            return self.parse(value)
        except ValueError as error:
            raise ValueError(f"expected {error}, not {reprlib.repr(value)}") from None


def option(default: Any, parse: Parser, help: str, metavar: str | None = None, repeatable: bool = False) -> Any:
    """A field of an `Options` class."""
    return dataclasses.field(default=default, metadata={"option": Declaration(parse, help, metavar, repeatable)})


@dataclass(frozen=True)
class Options:
    """Checks its fields when it is made. None stands for a field's default."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            try:
                value = field.default if value is None else field.metadata["option"].checked(value)
            except ValueError as error:
                raise StyleError(f"{named(field.name)}: {error}.", field.name) from None
            object.__setattr__(self, field.name, value)

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {field.name: field.metadata["option"] for field in dataclasses.fields(cls)}

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {
            field.name: value
            for field, value in values
            if value is not None and (field.default is None or value != field.default)
        }


def split(values: dict[str, Any], *groups: type[Options]) -> list[Any]:
    """One instance of each group, made from keyword arguments. A name that no group has is refused."""
    known = [name for group in groups for name in group.declarations()]
    for name in values:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            fix = f"Did you mean {named(close[0])}?" if close else f"Use one of: {', '.join(known)}."
            raise StyleError(f"there is no option {named(name)} here. {fix}", name)
    return [group(**{name: values[name] for name in group.declarations() if name in values}) for group in groups]


def number(kind: type, low: float, high: float = math.inf) -> Parser:
    """Parses an int or a float from `low` to `high`."""
    accepted = (str, numbers.Integral if kind is int else numbers.Real)

    def parse(value: Any) -> Any:
        try:
            if isinstance(value, accepted) and not isinstance(value, bool):
                parsed = kind(value)
                if low <= parsed <= high and math.isfinite(parsed):
                    return parsed
        except (ValueError, OverflowError):
            pass
        span = f"from {low:g} to {high:g}" if high < math.inf else f"of at least {low:g}"
        raise ValueError(f"{'a whole number' if kind is int else 'a number'} {span}")

    return parse


def switch(value: Any) -> bool:
    """Parses an option whose flag takes no value."""
    if not isinstance(value, int) or value not in (0, 1):
        raise ValueError("True or False")
    return bool(value)


def choice(*names: str) -> Parser:
    """Parses one of `names`, in either case."""

    def parse(value: Any) -> str:
        if not isinstance(value, str) or value.lower() not in names:
            raise ValueError(f"one of {', '.join(names)}")
        return value.lower()

    return parse


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("text")
    return value


def name_or_path(value: Any) -> str:
    """Parses a style's name or a path, as typed."""
    typed = os.fspath(value) if isinstance(value, str | os.PathLike) else None
    if not isinstance(typed, str) or not typed or "\0" in typed:
        raise ValueError("a name or a path")
    # cmd.exe turns "C:\photos\" into C:\photos".
    return typed[:-1] + "\\" if "\\" in typed and typed.endswith('"') else typed


def path(value: Any) -> Path:
    """Parses a path. cmd.exe does not expand ~."""
    return Path(os.path.expanduser(name_or_path(value)))


def picture(value: Any) -> Any:
    """Parses a path, or passes on a file's bytes, a Pillow image or an array."""
    if isinstance(value, str | os.PathLike):
        return path(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if not hasattr(type(value), "__array_interface__"):
        raise ValueError("a path, a file's bytes, a Pillow image or a uint8 array")
    return value
