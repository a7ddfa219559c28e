"""Print the style and settings that pictures or clips were painted with."""

import argparse
import json
from typing import Any

import style
from style.cli import console, flags
from style.errors import StyleError, shown
from style.options.command import as_arguments, quoted
from style.system.scan import expand

EXAMPLES = """examples:
  %(prog)s painted.jpg
  %(prog)s painted/*.jpg --json"""


def add_flags(parser: flags.Parser) -> None:
    parser.add_argument("file", nargs="+", type=flags.path, help="pictures or clips that this program wrote")
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each file")


def run(args: argparse.Namespace) -> int:
    status = 0
    for path in expand(args.file):
        try:
            record = style.read_settings(path)
            if record is None:
                raise StyleError(f"{shown(path)} records no settings: it was made elsewhere, or has no metadata.")
        except StyleError as error:
            console.warn(f"error: {error}")
            status = 1
            continue
        for line in [json.dumps({**record, "file": shown(path)})] if args.json else [shown(path), *_lines(record)]:
            console.say("".join(each if each.isprintable() else "?" for each in line))  # any file may hold any text
    return status


def _lines(record: dict[str, Any]) -> list[str]:
    rows = {"style": f"{record['style']} (model {record['model']})"}
    if dials := record.get("prediction"):
        rows["from a painting"] = _as_flags(dials)
    rows |= {"settings": _as_flags(record["options"]) or "the defaults", "version": record["version"]}
    return [f"  {name}: {text}" for name, text in rows.items()]


def _as_flags(options: dict[str, Any]) -> str:
    return " ".join(map(quoted, as_arguments(options)))
