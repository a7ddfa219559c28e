"""Builds ncnn networks in memory and runs them, on the CPU or on a Vulkan device."""

from collections import Counter
from typing import Any

import ncnn
import numpy as np

Blob = str
Parameters = dict[int, Any]  # by the numbers in ncnn's docs/developer-guide/operators.md

_MAGIC = "7767517"
_OUT_OF_MEMORY = -100
_FLOAT32, _INT8 = (tag.to_bytes(4, "little") for tag in (0, 0x000D4B38))  # what a kernel's weights begin with


class Graph:
    """The layers and weights of a network. A blob may be read any number of times."""

    def __init__(self) -> None:
        self._layers: list[tuple[str, tuple[Blob, ...], list[Blob], Parameters]] = []
        self.weights: list[bytes] = []

    def input(self, name: Blob) -> Blob:
        self._layers.append(("Input", (), [name], {}))
        return name

    def add(self, kind: str, *inputs: Blob, parameters: Parameters | None = None, weights: bytes = b"") -> Blob:
        """Appends a layer, and returns its output."""
        output = f"b{len(self._layers)}"
        self._layers.append((kind, inputs, [output], parameters or {}))
        self.weights.append(weights)
        return output

    def convolve(self, x: Blob, kernel: np.ndarray, bias: np.ndarray, stride: int = 1) -> Blob:
        """Appends an unpadded convolution by a kernel of (outputs, inputs, size, size)."""
        parameters = {0: len(kernel), 1: kernel.shape[2], 3: stride, 5: 1, 6: kernel.size}
        return self.add("Convolution", x, parameters=parameters, weights=_FLOAT32 + _floats(kernel, bias))

    def convolve_int8(
        self, x: Blob, input_scales: np.ndarray, kernel: np.ndarray, output_scales: np.ndarray, bias: np.ndarray
    ) -> Blob:
        """Rounds x times `input_scales` to int8, convolves by an int8 kernel, and divides by `output_scales`."""
        x = self.add("Quantize", x, parameters={0: len(input_scales)}, weights=_floats(input_scales))
        parameters = {0: len(kernel), 1: kernel.shape[2], 5: 1, 6: kernel.size, 8: 2}
        weights = _INT8 + kernel.tobytes() + bytes(-kernel.size % 4) + _floats(bias, output_scales, np.ones(1))
        return self.add("Convolution", x, parameters=parameters, weights=weights)

    def sum(self, a: Blob, b: Blob) -> Blob:
        return self.add("BinaryOp", a, b, parameters={0: 0})

    def product(self, a: Blob, b: Blob) -> Blob:
        """An axis of length 1 is repeated, as in NumPy."""
        return self.add("BinaryOp", a, b, parameters={0: 2})

    def scale(self, x: Blob, scales: np.ndarray, shifts: np.ndarray) -> Blob:
        """Applies a scale and a shift to each channel."""
        return self.add("Scale", x, parameters={0: len(scales), 1: 1}, weights=_floats(scales, shifts))

    def activate(self, x: Blob, kind: str | None) -> Blob:
        if kind == "elu":
            return self.add("ELU", x, parameters={0: 1.0})
        return self.add("ReLU", x) if kind == "relu" else x

    def channels(self, x: Blob, *counts: int) -> list[Blob]:
        """Cuts x into runs of so many channels."""
        outputs = [f"b{len(self._layers)}_{part}" for part in range(len(counts))]
        self._layers.append(("Slice", (x,), outputs, {-23300: ",".join(map(str, [len(counts), *counts]))}))
        return outputs

    def text(self) -> str:
        """The layers as a .param file. In ncnn a blob has one reader, so each that has more goes through a Split."""
        readers = Counter(blob for _, inputs, _, _ in self._layers for blob in inputs)
        copies = {blob: [f"{blob}.{i}" for i in range(count)] for blob, count in readers.items() if count > 1}
        layers = []
        for kind, inputs, outputs, parameters in self._layers:
            read = [copies[blob].pop() if blob in copies else blob for blob in inputs]
            layers.append((kind, read, outputs, parameters))
            layers += [("Split", [blob], [*copies[blob]], {}) for blob in outputs if blob in copies]
        lines = [_MAGIC, f"{len(layers)} {sum(len(outputs) for _, _, outputs, _ in layers)}"]
        for index, (kind, read, outputs, parameters) in enumerate(layers):
            settings = (f"{key}={value}" for key, value in parameters.items())
            lines.append(" ".join([f"{kind} l{index} {len(read)} {len(outputs)}", *read, *outputs, *settings]))
        return "\n".join([*lines, ""])


class Net:
    """A loaded graph. Threads may share one."""

    def __init__(self, graph: Graph, vulkan_device: int | None = None, **options: Any) -> None:
        """`options` are those of ncnn's Option. It computes in float32 unless they say otherwise."""
        self._net, self._weights = ncnn.Net(), b"".join(graph.weights)  # ncnn keeps pointers into the weights
        self.options = self._net.opt
        low_precision = "fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_packed", "bf16_storage"
        for name, value in ({f"use_{kind}": False for kind in low_precision} | options).items():
            setattr(self.options, name, value)
        if vulkan_device is not None:
            self.options.use_vulkan_compute = True
            self._net.set_vulkan_device(vulkan_device)
        if self._net.load_param_mem(text := graph.text()):
            raise RuntimeError(f"ncnn rejected the graph {text!r}")
        self._net.load_model_mem(self._weights)

    def start(self, inputs: dict[Blob, ncnn.Mat]) -> "Pass":
        run = Pass(self._net.create_extractor())
        run.feed(inputs)
        return run


class Pass:
    """One pass through a net, which computes only as far as each result needs. Inputs may come in between."""

    def __init__(self, extractor: ncnn.Extractor) -> None:
        self._extractor = extractor

    def feed(self, inputs: dict[Blob, ncnn.Mat]) -> None:
        for blob, mat in inputs.items():
            self._extractor.input(blob, mat)

    def packed(self, blob: Blob) -> ncnn.Mat:
        """A result in the layout and precision that its layer gave it."""
        return self._extract(blob, 1)

    def array(self, blob: Blob) -> np.ndarray:
        """A result as float32, channels first."""
        return np.asarray(self._extract(blob, 0))

    def _extract(self, blob: Blob, kind: int) -> ncnn.Mat:
        result = ncnn.Mat()
        status = self._extractor.extract(blob, result, kind)
        if status not in (0, _OUT_OF_MEMORY):
            raise RuntimeError(f"ncnn failed with status {status}")
        return allocated(result)


def _floats(*arrays: np.ndarray) -> bytes:
    return b"".join(np.asarray(array, np.float32).tobytes() for array in arrays)


def allocated(mat: ncnn.Mat) -> ncnn.Mat:
    """Returns `mat`. ncnn reports a lack of memory with an empty one."""
    if mat.empty():
        raise MemoryError
    return mat


def mat_of(planes: np.ndarray) -> ncnn.Mat:
    """A float32 copy of (channels, height, width)."""
    mat = allocated(ncnn.Mat(*planes.shape[::-1]))
    np.asarray(mat)[...] = planes
    return mat
