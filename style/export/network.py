"""Writes a model as a standard ONNX file that holds the whole of painting one photo, padding and filter included."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from style.export.graph import Graph
from style.export.steering import turns_of
from style.model.architecture import EPSILON, Activation, Conv, Deconv, Gate, Layer, Norm, Residual
from style.model.file import Model
from style.system.files import atomic_write
from style.version import __version__

OPSET = 13


def add_layers(graph: Graph, model: Model, layers: tuple[Layer, ...], x: str) -> str:
    source = x
    x = graph.channels(x, 0, model.architecture.inputs) if isinstance(layers[-1], Gate) else x
    for layer in layers:
        if isinstance(layer, Residual):
            x = graph.op("Add", x, add_layers(graph, model, layer.body, x))
        elif isinstance(layer, Activation):
            x = graph.op(layer.kind.capitalize(), x)
        elif isinstance(layer, Gate):
            colour, gain, tint = (graph.channels(x, *span) for span in ((0, 3), (3, 6), (6, 7)))
            light, hue = (graph.channels(source, *span) for span in ((3, 4), (4, 7)))
            x = graph.op("Sum", colour, graph.op("Mul", gain, light), graph.op("Mul", tint, hue))
        elif isinstance(layer, Norm):
            terms = (model.weights[f"{layer.name}/{key}"] for key in ("gamma", "beta"))
            x = graph.op("InstanceNormalization", x, *terms, epsilon=EPSILON)
        else:
            x = _convolution(graph, layer, x, model.weights[f"{layer.name}/W"], model.weights[f"{layer.name}/b"])
    return x


def _convolution(graph: Graph, layer: Conv | Deconv, x: str, kernel: np.ndarray, bias: np.ndarray) -> str:
    if isinstance(layer, Deconv):
        pads = [(layer.size - layer.upsample) // 2] * 4
        return graph.op("ConvTranspose", x, kernel, bias, strides=[layer.upsample] * 2, pads=pads)
    if layer.upsample > 1:
        x = graph.enlarged(x, layer.upsample, layer.upsample)
    pad = (layer.size - layer.stride) // 2
    if layer.border == "edge":
        x, pad = graph.edge_padded(x, pad), 0
    return graph.op("Conv", x, kernel, bias, strides=[layer.stride] * 2, pads=[pad] * 4)


def _median(graph: Graph, x: str) -> str:
    """3x3, from the sorted columns of each window."""

    def shifted(array: str, axis: int) -> list[str]:
        return [graph.op("Slice", array, [start], [start - 2 or 2**31 - 1], [axis]) for start in range(3)]

    def middle(a: str, b: str, c: str) -> str:
        return graph.op("Max", graph.op("Min", a, b), graph.op("Min", graph.op("Max", a, b), c))

    rows = shifted(graph.edge_padded(x, 1), 2)
    low, mid, high = (shifted(each, 3) for each in (graph.op("Min", *rows), middle(*rows), graph.op("Max", *rows)))
    return middle(graph.op("Max", *low), middle(*mid), graph.op("Min", *high))


def _with_pattern(graph: Graph, x: str, pattern: np.ndarray, rows: str, columns: str) -> str:
    """As `noise.with_noise`."""
    side, _, turns, channels = pattern.shape
    places = graph.op("Add", graph.op("Unsqueeze", graph.op("Mul", rows, side), [1]), columns)
    if turns > 1:
        chosen = graph.op("Cast", graph.op("Squeeze", graph.channels(x, 3, 4), [0, 1]), to=TensorProto.INT64)
        places = graph.op("Add", graph.op("Mul", places, turns), chosen)
    table = graph.op("Gather", pattern.reshape(1, -1, channels).transpose(0, 2, 1).copy(), places, axis=2)
    return graph.op("Concat", graph.channels(x, 0, 3), graph.op("Cast", table, to=TensorProto.FLOAT), axis=1)


def _painting(graph: Graph, model: Model, padding: int, median: bool) -> str:
    architecture, pattern = model.architecture, model.pattern
    x, ends, shape = "photo", [], graph.op("Shape", "photo")
    places: list[str] = []  # in the pattern, of each row and then of each column
    if architecture.steered:
        x = graph.op("Concat", x, turns_of(graph, x), axis=1)
    for axis in (2, 3):  # ONNX's Pad cannot mirror the edge pixel too, nor further than the picture is wide
        length = graph.op("Gather", shape, axis)
        padded = graph.op("Add", length, 2 * padding + architecture.multiple - 1)
        padded = graph.op("Sub", padded, graph.op("Mod", padded, architecture.multiple))
        positions = graph.op("Sub", graph.op("Range", 0, padded, 1), padding)
        period = graph.op("Mul", length, 2)
        forward = graph.op("Mod", positions, period)
        backward = graph.op("Sub", graph.op("Sub", period, 1), forward)
        x = graph.op("Gather", x, graph.op("Where", graph.op("Less", forward, length), forward, backward), axis=axis)
        if pattern is not None:
            places.append(graph.op("Mod", positions, len(pattern)))
        ends.append(graph.op("Unsqueeze", graph.op("Add", length, padding), [0]))
    if pattern is not None:
        x = _with_pattern(graph, x, pattern, *places)
    x = graph.op("Mul", graph.op("Sub", x, architecture.input_offset), architecture.input_scale)
    x = add_layers(graph, model, architecture.layers, x)
    x = graph.op("Slice", x, [padding] * 2, graph.op("Concat", *ends, axis=0), [2, 3])
    x = graph.op("Floor", graph.op("Mul", graph.op("Add", graph.op("Tanh", x), 1.0), 127.5))
    return _median(graph, x) if median else x


def wrapped(graph: Graph, name: str, last: str, shapes: tuple[Sequence | None, Sequence | None]) -> onnx.ModelProto:
    """The graph from "photo" to "painted", which is `last`."""
    nodes = [*graph.nodes, helper.make_node("Identity", [last], ["painted"])]
    photo, painted = (
        helper.make_tensor_value_info(end, TensorProto.FLOAT, shape)
        for end, shape in zip(("photo", "painted"), shapes, strict=True)
    )
    return helper.make_model(
        helper.make_graph(nodes, name, [photo], [painted], graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=7,
        producer_name="chainer-style",
        producer_version=__version__,
    )


def export(model: Model, path: Path, padding: int | None = None, median_filter: int | None = None) -> None:
    """Writes the ONNX file. `median_filter` is 0 or 3, and None stands for the architecture's default."""
    padding = model.architecture.padding if padding is None else padding
    median_filter = model.architecture.median_filter if median_filter is None else median_filter
    graph, shape = Graph(), (1, 3, "height", "width")
    exported = wrapped(graph, path.stem, _painting(graph, model, padding, median_filter == 3), (shape, shape))
    helper.set_model_props(
        exported,
        {
            "input": "photo: float32 (1, 3, height, width), sRGB in RGB order, 0 to 255, any size from 1x1",
            "output": "painted: float32 of the same shape, sRGB in RGB order, whole numbers from 0 to 255",
            "architecture": model.architecture.name,
            "padding": str(padding),
            "median_filter": str(median_filter),
            "credit": str(model.about.get("credit") or "The model file states no credit or licence."),
            "training": json.dumps(model.about.get("training", {})),
        },
    )
    onnx.checker.check_model(exported, full_check=True)
    with atomic_write(path) as temp_path:
        temp_path.write_bytes(exported.SerializeToString())
