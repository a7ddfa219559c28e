"""Check step by step that each device works, and measure how fast it paints."""

import argparse
import json

import style
from style.cli import console, flags
from style.options.device import ENGINES, devices


def add_flags(parser: flags.Parser) -> None:
    parser.add_argument(
        "-g", "--gpu", type=flags.typed(devices), metavar="N[,N]", help="default: all; -1 checks only the CPU"
    )
    parser.add_argument("--engine", choices=ENGINES, help="check only this engine; vulkan includes software devices")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(args: argparse.Namespace) -> int:
    progress = None if args.json else lambda event: console.say(event.message)
    record = style.check_devices(args.gpu, engine=args.engine, progress=progress)
    if args.json:
        console.say(json.dumps(record))
    return 0 if record["ok"] else 1
