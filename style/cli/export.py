"""Write a style as a standard ONNX file, for phones, browsers and other runtimes."""

import argparse
from pathlib import Path

from style.cli import console, flags
from style.errors import StyleError
from style.options import ModelOptions
from style.system.extras import require
from style.weights import catalog


def add_flags(parser: flags.Parser) -> None:
    add = parser.add_argument
    add("model", help="a style's name or a .model file, ours or upstream's")
    add("-o", "--out", type=flags.path, help="the file to write (default: the model's name with .onnx)")
    add("--padding", type=flags.number(int, 0, 1000), metavar="N", help="as for generate")
    add("--median_filter", type=int, choices=(0, 3), help="as for generate")
    flags.add_options(parser, ModelOptions, "arch")


def run(args: argparse.Namespace) -> int:
    source = catalog.find(args.model)
    out = args.out or Path(f"{source.stem}.onnx")
    if out.suffix.lower() != ".onnx":
        raise StyleError(f"{out} does not end in .onnx. Choose another name with -o.")
    require("onnx", "export", "export")
    from style.export.network import export
    from style.model import file as modelfile

    export(modelfile.read(source, args.arch), out, args.padding, args.median_filter)
    console.say(f"Wrote {out}.")
    return 0
