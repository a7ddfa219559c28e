"""Parsing that the commands share, with one-line complaints."""

import argparse
import difflib
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn


class UsageError(Exception):
    pass


class Parser(argparse.ArgumentParser):
    def __init__(self, program: str, description: str | None, epilog: str | None) -> None:
        # An abbreviation that works today would break when a later flag shares its start.
        super().__init__(
            program, None, description, epilog, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
        )

    def add_argument(self, *names: str, **options: Any) -> argparse.Action:
        """Flags are spelt with underscores, as upstream's are. Hyphens work too."""
        action = super().add_argument(*names, **options)
        self._option_string_actions.update({name.replace("_", "-"): action for name in action.option_strings})
        return action

    def error(self, message: str) -> NoReturn:
        unknown = message.partition("unrecognized arguments: ")[2].split()
        close = difflib.get_close_matches(unknown[0].split("=")[0], self._option_string_actions, 1) if unknown else []
        raise UsageError(f"{message}. " + (f"Did you mean {close[0]}?" if close else f"See {self.prog} --help."))


def number(kind: type, low: float, high: float = math.inf) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            value = kind(text)
            if low <= value <= high and math.isfinite(value):
                return value
        except (ValueError, OverflowError):
            pass
        noun = "a whole number" if kind is int else "a number"
        span = f"from {low:g} to {high:g}" if high < math.inf else f"of at least {low:g}"
        raise argparse.ArgumentTypeError(f"expected {noun} {span}, not {text!r}")

    return parse


def path(text: str) -> Path:
    # cmd.exe turns "C:\photos\" into C:\photos", and does not expand ~.
    cleaned = text.removesuffix('"') if "\\" in text else text
    if not cleaned:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(os.path.expanduser(cleaned))


def _gpus(text: str) -> tuple[int, ...]:
    try:
        gpus = tuple(map(int, text.split(",")))
    except ValueError:
        gpus = ()
    if len(gpus) == 1 and gpus[0] < 0:
        return ()
    if not gpus or min(gpus) < 0 or len(set(gpus)) < len(gpus):
        raise argparse.ArgumentTypeError(
            f"expected a GPU such as 0, several such as 0,1, or -1 for the CPU, not {text!r}"
        )
    return gpus


def add_gpu(parser: Parser, meaning: str = "the GPU or GPUs to use (default: -1, the CPU)") -> None:
    parser.add_argument("-g", "--gpu", type=_gpus, default=(), metavar="N[,N]", help=meaning)


def add_generation(parser: Parser) -> None:
    parser.add_argument(
        "--arch",
        choices=("upstream", "upstream-early", "upstream-resize"),
        help="which generation an upstream .model file is (default: detected)",
    )
