"""Paint photos, folders or videos in a learned style."""

import argparse
import json
import os
from pathlib import Path
from typing import Any

import style
from style.cli import console, flags
from style.cli.streams import DASH, Streams
from style.errors import spelling
from style.options import ModelOptions, OutputOptions, StyleOptions, fields
from style.system.files import long_path

EXAMPLES = """examples:
  %(prog)s photo.jpg -o painted.jpg
  %(prog)s photo.jpg -s painting.jpg
  %(prog)s photos/ -m great-wave -o painted/
  %(prog)s tethered/ -o painted/ --watch
  %(prog)s clip.mp4 -o painted.mp4 -g 0"""


def add_flags(parser: flags.Parser) -> None:
    parser.usage = "%(prog)s input [input ...] [-o OUT] [-m NAME | -s PAINTING] [more flags]"
    add = parser.add_argument
    add("input", nargs="+", type=flags.typed(fields.name_or_path), help="photos, folders, clips, or - for a pipe")
    out_help = "a file, a folder for several, or - for a pipe (default: out.jpg, out.mp4 or out/)"
    add("-o", "--out", action=flags.Once, help=out_help)
    flags.add_options(parser, ModelOptions, "model", "style_image")
    flags.add_options(parser, StyleOptions, "strength", "stroke", "faces", "keep_colors")
    flags.add_options(parser, ModelOptions, "device")
    flags.add_other_options(
        parser, {"with a painting": ModelOptions, "the picture": StyleOptions, "the files": OutputOptions}
    )
    add = parser.add_argument_group("for scripts").add_argument
    add("--json", action="store_true", help="print a JSON summary; messages go to standard error")
    add("-q", "--quiet", action="store_true", help="print only warnings and errors")
    flags.add_rare_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.out == DASH and args.json:
        raise flags.UsageError("--json and -o - would share standard output. Leave out one of them.")
    if args.watch and args.json:
        raise flags.UsageError("--json sums up a run as it ends, and --watch never ends. Leave out one of them.")
    if DASH in args.input and len(args.input) > 1:
        raise flags.UsageError("- reads one file from standard input. Paint the others in a run of their own.")
    say = console.warn if args.json or args.out == DASH else console.say
    with Streams() as streams, spelling(show=streams.shown), console.Display(say, args.quiet) as display:
        inputs = [streams.read_input()] if DASH in args.input else args.input
        out = streams.output_path(inputs, args.format, args.frames) if args.out == DASH else args.out
        options = flags.given(args, ModelOptions, StyleOptions, OutputOptions)
        record = style.paint_files(inputs, out, progress=display, **options)
        if args.out == DASH:
            streams.write_output(out)
    record["output"] = streams.shown(record["output"])
    if not args.quiet:
        say(_summary(record))
    if args.json:
        console.say(json.dumps(record))
    return 1 if record["failed"] else 0


def _summary(record: dict[str, Any]) -> str:
    time = console.duration(record["seconds"])
    if not os.path.isdir(long_path(Path(record["output"]))):
        return f"Wrote {record['output']} in {time}."
    counts = (
        (record["already_finished"], "already finished"),
        (len(record["failed"]), "failed"),
        (record["skipped"], "skipped as not pictures"),
    )
    rest = "".join(f", {count} {what}" for count, what in counts if count)
    return f"Painted {record['painted']} into {record['output']} in {time}{rest}."
