"""Paints the contact sheet of `styles`. Each picture on it is what `generate` would paint, only smaller."""

import argparse
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

import style
from style import formats
from style.cli import flags
from style.errors import StyleError, shown
from style.images import contact_sheet, decode, encode
from style.options.command import as_arguments
from style.options.picture import AFTER_NETWORK
from style.options.strokes import stroke_scale, working_size
from style.progress import Reporter
from style.system.replacing import is_ours, replacing
from style.system.scan import expand, scan

_MOST_PHOTOS = 6
_BOX, _SMALL_BOX, _FEW = (900, 900), (640, 640), 12  # of each picture, on a sheet of few and of many
_STRENGTHS, _STROKES = (0.5, 0.75, 1.0), (0.7, 1, 2)  # the strokes are multiples of auto's

Sheet = tuple[list[tuple[str, Image.Image]], int | None]  # captioned pictures, and their columns if that matters


def write(args: argparse.Namespace, options: dict[str, Any], reporter: Reporter) -> Path:
    """Writes the sheet that the flags ask for, and returns its path. `options` are those of a painter."""
    out, size = args.out or Path("styles.jpg"), options.pop("size", None)
    format, found = formats.of_output(out), _photos_in(args.photo, out, reporter)
    inputs = [*found, *options.values()]
    with replacing(out, args.overwrite, inputs, keep_earlier=not args.out, tell=reporter.info) as temp_path:
        count = min(len(found), 1 if args.grid else _MOST_PHOTOS)
        if count < len(found):
            reporter.note(f"the sheet has room for {count} of these {len(found)} photos. Name those that you want.")
        paths = [found[index * len(found) // count] for index in range(count)]
        if args.start is not None and not any(map(formats.is_clip, paths)):
            reporter.note("--start has no effect here: there is no clip.")
        photos = {path: _read(path, args.start, size) for path in paths}
        sheet = _grid(photos[paths[0]], options, args, reporter) if args.grid else _styles(photos, options, reporter)
        encode.encode(contact_sheet.contact_sheet(*sheet), temp_path, format)
    return out


def _photos_in(inputs: list[Path], out: Path, reporter: Reporter) -> list[Path]:
    """The files that `inputs` stand for, less the earlier sheets that a wildcard or a folder takes in."""
    found = scan(expand(inputs))
    reporter.note(*found.notes)
    paths = [path for path, _ in found.pictures]
    if len(paths) > 1:
        paths = [path for path in paths if not (path.name.partition(".")[0] == out.stem and is_ours(path))]
    if not paths:
        raise StyleError(f"there are no pictures in {shown(inputs[0])}.", fix="Check the path.")
    return paths


def _read(path: Path, start: float | None, size: int | None) -> Image.Image:
    """A photo, or the frame of a clip at `start`. The default is the middle, as many clips begin in black."""
    if not formats.is_clip(path):
        return decode.read_any(path, size)
    if start is None:
        start = (style.read_frame(path, 0, 16).info["clip_seconds"] or 0) / 2
    return style.read_frame(path, start, size)


def _painter(options: dict[str, Any], reporter: Reporter) -> style.Painter:
    if "style_image" in options:
        return style.from_painting(options["style_image"], progress=reporter.callback, **options)
    return style.load(**options)


def _thumbnail(photo: Image.Image, box: tuple[int, int]) -> Image.Image:
    return photo if photo.width <= box[0] and photo.height <= box[1] else ImageOps.contain(photo, box)


def _styles(photos: dict[Path, Image.Image], options: dict[str, Any], reporter: Reporter) -> Sheet:
    """The photos, and then a row for every style, or for the one that the options name."""
    for path in filter(formats.is_clip, photos) if "stroke" not in options else ():
        photos[path] = _thumbnail(photos[path], working_size(photos[path].size, None, is_clip=True))
    if chosen := options.get("model") or options.get("style_image"):
        choices = [(Path(chosen).stem, options, True)]
    else:
        choices = [(info.name, options | {"model": info.path}, info.kind == "bundled") for info in style.styles()]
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
    return cells, len(photos) if len(photos) > 1 else None


def _grid(photo: Image.Image, options: dict[str, Any], args: argparse.Namespace, reporter: Reporter) -> Sheet:
    """One style, with a row for each stroke size and a column for each strength."""
    for name, values in (("strength", args.strengths), ("stroke", args.strokes)):
        if name in options and values:
            raise flags.UsageError(f"--{name} does not go with --{name}s. Leave out one of them.")
    auto = max(1, stroke_scale(photo.width * photo.height, "auto"))
    strengths = args.strengths or ([args.strength] if "strength" in options else _STRENGTHS)
    strokes = args.strokes or ([args.stroke] if "stroke" in options else [round(auto * k, 1) for k in _STROKES])
    painter = _painter({name: value for name, value in options.items() if name not in AFTER_NETWORK}, reporter)
    mixed = {name: value for name, value in options.items() if name in (*AFTER_NETWORK, "faces")}  # for `keep_skin`
    box = options.get("fit") or (_BOX if len(strengths) * len(strokes) < _FEW else _SMALL_BOX)
    cells, small = [], _thumbnail(photo, box)
    for done, stroke in enumerate(strokes):
        reporter.advance(done, len(strokes), "stroke sizes")
        painted = painter(photo, stroke=stroke, fit=box)
        for strength in strengths:
            caption = " ".join(as_arguments({"strength": strength, "stroke": stroke}))
            cells.append((caption, style.mix(small, painted, **mixed | {"strength": strength})))
    return cells, len(strengths)
