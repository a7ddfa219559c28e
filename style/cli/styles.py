"""List the styles. Given photos or a clip, also paint them in each style on one contact sheet."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import style
from style.cli import console, flags
from style.errors import StyleError
from style.options import ModelOptions, OutputOptions, StyleOptions
from style.options.model import DEFAULT_STYLE
from style.options.strokes import stroke_scale, working_size
from style.progress import Reporter

if TYPE_CHECKING:
    from PIL.Image import Image

EXAMPLES = """examples:
  %(prog)s photo.jpg --keep_skin
  %(prog)s "shoot/*.jpg"
  %(prog)s clip.mp4 --start 1:30
  %(prog)s photo.jpg -m seurat --grid"""
_MOST_PHOTOS, _MOST_VALUES = 6, 8
_BOX, _SMALL_BOX, _FEW = (900, 900), (640, 640), 12  # of each picture, on a sheet of few and of many
_STRENGTHS, _STROKES = (0.5, 0.75, 1.0), (0.7, 1, 2)  # the strokes are multiples of auto's

Cells = list[tuple[str, "Image"]]


def _values_of(option: str) -> Callable[[str], list[Any]]:
    parse = flags.typed(StyleOptions.declarations()[option].parse)

    def values(text: str) -> list[Any]:
        if text.count(",") >= _MOST_VALUES:
            raise argparse.ArgumentTypeError(f"expected at most {_MOST_VALUES} values")
        return [parse(part.strip()) for part in text.split(",")]

    return values


def add_flags(parser: flags.Parser) -> None:
    add = parser.add_argument
    add("photo", nargs="*", type=flags.path, help="photos, a folder or a clip to try the styles on")
    add("-o", "--out", type=flags.path, help="default: styles.jpg")
    add("--grid", action="store_true", help="try one style at several strengths and stroke sizes")
    add("--strengths", type=_values_of("strength"), metavar="A,B", help="the grid's columns (default: 0.5,0.75,1)")
    add("--strokes", type=_values_of("stroke"), metavar="A,B", help="the grid's rows (default: by the photo)")
    flags.add_options(parser, OutputOptions, "start")
    flags.add_options(parser.add_argument_group("one style in place of all"), ModelOptions)
    flags.add_options(parser.add_argument_group("the picture"), StyleOptions)


def run(args: argparse.Namespace) -> int:
    options = flags.given(args, ModelOptions, StyleOptions)
    grid = args.grid or args.strengths or args.strokes
    if not args.photo:
        if options or grid or args.out or args.start is not None:
            raise flags.UsageError("these flags are for a contact sheet. Name a photo to try them on.")
        _list(style.styles())
        return 0
    from style import formats
    from style.images import encode
    from style.images.contact_sheet import contact_sheet
    from style.images.scan import check_not_original
    from style.system.files import check_name, check_writable

    out = args.out or Path("styles.jpg")
    formats.of_output(out)
    check_name(out)
    paths = _sample(args.photo, out, 1 if grid else _MOST_PHOTOS)
    check_not_original(out, [options[name] for name in ("mask", "style_image") if name in options])
    check_writable(out.parent)
    if args.start is not None and not any(map(_is_clip, paths)):
        console.warn("note: --start has no effect here: there is no clip.")
    size = options.pop("size", None)
    photos = {path: _read(path, args.start, size) for path in paths}
    if not grid and "stroke" not in options:
        photos |= {
            path: _thumbnail(frame, working_size(frame.size, None, is_clip=True))
            for path, frame in photos.items()
            if _is_clip(path)
        }
    columns: int | None
    with console.Display() as display:
        if grid:
            cells, columns = _grid(photos[paths[0]], options, args.strengths, args.strokes, Reporter(display))
        else:
            cells, columns = _each_style(photos, options, Reporter(display)), len(photos) if len(photos) > 1 else None
    encode.save(contact_sheet(cells, columns), out)
    console.say(f"Wrote {out}.")
    return 0


def _list(styles: list["style.StyleInfo"]) -> None:
    width = max(len(info.name) for info in styles) + 2
    for info in styles:
        mark = {"library": "(your library)", "local": "(./models)"}.get(info.kind, "")
        words = info.title, mark, "(default)" * (info.name == DEFAULT_STYLE)
        console.say(f"{info.name:{width}}{' '.join(filter(None, words))}".rstrip())


def _sample(inputs: list[Path], out: Path, most: int) -> list[Path]:
    """At most `most` of the files that `inputs` stand for, evenly spread."""
    from style.images.scan import check_not_original, expand, same_file, scan

    found = [path for path, _ in scan(expand(inputs)).pictures]
    if len(found) > 1 and out == Path("styles.jpg"):  # a wildcard takes in the last sheet
        found = [path for path in found if not same_file(path, out)]
    check_not_original(out, found)
    if not found:
        raise StyleError(f"there are no pictures in {inputs[0]}. Check the path.")
    if len(found) <= most:
        return found
    console.warn(f"note: the sheet has room for {most} of these {len(found)} photos. Name those that you want.")
    return [found[index * len(found) // most] for index in range(most)]


def _is_clip(path: Path) -> bool:
    from style import formats

    return formats.is_clip(path)


def _read(path: Path, start: float | None, size: int | None) -> "Image":
    """A photo, or the frame of a clip at `start`. The default is the middle, as many clips begin in black."""
    from style.images import decode

    if not _is_clip(path):
        return decode.read_any(path, size)
    if start is None:
        start = (style.read_frame(path, 0, 16).info["clip_seconds"] or 0) / 2
    return style.read_frame(path, start, size)


def _painter(options: dict[str, Any], reporter: Reporter) -> "style.Painter":
    if "style_image" not in options:
        return style.load(**options)
    rest = {name: value for name, value in options.items() if name != "style_image"}
    return style.from_painting(options["style_image"], progress=reporter.callback, **rest)


def _thumbnail(photo: "Image", box: tuple[int, int]) -> "Image":
    from PIL import ImageOps

    return photo if photo.width <= box[0] and photo.height <= box[1] else ImageOps.contain(photo, box)


def _each_style(photos: dict[Path, "Image"], options: dict[str, Any], reporter: Reporter) -> Cells:
    """The photos, and then each as `generate` would paint it in every style, only smaller."""
    if "model" in options or "style_image" in options:
        choices = [(Path(options.get("model") or options["style_image"]).stem, options, True)]
    else:
        _list(styles := style.styles())
        choices = [(info.name, options | {"model": info.path}, info.kind == "bundled") for info in styles]
    box = options.get("fit") or (_BOX if len(photos) * len(choices) < _FEW else _SMALL_BOX)
    cells = [(path.name, _thumbnail(photo, box)) for path, photo in photos.items()]
    for done, (name, arguments, needed) in enumerate(choices):
        reporter.advance(done, len(choices), "styles")
        try:
            painter = _painter(arguments, reporter)
        except StyleError as error:
            if needed:
                raise
            reporter.note(f"{name} is left out: {error}")
            continue
        cells += [(name, painter(photo, fit=box)) for photo in photos.values()]
    return cells


def _grid(
    photo: "Image", options: dict[str, Any], strengths: Any, strokes: Any, reporter: Reporter
) -> tuple[Cells, int]:
    """One style with a row for each stroke size and a column for each strength, and the number of columns."""
    for name, values in (("strength", strengths), ("stroke", strokes)):
        if name in options and values:
            raise flags.UsageError(f"--{name} does not go with --{name}s. Leave out one of them.")
    auto = max(1, stroke_scale(photo.width * photo.height, "auto"))
    strengths = strengths or ([options["strength"]] if "strength" in options else _STRENGTHS)
    strokes = strokes or ([options["stroke"]] if "stroke" in options else [round(auto * k, 1) for k in _STROKES])
    mixed = {
        name: options[name]
        for name, each in StyleOptions.declarations().items()
        if each.after_network and name in options
    }
    painter = _painter({name: value for name, value in options.items() if name not in mixed}, reporter)
    box = options.get("fit") or (_BOX if len(strengths) * len(strokes) < _FEW else _SMALL_BOX)
    cells, small = [], _thumbnail(photo, box)
    for done, stroke in enumerate(strokes):
        reporter.advance(done, len(strokes), "stroke sizes")
        painted = painter(photo, stroke=stroke, strength=1, fit=box)
        for strength in strengths:
            caption = f"--strength {strength:g} --stroke {stroke if isinstance(stroke, str) else f'{stroke:g}'}"
            cells.append((caption, style.mix(small, painted, **mixed | {"strength": strength})))
    return cells, len(strengths)
