"""Declares options, and checks their values.

A parser takes a Python value or the text of a flag. It returns the value in its one form, or raises ValueError with
what it expected.
"""

import contextlib
import dataclasses
import difflib
import enum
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


class Scope(enum.Enum):
    """What a run must hold for an option to have an effect. Each value ends the sentence "it is for ..."."""

    FOLDERS = "folders"
    FRAMES = "a folder of numbered frames"
    JOINED_FRAMES = "frames that become one clip"
    CLIPS = "clips"
    CLIP_PARTS = "clips that stay clips"
    MOTION = "clips, animations and numbered frames"
    VIDEO = "video files"
    LOSSY = "JPEG, WebP, AVIF, HEIC, and video other than ProRes"
    RESOLUTION = "still pictures other than GIF"
    LOCATION = "files other than GIF and BMP"
    CONVERTED = "a kind of file that is not among these"


@dataclass(frozen=True)
class Declaration:
    """All that the API, the flags and the page know of an option, apart from its default."""

    parse: Parser
    help: str
    metavar: str | None = None
    repeatable: bool = False  # the flag may be given several times, and `parse` takes a list of its values
    separator: str = ","  # between the parts of one value, as it is typed
    after_network: bool = False  # `mix` can apply it to a picture that is already painted
    applies_to: Scope | None = None

    @property
    def range(self) -> tuple[float, float] | None:
        """The lowest and the highest value of a number."""
        return (self.parse.low, self.parse.high) if isinstance(self.parse, Number) else None


def checked(name: str, value: object, parse: Parser) -> Any:
    """Parses the value of an option or an argument. The StyleError says what was expected, and what came."""
    try:
        return parse(value)
    except ValueError as error:
        raise StyleError(f"{named(name)}: expected {error}, not {reprlib.repr(value)}.", name) from None


def option(default: Any, parse: Parser, help: str, metavar: str | None = None, **more: Any) -> Any:
    """A field of an `Options` class. `more` are further fields of its `Declaration`."""
    return dataclasses.field(default=default, metadata={"option": Declaration(parse, help, metavar, **more)})


@dataclass(frozen=True)
class Options:
    """Checks its fields when it is made. None stands for a field's default."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            value = field.default if value is None else checked(field.name, value, field.metadata["option"].parse)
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
            raise StyleError(f"there is no option {named(name)} here.", name, fix=fix)
    return [group(**{name: values[name] for name in group.declarations() if name in values}) for group in groups]


@dataclass(frozen=True)
class Number:
    """Parses an int or a float from `low` to `high`."""

    kind: type
    low: float
    high: float

    def __call__(self, value: Any) -> Any:
        accepted = (str, numbers.Integral if self.kind is int else numbers.Real)
        with contextlib.suppress(ValueError, OverflowError):
            if isinstance(value, accepted) and not isinstance(value, bool):
                parsed = self.kind(value)
                if self.low <= parsed <= self.high and math.isfinite(parsed):
                    return parsed
        span = f"from {self.low:g} to {self.high:g}" if self.high < math.inf else f"of at least {self.low:g}"
        raise ValueError(f"{'a whole number' if self.kind is int else 'a number'} {span}")


def number(kind: type, low: float, high: float = math.inf) -> Parser:
    return Number(kind, low, high)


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
    """Parses a path, reads an open binary file, or passes on a file's bytes, a Pillow image or an array."""
    if hasattr(value, "read"):
        with contextlib.suppress(OSError, ValueError):  # closed, not open for reading, or decoding its bytes as text
            if getattr(value, "seekable", bool)():
                value.seek(0)  # as Pillow would, so that it can serve twice
            if isinstance(data := value.read(), bytes):
                return data
        raise ValueError("a file that is open for reading in binary mode")
    if isinstance(value, str | os.PathLike):
        return path(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if not hasattr(type(value), "__array_interface__"):
        raise ValueError("a path, a binary file or its bytes, a Pillow image or a uint8 array")
    return value
