"""List the styles. Given photos or a clip, also paint them in each style on one contact sheet."""

import argparse
from collections.abc import Callable
from typing import Any

import style
from style.cli import console, flags
from style.options import ModelOptions, OutputOptions, StyleOptions
from style.options.model import DEFAULT_STYLE
from style.progress import Reporter

EXAMPLES = """examples:
  %(prog)s photo.jpg --keep_skin
  %(prog)s "shoot/*.jpg"
  %(prog)s clip.mp4 --start 1:30
  %(prog)s photo.jpg -m seurat --grid"""
_MOST_VALUES = 8


def _values_of(option: str) -> Callable[[str], list[Any]]:
    parse = flags.typed(StyleOptions.declarations()[option].parse)

    def values(text: str) -> list[Any]:
        if text.count(",") >= _MOST_VALUES:
            raise argparse.ArgumentTypeError(f"expected at most {_MOST_VALUES} values")
        return [parse(part.strip()) for part in text.split(",")]

    return values


def add_flags(parser: flags.Parser) -> None:
    parser.usage = "%(prog)s [photo ...] [-o OUT] [--grid] [more flags]"
    add = parser.add_argument
    add("photo", nargs="*", type=flags.path, help="photos, a folder or a clip to try the styles on")
    add("-o", "--out", type=flags.path, help="default: styles.jpg")
    add("--overwrite", action="store_true", help="also replace a file that was made or edited elsewhere")
    add("--grid", action="store_true", help="try one style at several strengths and stroke sizes")
    add("--strengths", type=_values_of("strength"), metavar="A,B", help="the grid's columns (default: 0.5,0.75,1)")
    add("--strokes", type=_values_of("stroke"), metavar="A,B", help="the grid's rows (default: by the photo)")
    flags.add_options(parser, OutputOptions, "start")
    flags.add_other_options(parser, {"one style in place of all": ModelOptions, "the picture": StyleOptions})
    flags.add_rare_options(parser)


def run(args: argparse.Namespace) -> int:
    options = flags.given(args, ModelOptions, StyleOptions)
    args.grid = args.grid or args.strengths or args.strokes
    if not args.photo and (options or args.grid or args.out or args.overwrite or args.start is not None):
        raise flags.UsageError("these flags are for a contact sheet. Name a photo to try them on.")
    if not args.photo:
        _list(style.styles())
        return 0
    from style.cli import sheet  # --help need not wait for NumPy

    with console.Display() as display:
        path = sheet.write(args, options, Reporter(display))
    if not (args.grid or args.model or args.style_image):
        _list(style.styles())
    console.say(f"Wrote {path}.")
    return 0


def _list(styles: list["style.StyleInfo"]) -> None:
    width = max(len(info.name) for info in styles) + 2
    for info in styles:
        mark = {"library": "(your library)", "local": "(./models)"}.get(info.kind, "")
        words = info.title, mark, "(default)" if info.name == DEFAULT_STYLE else ""
        console.say(f"{info.name:{width}}{' '.join(filter(None, words))}".rstrip())
