"""`steering.turns_of` as ONNX operators."""

import numpy as np
from onnx import TensorProto

from style.export.graph import Graph
from style.model import steering

_HALF = steering.CIRCLE / 2
_SOFTEN = np.array([0.25, 0.5, 0.25])
_SLOPE = np.outer([-0.5, 0, 0.5], _SOFTEN)
_PILLOW_LUMA = np.reshape([19595, 38470, 7471], (1, 3, 1, 1)) / 65536


def turns_of(graph: Graph, photo: str) -> str:
    """Floats (1, 1, height, width)."""
    light = graph.edge_padded(_rounded(graph, graph.op("Conv", _reduced(graph, photo), _PILLOW_LUMA)), 1)
    down, across = (graph.op("Conv", light, kernel[None, None]) for kernel in (_SLOPE, _SLOPE.T))
    squares = [graph.op("Mul", each, each) for each in (down, across)]
    doubled = graph.op("Sub", *squares), graph.op("Mul", graph.op("Mul", down, across), -2.0)
    squared = graph.op("Add", *squares)
    scale = graph.op("Div", graph.op("Sqrt", squared), graph.op("Add", squared, steering.FAINT))
    field = _blurred(graph, graph.op("Mul", graph.op("Concat", *doubled, axis=1), scale))
    field = _spread(graph, field, steering.LEVELS)
    cosine = graph.op("Add", graph.channels(field, 0, 1), steering.CALM)
    sine = graph.op("Add", graph.channels(field, 1, 2), _waves(graph, field))
    behind = graph.op("Where", graph.op("Less", cosine, 0.0), np.pi, 0.0)
    angles = graph.op("Add", graph.op("Atan", graph.op("Div", sine, cosine)), behind)
    angles = graph.op("Floor", graph.op("Add", graph.op("Mul", angles, _HALF / np.pi), _HALF / steering.TURNS))
    for axis in (3, 3, 2, 2):
        angles = _doubled(graph, angles, axis)
    turns = graph.op("Floor", graph.op("Mul", _wrapped(graph, angles), steering.TURNS / steering.CIRCLE))
    return _cut_like(graph, turns, photo)


def _reduced(graph: Graph, photo: str) -> str:
    """The rounded mean of each cell. One at the edge may have fewer pixels."""
    cell, ones = steering.CELL, graph.op("Add", graph.op("Mul", photo, 0.0), 1.0)
    shape = {"strides": [cell] * 2, "pads": [0, 0, cell - 1, cell - 1], "group": 3}
    sums = (graph.op("Conv", each, np.ones((3, 1, cell, cell)), **shape) for each in (photo, ones))
    return _rounded(graph, graph.op("Div", *sums))


def _spread(graph: Graph, field: str, levels: int) -> str:
    field = _blurred(graph, field)
    if levels > 1:
        wider = _spread(graph, graph.op("Slice", field, [0, 0], [2**31 - 1] * 2, [2, 3], [2, 2]), levels - 1)
        wider = _cut_like(graph, graph.enlarged(wider, 2, 2), field)
        field = graph.op("Add", field, graph.op("Mul", wider, steering.WIDER_SHARE))
    return _blurred(graph, field)


def _blurred(graph: Graph, field: str) -> str:
    line = np.convolve(_SOFTEN, _SOFTEN)
    return graph.op("Conv", graph.edge_padded(field, 2), np.tile(np.outer(line, line), (2, 1, 1, 1)), group=2)


def _waves(graph: Graph, field: str) -> str:
    sides = graph.op("Cast", graph.op("Shape", field), to=TensorProto.FLOAT)
    columns, rows = (
        graph.op("Div", graph.op("Range", 0.0, graph.op("Gather", sides, axis), 1.0), length)
        for axis, length in zip((3, 2), steering.WAVE_LENGTHS, strict=True)
    )
    bends = graph.op("Mul", graph.op("Sin", graph.op("Unsqueeze", rows, [1])), steering.WAVE_HEIGHT)
    return graph.op("Mul", graph.op("Sin", graph.op("Add", columns, bends)), steering.WAVE_HEIGHT * steering.CALM)


def _doubled(graph: Graph, angles: str, axis: int) -> str:
    angles = graph.enlarged(angles, *((2, 1) if axis == 2 else (1, 2)))
    padded = graph.op("Pad", angles, np.eye(8, dtype=np.int64)[4 + axis], mode="edge")
    step = graph.op("Sub", graph.op("Slice", padded, [1], [2**31 - 1], [axis]), angles)
    step = graph.op("Sub", _wrapped(graph, graph.op("Add", step, _HALF)), _HALF)
    return graph.op("Add", angles, graph.op("Floor", graph.op("Mul", step, 0.5)))


def _wrapped(graph: Graph, x: str) -> str:
    """As a uint16 would hold it."""
    return graph.op("Sub", x, graph.op("Mul", graph.op("Floor", graph.op("Div", x, 2 * _HALF)), 2 * _HALF))


def _rounded(graph: Graph, x: str) -> str:
    return graph.op("Floor", graph.op("Add", x, 0.5))


def _cut_like(graph: Graph, x: str, like: str) -> str:
    return graph.op("Slice", x, [0, 0], graph.op("Slice", graph.op("Shape", like), [2], [4]), [2, 3])
