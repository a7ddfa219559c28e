"""Check step by step that the GPU works, then measure each working device."""

import argparse
import json

from style.cli import console, flags
from style.errors import StyleError
from style.options.device import devices


def add_flags(parser: flags.Parser) -> None:
    parser.add_argument("-g", "--gpu", type=flags.typed(devices), default=(), metavar="N[,N]", help="default: all")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(args: argparse.Namespace) -> int:
    from style.doctor import TIMED_PHOTO, Doctor

    say = (lambda _: None) if args.json else console.say
    doctor, findings, speeds, healthy = Doctor(), [], {}, True
    for name, check in doctor.checks(tuple(device.index for device in args.gpu if device.is_gpu)):
        try:
            detail = check()
        except StyleError as error:
            detail, healthy = str(error), False
        findings.append({"check": name, "ok": healthy, "detail": detail})
        say(f"{'ok' if healthy else 'FAILED':7}{name}: {detail}")
        if not healthy:
            break
    for index in doctor.working:
        device = f"GPU {index}" if index >= 0 else "CPU"
        speeds[device] = round(doctor.photos_a_minute(index), 1)
        say(f"{device} (-g {index}): {speeds[device]:.0f} photos a minute at {TIMED_PHOTO} px")
    if args.json:
        console.say(json.dumps({"ok": healthy, "checks": findings, "photos_per_minute": speeds}))
    return 0 if healthy else 1
