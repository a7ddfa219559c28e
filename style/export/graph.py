"""Builds an ONNX graph, an operator at a time."""

import itertools

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._names = (f"v{number}" for number in itertools.count())

    def op(self, kind: str, *inputs: object, **attributes: object) -> str:
        """Inputs that are not names become constants: float32 for floats, int64 for integers."""
        output = next(self._names)
        self.nodes.append(helper.make_node(kind, list(map(self._name, inputs)), [output], **attributes))  # type: ignore[arg-type]
        return output

    def _name(self, value: object) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, next(self._names)))
        return str(self.constants[-1].name)

    def channels(self, x: str, start: int, stop: int) -> str:
        return self.op("Slice", x, [start], [stop], [1])

    def edge_padded(self, x: str, pad: int) -> str:
        return self.op("Pad", x, [0, 0, pad, pad] * 2, mode="edge")

    def enlarged(self, x: str, down: int, across: int) -> str:
        scales = [1.0, 1.0, down, across]
        return self.op("Resize", x, "", scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
