"""Parsing that the commands share, with one-line complaints."""

import argparse
import difflib
import math
from collections.abc import Callable
from typing import Any, NoReturn

from style.options import Options, fields

_SHORT = {"model": "-m", "output": "-o", "device": "-g", "style_image": "-s", "dataset": "-d", "epoch": "-e"}
_SHORT |= {"batchsize": "-b", "lr": "-l", "initmodel": "-i", "resume": "-r", "checkpoint": "-c"}
_LONG = {"device": "--gpu"}


class UsageError(Exception):
    """A wrong flag or value."""


class Parser(argparse.ArgumentParser):
    """Raises UsageError, with a guess at what was meant, in place of printing the usage."""

    def __init__(self, program: str, description: str | None, epilog: str | None) -> None:
        # An abbreviation that works today would break when a later flag shares its start.
        super().__init__(
            program, None, description, epilog, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
        )

    def parse_intermixed_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Also accepts hyphens in flags, which are spelt with underscores as upstream's are."""
        known = self._option_string_actions
        known.update({name.replace("_", "-"): action for name, action in known.items()})
        return super().parse_intermixed_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        unknown = message.partition("unrecognized arguments: ")[2].split()
        flag, known = unknown[0].split("=")[0] if unknown else "", self._option_string_actions
        if flag == "--style" and "-m" in known:
            raise UsageError("there is no flag --style. Name a style with -m, or give a painting with -s.")
        close = difflib.get_close_matches(flag, known, 1) if unknown else []
        raise UsageError(f"{message}. " + (f"Did you mean {close[0]}?" if close else f"See {self.prog} --help."))


def typed(parse: fields.Parser) -> Callable[[str], Any]:
    """An option's parser as an argparse type."""

    def convert(text: str) -> Any:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(f"expected {error}, not {text!r}") from None

    return convert


def number(kind: type, low: float, high: float = math.inf) -> Callable[[str], Any]:
    return typed(fields.number(kind, low, high))


path = typed(fields.path)


def spelt(option: str) -> str:
    """The flag that messages give for an option's Python name."""
    return _SHORT.get(option, f"--{option}")


def add_options(parser: Parser, group: type[Options], *only: str, title: str | None = None) -> None:
    """Adds a flag for each option of `group`, or for `only` those. A flag that is not given is None."""
    section = parser.add_argument_group(title) if title else parser
    for name, declared in group.declarations().items():
        if only and name not in only:
            continue
        how: dict[str, Any] = {"action": "store_true", "default": None}
        if declared.parse is not fields.switch:
            how = {"type": typed(declared.parse), "metavar": declared.metavar}
        if declared.repeatable:
            how["action"] = "extend"
        names = [*([_SHORT[name]] if name in _SHORT else []), _LONG.get(name, f"--{name}")]
        section.add_argument(*names, dest=name, help=declared.help, **how)


def given(args: argparse.Namespace, *groups: type[Options]) -> dict[str, Any]:
    """The options of `groups` that were given, as the API's keyword arguments."""
    names = (name for group in groups for name in group.declarations())
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}
