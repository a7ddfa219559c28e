"""Keep your own styles under names, which -m then finds from any folder."""

import argparse
from pathlib import Path

import style
from style.cli import console, flags
from style.errors import spelling
from style.options import ModelOptions
from style.options.command import flag, quoted

EXAMPLES = """examples:
  %(prog)s save harbour -s painting.jpg
  %(prog)s import trained.model quay"""
_ACTIONS = {
    "list": ("list your styles (the default)", ()),
    "save": ("keep the style of the painting that -s names", ("name",)),
    "import": ("keep a trained or shared .model file", ("file",)),
    "export": ("copy a style to a .model file, without its painting", ("name",)),
    "attach": ("give a style the painting to refine it on", ("name", "painting")),
    "rename": ("give a style another name", ("name", "new_name")),
    "remove": ("move a style among the removed ones", ("name",)),
    "removed": ("list the removed and replaced styles, the latest first", ()),
    "restore": ("bring back NAME@NUMBER, or the last removed style named NAME", ("name",)),
    "empty": ("delete the removed styles for good", ()),
}
_HOW_TO_SAVE = "chainer-style library save NAME -s PAINTING"


def add_flags(parser: flags.Parser) -> None:
    actions = parser.add_subparsers(title="actions, each with its own --help", dest="action", metavar="ACTION")
    parsers = {}
    for action, (summary, arguments) in _ACTIONS.items():
        parsers[action] = actions.add_parser(action, help=summary, description=summary)
        for argument in arguments:
            parsers[action].add_argument(argument, metavar=argument.upper())
    flags.add_options(parsers["save"], ModelOptions, "style_image", "medium", "style_size", "amount")
    parsers["import"].add_argument("name", nargs="?", metavar="NAME", help="default: the file's name")
    parsers["export"].add_argument("file", nargs="?", default=".", metavar="FILE", help="default: NAME.model")
    for action in ("save", "import", "export"):
        parsers[action].add_argument("--overwrite", action="store_true", help="replace what has that name")


def run(args: argparse.Namespace) -> int:
    with console.Display() as display, spelling(_spelt):
        outcome = _carry_out(args, display)
    console.say(outcome)
    return 0


def _spelt(option: str) -> str:
    return "the argument FILE" if option == "output" else flag(option)


def _carry_out(args: argparse.Namespace, display: console.Display) -> str:
    """Does the action, and returns what to print."""
    match args.action:
        case "save":
            if "style_image" not in (dials := flags.given(args, ModelOptions)):
                raise flags.UsageError(f"there is no painting to save. Write: {_HOW_TO_SAVE}")
            painter = style.from_painting(dials.pop("style_image"), progress=display, **dials)
            kept = style.save_style(painter, args.name, args.overwrite)
        case "import":
            kept = style.save_style(args.file, args.name or Path(args.file).stem, args.overwrite)
        case "rename":
            kept = style.rename_style(args.name, args.new_name)
        case "restore":
            kept = style.restore_style(args.name)
        case "attach":
            return f"{style.attach_painting(args.name, args.painting).name} has its painting, and can be refined."
        case "export":
            return f"Wrote {style.export_style(args.name, args.file, args.overwrite, progress=display)}."
        case "remove":
            removed = style.remove_style(args.name)
            return f"Removed {removed.name}. To bring it back, run: chainer-style library restore {quoted(removed.id)}"
        case "removed":
            lines = [f"{each.removed:%Y-%m-%d %H:%M}  {each.id}" for each in style.removed_styles()]
            return "\n".join(lines) or "There are no removed styles."
        case "empty":
            return f"Removed styles deleted for good: {style.empty_removed_styles()}."
        case _:
            own = [each.name for each in style.styles() if each.kind == "library"]
            return "\n".join(own) or f"Your library is empty. Add to it: {_HOW_TO_SAVE}"
    return f"{kept.name} is in your library. Give that name to -m."
