"""Write a style as a standard ONNX file, for OpenCV, phones, browsers and other runtimes."""

import argparse

import style
from style.cli import console, flags
from style.options import ModelOptions, StyleOptions


def add_flags(parser: flags.Parser) -> None:
    add = parser.add_argument
    add("model", help="a style's name or a .model file, ours or upstream's")
    add("-o", "--out", type=flags.path, help="the file to write (default: the model's name with .onnx)")
    add("--overwrite", action="store_true", help="replace a file that was made or edited elsewhere")
    flags.add_options(parser, StyleOptions, "padding", "median_filter")
    flags.add_options(parser, ModelOptions, "arch")


def run(args: argparse.Namespace) -> int:
    options = flags.given(args, ModelOptions, StyleOptions)
    with console.Display() as display:
        path = style.export_onnx(output=args.out, overwrite=args.overwrite, progress=display, **options)
    console.say(f"Wrote {path}.")
    return 0
