"""The whole of painting one photo as an ONNX model: tone curve, padding, network, filter and colour table."""

import json

import numpy as np
import onnx

from style.export import colour
from style.export.graph import END, OnnxGraph, Value
from style.export.network import run_layers
from style.export.steering import turns_of
from style.model.file import Model
from style.options import StyleOptions


def to_onnx(model: Model, options: StyleOptions) -> onnx.ModelProto:
    """Of the `options` it reads `padding`, `median_filter`, which is 0 or 3, and `photo_light`."""
    architecture, graph = model.architecture, OnnxGraph()
    padding = architecture.padding if options.padding is None else options.padding
    median_filter = architecture.median_filter if options.median_filter is None else options.median_filter
    x = colour.even_out(graph.photo, options.photo_light) if model.statistics else graph.photo
    x = _paint(model, x, padding)
    if median_filter:
        x = _median(x)
    if model.palette is not None:
        x = colour.look_up(x, model.palette)
    shape = 1, 3, "height", "width"
    exported = graph.finish(x, model.name or "style", (shape, shape))
    onnx.helper.set_model_props(
        exported,
        {
            "input": "photo: float32 (1, 3, height, width), sRGB in RGB order, 0 to 255, any size from 1x1",
            "output": "painted: float32 of the same shape, sRGB in RGB order, whole numbers from 0 to 255",
            "architecture": architecture.name,
            "medium": model.medium,
            "padding": str(padding),
            "median_filter": str(median_filter),
            "credit": str(model.about.get("credit") or "The model file states no credit or licence."),
            "training": json.dumps(model.about.get("training", {})),
        },
    )
    onnx.checker.check_model(exported, full_check=True)
    return exported


def _paint(model: Model, photo: Value, padding: int) -> Value:
    """The network's picture, in whole levels."""
    architecture = model.architecture
    x = photo.op("Concat", turns_of(photo), axis=1) if architecture.steered else photo
    positions = []  # of each padded row, and then of each column, counted from the photo's corner
    for axis in (2, 3):  # ONNX's Pad cannot mirror the edge pixel too, nor further than the picture is wide
        length = photo.length(axis)
        padded = length + (2 * padding + architecture.multiple - 1)
        positions.append(x.graph.op("Range", 0, padded - padded % architecture.multiple, 1) - padding)
        forward = positions[-1] % (length * 2)
        x = x.op("Gather", (forward < length).op("Where", forward, length * 2 - 1 - forward), axis=axis)
    if model.pattern is not None:
        x = _add_pattern(x, model.pattern, *positions)
    x = run_layers(model, (x - architecture.input_offset) * architecture.input_scale)
    x = x.op("Slice", [padding] * 2, photo.op("Shape").op("Slice", [2], [4]) + padding, [2, 3])
    return ((x.op("Tanh") + 1.0) * 127.5).op("Floor")


def _add_pattern(x: Value, pattern: np.ndarray, rows: Value, columns: Value) -> Value:
    """RGB and then the pattern's channels. If it has turns, the fourth channel of `x` chooses among them."""
    side, _, turns, channels = pattern.shape
    places = (rows % side * side).op("Unsqueeze", [1]) + columns % side
    if turns > 1:
        places = places * turns + x.channels(3, 4).op("Squeeze", [0, 1]).to_indices()
    table = x.graph.op("Gather", pattern.reshape(1, -1, channels).transpose(0, 2, 1).copy(), places, axis=2)
    return x.channels(0, 3).op("Concat", table.to_floats(), axis=1)


def _median(x: Value) -> Value:
    """The median of each 3x3 window, from its sorted columns."""

    def shifts(array: Value, axis: int) -> list[Value]:
        return [array.op("Slice", [start], [start - 2 or END], [axis]) for start in range(3)]

    def middle(a: Value, b: Value, c: Value) -> Value:
        return a.op("Min", b).op("Max", a.op("Max", b).op("Min", c))

    op, rows = x.graph.op, shifts(x.pad_edges(1), 2)
    low, mid, high = (shifts(each, 3) for each in (op("Min", *rows), middle(*rows), op("Max", *rows)))
    return middle(op("Max", *low), middle(*mid), op("Min", *high))
