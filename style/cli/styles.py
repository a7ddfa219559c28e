"""List the styles. Given photos or a clip, also paint them in each style on one contact sheet."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import style
from style import formats
from style.cli import console, flags
from style.errors import StyleError, shown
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
_DEFAULT_SHEET = Path("styles.jpg")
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
    grid = args.grid or args.strengths or args.strokes
    if not args.photo:
        if options or grid or args.out or args.overwrite or args.start is not None:
            raise flags.UsageError("these flags are for a contact sheet. Name a photo to try them on.")
        _list(style.styles())
        return 0
    from style.images import encode
    from style.images.contact_sheet import contact_sheet
    from style.system.replacing import replacing

    out = args.out or _DEFAULT_SHEET
    format, found = formats.of_output(out), _photos_in(args.photo, out)
    inputs = [*found, *options.values()]
    with replacing(out, args.overwrite, inputs, keep_earlier=not args.out, tell=console.say) as temp_path:
        cells, columns = _cells(args, options, _sample(found, 1 if grid else _MOST_PHOTOS), bool(grid))
        encode.encode(contact_sheet(cells, columns), temp_path, format)
    console.say(f"Wrote {out}.")
    return 0


def _cells(
    args: argparse.Namespace, options: dict[str, Any], paths: list[Path], grid: bool
) -> tuple[Cells, int | None]:
    """The sheet's pictures, and its number of columns if that matters."""
    clips = list(filter(formats.is_clip, paths))
    if args.start is not None and not clips:
        console.warn("note: --start has no effect here: there is no clip.")
    size = options.pop("size", None)
    photos = {path: _read(path, args.start, size) for path in paths}
    for path in clips if not grid and "stroke" not in options else ():
        photos[path] = _thumbnail(photos[path], working_size(photos[path].size, None, is_clip=True))
    with console.Display() as display:
        if grid:
            return _grid(photos[paths[0]], options, args.strengths, args.strokes, Reporter(display))
        return _each_style(photos, options, Reporter(display)), len(photos) if len(photos) > 1 else None


def _list(styles: list["style.StyleInfo"]) -> None:
    width = max(len(info.name) for info in styles) + 2
    for info in styles:
        mark = {"library": "(your library)", "local": "(./models)"}.get(info.kind, "")
        words = info.title, mark, "(default)" if info.name == DEFAULT_STYLE else ""
        console.say(f"{info.name:{width}}{' '.join(filter(None, words))}".rstrip())


def _photos_in(inputs: list[Path], out: Path) -> list[Path]:
    """The files that `inputs` stand for, less the earlier sheets that a wildcard or a folder takes in."""
    from style.system.replacing import is_ours
    from style.system.scan import expand, scan

    found = scan(expand(inputs))
    for note in found.notes:
        console.warn(f"note: {note}")
    paths = [path for path, _ in found.pictures]
    if len(paths) > 1:
        paths = [path for path in paths if not (path.name.partition(".")[0] == out.stem and is_ours(path))]
    if not paths:
        raise StyleError(f"there are no pictures in {shown(inputs[0])}.", fix="Check the path.")
    return paths


def _sample(found: list[Path], most: int) -> list[Path]:
    """At most `most` of the files, evenly spread."""
    if len(found) <= most:
        return found
    console.warn(f"note: the sheet has room for {most} of these {len(found)} photos. Name those that you want.")
    return [found[index * len(found) // most] for index in range(most)]


def _read(path: Path, start: float | None, size: int | None) -> "Image":
    """A photo, or the frame of a clip at `start`. The default is the middle, as many clips begin in black."""
    from style.images import decode

    if not formats.is_clip(path):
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
    after_network = [name for name, declared in StyleOptions.declarations().items() if declared.after_network]
    painter = _painter({name: value for name, value in options.items() if name not in after_network}, reporter)
    mixed = {name: value for name, value in options.items() if name in (*after_network, "faces")}  # for `keep_skin`
    box = options.get("fit") or (_BOX if len(strengths) * len(strokes) < _FEW else _SMALL_BOX)
    cells, small = [], _thumbnail(photo, box)
    for done, stroke in enumerate(strokes):
        reporter.advance(done, len(strokes), "stroke sizes")
        painted = painter(photo, stroke=stroke, strength=1, fit=box)
        for strength in strengths:
            caption = f"--strength {strength:g} --stroke {stroke if isinstance(stroke, str) else f'{stroke:g}'}"
            cells.append((caption, style.mix(small, painted, **mixed | {"strength": strength})))
    return cells, len(strengths)
