"""List the styles. Given a photo, also paint it in each of them on one contact sheet."""

import argparse
from pathlib import Path

import style
from style.cli import console, flags
from style.errors import StyleError
from style.model import catalog

_SIDE = 900


def add_flags(parser: flags.Parser) -> None:
    parser.add_argument("photo", nargs="?", type=flags.path, help="a photo to try the styles on")
    parser.add_argument("-o", "--out", type=flags.path, default=Path("styles.jpg"), help="default: %(default)s")


def run(args: argparse.Namespace) -> int:
    from style.images import decode, encode, formats
    from style.images.contact_sheet import contact_sheet
    from style.images.scan import check_not_original
    from style.model import file as modelfile

    pictures = {}
    if args.photo:
        formats.of_output(args.out)
        check_not_original(args.out, [args.photo])
        pictures["photo"] = decode.read_rgb(args.photo, _SIDE)
    for name, path in catalog.styles().items():
        try:
            model = modelfile.read(path)
        except StyleError as error:
            console.warn(f"note: {error}")
            continue
        subject = str(model.about.get("credit", "")).partition(";")[0]
        console.say(f"{name:14}{subject}{' (default)' * (name == catalog.DEFAULT)}")
        if pictures:
            pictures[name] = style.load(path)(pictures["photo"])
    if pictures:
        encode.save(contact_sheet(pictures), args.out)
        console.say(f"Wrote {args.out}.")
    return 0
