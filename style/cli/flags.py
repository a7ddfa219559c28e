"""Parsing that the commands share, with one-line complaints."""

import argparse
import difflib
import math
from collections.abc import Callable
from typing import Any, NoReturn

from style.options import ModelOptions, Options, StyleOptions, fields
from style.options.command import SHORT_FLAGS, long_flag

# The last of a repeated flag counts, so that a script can override its own. Who repeats one of these may mean both.
_ONCE = ("model", "style_image", "mask", "detail", "dataset")
_RARE = {StyleOptions: ("padding", "median_filter"), ModelOptions: ("arch", "engine")}
_LEAST_LIKENESS = 0.65  # for a guess. Two hyphens make any flags alike: --overwrite and --version score 0.6


class UsageError(Exception):
    """A wrong flag or value."""


class Parser(argparse.ArgumentParser):
    """Raises UsageError, with a guess at what was meant, in place of printing the usage."""

    def __init__(self, prog: str, description: str | None = None, epilog: str | None = None, **more: Any) -> None:
        # An abbreviation that works today would break when a later flag shares its start.
        more |= {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}
        super().__init__(prog, description=description, epilog=epilog, **more)

    def flags(self) -> set[str]:
        """Those that --help lists."""
        return {flag for action in self._actions if action.help != argparse.SUPPRESS for flag in action.option_strings}

    def error(self, message: str) -> NoReturn:
        unknown = message.partition("unrecognized arguments: ")[2].split()
        flag, known = unknown[0].split("=")[0] if unknown else "", self.flags()
        if flag == "--style" and "-m" in known:
            raise UsageError("there is no flag --style. Name a style with -m, or give a painting with -s.")
        close = difflib.get_close_matches(flag, known - {flag}, 1, _LEAST_LIKENESS) if unknown else []
        raise UsageError(f"{message}. " + (f"Did you mean {close[0]}?" if close else f"See {self.prog} --help."))


class Once(argparse.Action):
    """Stores a value. If it takes the place of another, a note on that joins the namespace's `notes`."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if (earlier := getattr(namespace, self.dest, None)) not in (None, value):
            hint = " To mix styles, use --blend." if self.dest == "model" else ""
            note = f"{flag} is given twice, so {value} is used and {earlier} is not.{hint}"
            namespace.notes = [*getattr(namespace, "notes", ()), note]
        setattr(namespace, self.dest, value)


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


def add_options(parser: Any, group: type[Options], *only: str) -> None:
    """Adds to a parser or its section a flag for `only` those options of `group`, or for all. One not given is None."""
    declarations = group.declarations()
    for name in only or declarations:
        declared, long = declarations[name], long_flag(name)
        how: dict[str, Any] = {"action": "store_true", "default": None}
        if declared.parse is not fields.switch:
            action = "extend" if declared.repeatable else Once if name in _ONCE else "store"
            how = {"type": typed(declared.parse), "metavar": declared.metavar, "action": action}
        parser.add_argument(*filter(None, [SHORT_FLAGS.get(name), long]), dest=name, help=declared.help, **how)
        if "_" in long:  # upstream's flags have underscores, and most people type hyphens
            parser.add_argument(long.replace("_", "-"), dest=name, help=argparse.SUPPRESS, **how)


def add_other_options(parser: Parser, sections: dict[str, type[Options]]) -> None:
    """Adds a section under each title, with those options of its group that have no flag yet and are not rare."""
    for title, group in sections.items():
        done = {*parser.flags(), *map(long_flag, _RARE.get(group, ()))}
        names = [name for name in group.declarations() if long_flag(name) not in done]
        add_options(parser.add_argument_group(title), group, *names)


def add_rare_options(parser: Parser) -> None:
    section = parser.add_argument_group("for upstream's models, and the engine")
    for group, names in _RARE.items():
        add_options(section, group, *names)


def given(args: argparse.Namespace, *groups: type[Options]) -> dict[str, Any]:
    """The options of `groups` that were given, as the API's keyword arguments."""
    names = (name for group in groups for name in group.declarations())
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}
