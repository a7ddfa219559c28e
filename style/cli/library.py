"""Keep your own styles under names, which -m then finds from any folder."""

import argparse
from collections.abc import Callable
from pathlib import Path

import style
from style.cli import console, flags
from style.options import ModelOptions
from style.options.command import quoted

EXAMPLES = """examples:
  %(prog)s save harbour -s painting.jpg
  %(prog)s import trained.model quay
  %(prog)s export harbour"""


def add_flags(parser: flags.Parser) -> None:
    actions = parser.add_subparsers(title="actions, each with its own --help", metavar="ACTION")
    parser.set_defaults(action=_list)

    def add(name: str, action: Callable[[argparse.Namespace], str], *arguments: str) -> flags.Parser:
        added = actions.add_parser(name, help=action.__doc__, description=action.__doc__)
        added.set_defaults(action=action)
        for argument in arguments:
            added.add_argument(argument, metavar=argument.upper())
        return added

    add("list", _list)
    saving = add("save", _save, "name")
    flags.add_options(saving, ModelOptions, "style_image", "medium", "style_size", "amount")
    importing = add("import", _import, "file")
    importing.add_argument("name", nargs="?", metavar="NAME", help="default: the file's name")
    exporting = add("export", _export, "name")
    exporting.add_argument("file", nargs="?", default=".", metavar="FILE", help="default: NAME.model")
    for each, replaced in ((saving, "style"), (importing, "style"), (exporting, "file")):
        each.add_argument("--overwrite", action="store_true", help=f"replace the {replaced} of that name")
    add("attach", _attach, "name", "painting")
    add("rename", _rename, "name", "new_name")
    add("remove", _remove, "name")
    add("removed", _list_removed)
    add("restore", _restore, "name")
    add("empty", _empty)


def run(args: argparse.Namespace) -> int:
    console.say(args.action(args))
    return 0


def _ready(info: "style.StyleInfo") -> str:
    return f"{info.name} is in your library. Give that name to -m."


def _list(_: argparse.Namespace) -> str:
    """list your styles (the default)"""
    own = [each.name for each in style.styles() if each.kind == "library"]
    return "\n".join(own) or "Your library is empty. Add to it: chainer-style library save NAME -s PAINTING"


def _save(args: argparse.Namespace) -> str:
    """keep the style of the painting that -s names"""
    if args.style_image is None:
        raise flags.UsageError("there is no painting to save. Write: chainer-style library save NAME -s PAINTING")
    dials = flags.given(args, ModelOptions)
    with console.Display() as display:
        painter = style.from_painting(dials.pop("style_image"), progress=display, **dials)
    return _ready(style.save_style(painter, args.name, args.overwrite))


def _import(args: argparse.Namespace) -> str:
    """keep a trained or shared .model file"""
    return _ready(style.save_style(args.file, Path(args.file).stem if args.name is None else args.name, args.overwrite))


def _export(args: argparse.Namespace) -> str:
    """copy a style to a .model file, without its painting"""
    with console.Display() as display:
        return f"Wrote {style.export_style(args.name, args.file, args.overwrite, progress=display)}."


def _attach(args: argparse.Namespace) -> str:
    """give a style the painting to refine it on"""
    return f"{style.attach_painting(args.name, Path(args.painting)).name} has its painting, and can be refined."


def _rename(args: argparse.Namespace) -> str:
    """give a style another name"""
    return _ready(style.rename_style(args.name, args.new_name))


def _remove(args: argparse.Namespace) -> str:
    """move a style among the removed ones"""
    removed = style.remove_style(args.name)
    return f"Removed {removed.name}. To bring it back, run: chainer-style library restore {quoted(removed.id)}"


def _list_removed(_: argparse.Namespace) -> str:
    """list the removed and replaced styles, the latest first"""
    lines = [f"{each.removed:%Y-%m-%d %H:%M}  {each.id}" for each in style.removed_styles()]
    return "\n".join(lines) or "There are no removed styles."


def _restore(args: argparse.Namespace) -> str:
    """bring back NAME@NUMBER, or the last removed style named NAME"""
    return _ready(style.restore_style(args.name))


def _empty(_: argparse.Namespace) -> str:
    """delete the removed styles for good"""
    count = style.empty_removed_styles()
    return f"Deleted {count} removed {'style' if count == 1 else 'styles'}."
