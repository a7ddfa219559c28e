"""Paint photos, folders or videos in a learned style."""

import argparse
import json
import os

import style
from style.cli import console, flags
from style.options import ModelOptions, OutputOptions, StyleOptions

EXAMPLES = """examples:
  %(prog)s photo.jpg -o painted.jpg
  %(prog)s photo.jpg -s painting.jpg
  %(prog)s photos/ -m great-wave -o painted/
  %(prog)s clip.mp4 -o painted.mp4 -g 0"""
_GROUPS = {"the style": ModelOptions, "the picture": StyleOptions, "the files": OutputOptions}


def add_flags(parser: flags.Parser) -> None:
    add = parser.add_argument
    add("input", nargs="+", type=flags.path, help="photos, folders or videos")
    add("-o", "--out", help="the output file, or the folder for several (default: out.jpg, out.mp4 or out/)")
    add("--json", action="store_true", help="print a JSON summary; messages go to standard error")
    for title, group in _GROUPS.items():
        flags.add_options(parser, group, title=title)


def run(args: argparse.Namespace) -> int:
    say = console.warn if args.json else console.say
    with console.Display(say) as display:
        record = style.paint_files(args.input, args.out, progress=display, **flags.given(args, *_GROUPS.values()))
    time = console.duration(record["seconds"])
    if os.path.isdir(record["output"]):
        counts = (
            (record["already_finished"], "already finished"),
            (len(record["failed"]), "failed"),
            (record["skipped"], "skipped as not pictures"),
        )
        rest = "".join(f", {count} {what}" for count, what in counts if count)
        say(f"Painted {record['painted']} into {record['output']} in {time}{rest}.")
    else:
        say(f"Wrote {record['output']} in {time}.")
    if args.json:
        console.say(json.dumps(record))
    return 1 if record["failed"] else 0
