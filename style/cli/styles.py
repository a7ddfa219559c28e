"""List the styles. Given a photo, also paint it in each of them on one contact sheet."""

import argparse
from pathlib import Path

from style import bundled
from style.cli import console, flags
from style.errors import StyleError

_SIDE = 900


def add_flags(parser: flags.Parser) -> None:
    parser.add_argument("photo", nargs="?", type=flags.path, help="a photo to try the styles on")
    parser.add_argument("-o", "--out", type=flags.path, default=Path("styles.jpg"), help="default: %(default)s")


def run(chosen: argparse.Namespace) -> int:
    from style import engines, modelfile
    from style.contact_sheet import contact_sheet
    from style.cores import usable_cores
    from style.folder.scan import check_not_original
    from style.images import decode, encode, formats
    from style.stylizer import Look, Stylizer
    from style.threads import sharing_cores

    pictures = {}
    if chosen.photo:
        formats.of_output(chosen.out)
        check_not_original(chosen.out, [chosen.photo])
        pictures["photo"] = decode.read_rgb(chosen.photo, _SIDE)
    for name, path in bundled.styles().items():
        try:
            model = modelfile.read(path)
        except StyleError as error:
            console.warn(f"note: {error}")
            continue
        subject = str(model.about.get("credit", "")).partition(";")[0]
        console.say(f"{name:14}{subject}{' (default)' * (name == bundled.DEFAULT)}")
        if pictures:
            with sharing_cores(usable_cores()):
                pictures[name] = Stylizer(model, engines.create(model), Look())(pictures["photo"])
    if pictures:
        encode.save(contact_sheet(pictures), chosen.out)
        console.say(f"Wrote {chosen.out}.")
    return 0
