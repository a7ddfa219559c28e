"""Writes a style as an ONNX file."""

import os
from pathlib import Path

from style.errors import PathLike, StyleError, named, shown
from style.loading import load_model
from style.options import ModelOptions, StyleOptions
from style.progress import OnProgress, Reporter
from style.system.extras import require
from style.system.replacing import replacing
from style.weights import catalog


def export_onnx(
    model: PathLike,
    output: PathLike | None = None,
    *,
    padding: int | None = None,
    median_filter: int | None = None,
    arch: str | None = None,
    overwrite: bool = False,
    progress: OnProgress | None = None,
) -> Path:
    """Does all that `export` does, and returns the file that it wrote: by default the style's name with .onnx."""
    options, reporter = StyleOptions(padding=padding, median_filter=median_filter), Reporter(progress)
    if options.median_filter not in (None, 0, 3):
        raise StyleError(f"an ONNX file has no such {named('median_filter')}.", "median_filter", fix="Use 0 or 3.")
    style = load_model(ModelOptions(model=os.fspath(model), arch=arch), reporter)
    path = Path(output or f"{style.name}.onnx").expanduser()
    if path.suffix.lower() != ".onnx":
        fix = f"Choose another name with {named('output')}."
        raise StyleError(f"{shown(path)} does not end in .onnx.", "output", fix=fix)
    require("onnx", "export", "export")
    from style.export.painting import to_onnx

    inputs = [catalog.find(os.fspath(model))]
    with replacing(path, overwrite, inputs, keep_earlier=output is None, tell=reporter.info) as temp_path:
        temp_path.write_bytes(to_onnx(style, options).SerializeToString())
    return path
