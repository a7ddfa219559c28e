"""Paint photos, folders or videos in a learned style."""

import argparse

from style.cli import flags
from style.cli.flags import number
from style.model import catalog

EXAMPLES = """examples:
  %(prog)s photo.jpg -o painted.jpg
  %(prog)s photos/ -m great-wave -o painted/ --stroke auto
  %(prog)s clip.mp4 -o painted.mp4 -g 0"""
_FORMATS = ("jpg", "jpeg", "png", "webp", "tif", "tiff", "bmp", "gif", "avif", "heic", "heif")


def _stroke(text: str) -> float | str:
    try:
        return text if text == "auto" else float(number(float, 0.25, 64)(text))
    except argparse.ArgumentTypeError:
        raise argparse.ArgumentTypeError(f"expected auto or a number from 0.25 to 64, not {text!r}") from None


def _median(text: str) -> int:
    size = int(number(int, 0, 31)(text))
    if size and size % 2 == 0:
        raise argparse.ArgumentTypeError(f"expected 0 or an odd number such as {size + 1}, not {size}")
    return size


def add_flags(parser: flags.Parser) -> None:
    add = parser.add_argument
    add("input", nargs="+", type=flags.path, help="photos, folders or videos")
    add(
        "-m",
        "--model",
        default=catalog.DEFAULT,
        help=f"a .model file, or one of {', '.join(catalog.NAMES)} (default: %(default)s)",
    )
    add("-o", "--out", help="the output file, or the folder for several (default: out.jpg, out.mp4 or out/)")
    flags.add_gpu(parser)
    add("--strength", type=number(float, 0, 1), default=1.0, metavar="0..1", help="0 is the photo, 1 the full style")
    add(
        "--stroke",
        type=_stroke,
        default=1.0,
        metavar="K|auto",
        help="strokes K times larger; auto suits any photo size",
    )
    add("--keep_colors", action="store_true", help="keep the photo's colours")
    add("--size", type=number(int, 1, 100_000), metavar="N", help="scale the longest side to N pixels")
    add(
        "--format",
        type=lambda text: text.lower().lstrip("."),
        choices=_FORMATS,
        metavar="FORMAT",
        help="jpg, png, webp, tif, bmp, gif, avif or heic",
    )
    add("--quality", type=number(int, 1, 100), metavar="1..100", help="of lossy formats and video (default: 92)")
    add("--keep_gps", action="store_true", help="keep the GPS position, which is otherwise dropped")
    add("--frames", action="store_true", help="treat a folder of numbered frames as one clip")
    add("--fps", type=number(float, 0.1, 1000), default=25.0, help="when --frames writes a video (default: 25)")
    add("--no_steady", action="store_true", help="paint each frame of a clip on its own")
    add("--overwrite", action="store_true", help="in an output folder, also replace files made or edited elsewhere")
    add("--json", action="store_true", help="print a JSON summary; messages go to standard error")
    add(
        "--padding", type=number(int, 0, 1000), metavar="N", help="mirrored margin (default: 16; upstream's models: 50)"
    )
    add("--median_filter", type=_median, metavar="N", help="odd size, or 0 for none (default: 0; upstream's models: 3)")
    add("--engine", choices=("ncnn", "chainer"), help="default: ncnn on the CPU, chainer on a GPU")
    flags.add_generation(parser)


def run(args: argparse.Namespace) -> int:
    from style.cli.painting import Painting

    return Painting(args).run()
