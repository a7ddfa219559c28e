"""Write a style as a standard ONNX file, for phones, browsers and other runtimes."""

import argparse
from pathlib import Path

from style import bundled
from style.cli import console, flags
from style.errors import StyleError
from style.extras import require


def add_flags(parser: flags.Parser) -> None:
    add = parser.add_argument
    add("model", help="a style's name or a .model file, ours or upstream's")
    add("-o", "--out", type=flags.path, help="the file to write (default: the model's name with .onnx)")
    add("--padding", type=flags.number(int, 0, 1000), metavar="N", help="as for generate")
    add("--median_filter", type=int, choices=(0, 3), help="as for generate")
    flags.add_generation(parser)


def run(chosen: argparse.Namespace) -> int:
    source = bundled.find(chosen.model)
    out = chosen.out or Path(f"{source.stem}.onnx")
    if out.suffix.lower() != ".onnx":
        raise StyleError(f"{out} does not end in .onnx. Choose another name with -o.")
    require("onnx", "export", "export")
    from style import modelfile
    from style.export import export

    export(modelfile.read(source, chosen.arch), out, chosen.padding, chosen.median_filter)
    console.say(f"Wrote {out}.")
    return 0
