"""Check step by step that the GPU works, then measure each working device."""

import argparse
import json

from style.cli import console, flags
from style.options.device import devices


def add_flags(parser: flags.Parser) -> None:
    parser.add_argument(
        "-g", "--gpu", type=flags.typed(devices), metavar="N[,N]", help="default: all; -1 checks only the CPU"
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(args: argparse.Namespace) -> int:
    from style.api.devices import check_devices

    record = check_devices(args.gpu, progress=None if args.json else lambda event: console.say(event.message))
    if args.json:
        console.say(json.dumps(record))
    return 0 if record["ok"] else 1
