"""Keep your own styles under names, which -m then finds from any folder."""

import argparse
from pathlib import Path

import style
from style.cli import console, flags
from style.options import ModelOptions
from style.system.shell import quoted

EXAMPLES = """examples:
  %(prog)s                              list them
  %(prog)s save NAME -s painting.jpg    keep a painting's style
  %(prog)s import FILE.model [NAME]     keep a trained or shared style
  %(prog)s export NAME [FILE.model]
  %(prog)s rename NAME NEW_NAME
  %(prog)s remove NAME
  %(prog)s restore NAME                 undo remove"""
_ARGUMENTS = {
    "list": "",
    "save": "NAME",
    "import": "FILE.model [NAME]",
    "export": "NAME [FILE.model]",
    "rename": "NAME NEW_NAME",
    "remove": "NAME",
    "restore": "NAME",
}


def add_flags(parser: flags.Parser) -> None:
    parser.add_argument("action", nargs="?", default="list", choices=_ARGUMENTS, metavar="ACTION", help="see below")
    parser.add_argument("names", nargs="*", metavar="NAME", help="names and files, as below")
    flags.add_options(parser, ModelOptions, "style_image", "style_size", "amount")
    parser.add_argument("--overwrite", action="store_true", help="when saving or importing, replace a style")


def run(args: argparse.Namespace) -> int:
    action, names, dials = args.action, args.names, flags.given(args, ModelOptions)
    usage = _ARGUMENTS[action].split()
    right_flags = ("style_image" in dials if action == "save" else not dials) and (
        not args.overwrite or action in ("save", "import")
    )
    if not right_flags or not sum("[" not in word for word in usage) <= len(names) <= len(usage):
        words = ["chainer-style library", action, *usage, *["-s PAINTING"] * (action == "save")]
        raise flags.UsageError(f"that is not how to {action}. Write: {' '.join(words)}")
    if action == "list":
        own = [each.name for each in style.styles() if each.kind == "library"]
        console.say("\n".join(own) or "Your library is empty. Add to it: chainer-style library save NAME -s PAINTING")
    elif action == "remove":
        style.remove_style(*names)
        console.say(f"Removed {names[0]}. To bring it back, run: chainer-style library restore {quoted(names[0])}")
    elif action == "export":
        console.say(f"Wrote {style.export_style(names[0], names[1] if names[1:] else f'{names[0]}.model')}.")
    else:
        console.say(f"{_keep(action, names, dials, args.overwrite)} is in your library. Give that name to -m.")
    return 0


def _keep(action: str, names: list[str], dials: dict, overwrite: bool) -> str:
    """Carries out an action that ends with a style in the library, and returns its name."""
    if action == "save":
        with console.Display() as display:
            painter = style.from_painting(dials.pop("style_image"), progress=display, **dials)
        return style.save_style(painter, names[0], overwrite).name
    if action == "import":
        return style.save_style(names[0], names[1] if names[1:] else Path(names[0]).stem, overwrite).name
    return (style.rename_style(*names) if action == "rename" else style.restore_style(*names)).name
