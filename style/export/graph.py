"""Builds an ONNX graph from arithmetic on its values."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from style.version import __version__

OPSET = 13
END = 2**31 - 1  # of a slice


def _operator(kind: str, swapped: bool = False) -> Callable[["Value", object], "Value"]:
    return lambda x, other: x.graph.op(kind, other, x) if swapped else x.op(kind, other)


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in a graph. Pictures are float32 (1, channels, height, width)."""

    graph: "OnnxGraph"
    name: str

    __add__, __sub__, __mul__, __truediv__, __pow__ = map(_operator, ("Add", "Sub", "Mul", "Div", "Pow"))
    __mod__, __lt__ = _operator("Mod"), _operator("Less")
    __rsub__, __rtruediv__ = _operator("Sub", swapped=True), _operator("Div", swapped=True)

    def op(self, kind: str, *others: object, **attributes: Any) -> "Value":
        """The operator of this kind, with this value as its first input."""
        return self.graph.op(kind, self, *others, **attributes)

    def to_floats(self) -> "Value":
        return self.op("Cast", to=TensorProto.FLOAT)

    def to_indices(self) -> "Value":
        return self.op("Cast", to=TensorProto.INT64)

    def length(self, axis: int) -> "Value":
        return self.op("Shape").op("Gather", axis)

    def round(self) -> "Value":
        """Halves go up, as in Pillow."""
        return (self + 0.5).op("Floor")

    def channels(self, start: int, stop: int) -> "Value":
        return self.op("Slice", [start], [stop], [1])

    def weigh_channels(self, weights: Sequence[float] | np.ndarray) -> "Value":
        """Their weighted sum, as one channel. OpenCV 5.1 gets this wrong as a convolution."""
        return (self * np.reshape(weights, (1, -1, 1, 1))).op("ReduceSum", [1])

    def pad_edges(self, pad: int) -> "Value":
        return self.op("Pad", [0, 0, pad, pad] * 2, mode="edge")

    def enlarge(self, down: int, across: int) -> "Value":
        """Repeats each pixel. OpenCV needs `mode` spelt out."""
        how = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self.op("Resize", None, [1.0, 1.0, down, across], **how)


class OnnxGraph:
    """A graph from the input "photo" to the output "painted"."""

    def __init__(self) -> None:
        self.photo = Value(self, "photo")
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._names = (f"v{number}" for number in itertools.count())

    def op(self, kind: str, *inputs: object, **attributes: Any) -> Value:
        """Adds an operator. Other inputs than values become constants: float32 for floats, int64 for integers."""
        output = Value(self, next(self._names))
        # ONNX Runtime 1.20 confuses nodes that have no name.
        self._nodes.append(helper.make_node(kind, [*map(self._name, inputs)], [output.name], output.name, **attributes))
        return output

    def _name(self, value: object) -> str:
        if value is None or isinstance(value, Value):
            return value.name if value else ""
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self._constants.append(numpy_helper.from_array(array, next(self._names)))
        return str(self._constants[-1].name)

    def finish(self, painted: Value, name: str, shapes: tuple[Sequence | None, Sequence | None]) -> onnx.ModelProto:
        """The whole model. `shapes` are those of its input and output."""
        nodes = [*self._nodes, helper.make_node("Identity", [painted.name], ["painted"])]
        inputs, outputs = (
            [helper.make_tensor_value_info(end, TensorProto.FLOAT, shape)]
            for end, shape in zip(("photo", "painted"), shapes, strict=True)
        )
        return helper.make_model(
            helper.make_graph(nodes, name, inputs, outputs, self._constants),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=7,
            producer_name="chainer-style",
            producer_version=__version__,
        )
