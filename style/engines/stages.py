"""A network's layers as the CPU and Vulkan engines run them in ncnn.

Every convolution is rewritten as a 3x3 one between pixel shuffles, which ncnn runs with Winograd. With stored
statistics a norm is a constant scale and shift, folded into the kernel where it follows it directly.
"""

from collections.abc import Callable

import ncnn
import numpy as np

from style.engines.ncnn_graph import Blob, Graph, allocated
from style.model.architecture import EPSILON, Layer
from style.model.file import Model
from style.model.lowering import lower

Convolve = Callable[[Graph, Blob, np.ndarray, np.ndarray], Blob]  # as Graph.convolve


def gather_of(layer: Layer) -> int:
    """The side of the blocks that move into the channels to make a kernel 3x3, and so the border of the input."""
    return max(1, (layer.size - 1) // 2) if layer.stride == layer.upsample == 1 else layer.stride


def depth_of(layer: Layer) -> float:
    """The values in its input or its output, whichever is larger, for each position of the input."""
    return max(layer.inputs, layer.outputs * (layer.upsample / layer.stride) ** 2)


def norm_terms(model: Model, norm: str, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scale and the shift of each channel, for this mean and variance."""
    scale = model.weights[f"{norm}/gamma"] / np.sqrt(moments[1] + EPSILON)
    return scale, model.weights[f"{norm}/beta"] - moments[0] * scale


def add_layer(graph: Graph, x: Blob, model: Model, layer: Layer, convolve: Convolve | None = Graph.convolve) -> Blob:
    """Appends a layer, apart from its residual sum. Without stored statistics it ends before the norm.

    `convolve` appends the 3x3 convolution, and x has a border of `gather_of(layer)`. With None, a layer that does not
    enlarge runs as it is stored, and x has a border of `layer.pad`.

    The last layer goes on to the picture: see `write_pixels`. Its gate reads the input "quilt".
    """
    kernel, bias = model.weights[f"{layer.name}/W"], model.weights[f"{layer.name}/b"]
    terms = norm_terms(model, layer.norm, model.statistics[layer.norm]) if layer.norm and model.statistics else None
    if terms and not layer.before:
        kernel = kernel * terms[0].reshape((-1, 1, 1) if layer.transposed else (-1, 1, 1, 1))
        bias = bias * terms[0] + terms[1]
    x = _lowered(graph, x, layer, kernel, bias, convolve) if convolve else graph.convolve(x, kernel, bias, layer.stride)
    x = graph.activate(x, layer.before)
    if terms:
        x = graph.activate(graph.scale(x, *terms) if layer.before else x, layer.after)
    return x if layer.norm else _picture(graph, x, model.architecture.gated, _spare_channels(layer))


def input_mat(pixels: np.ndarray, model: Model, allocator: ncnn.Allocator | None = None) -> ncnn.Mat:
    """uint8 (height, width, channels) as a network reads them."""
    planes = pixels.transpose(2, 0, 1)
    mat = allocated(ncnn.Mat(*planes.shape[::-1], allocator=allocator))
    model.architecture.write_input(planes, np.asarray(mat))
    return mat


def write_pixels(planes: np.ndarray, out: np.ndarray) -> None:
    """Truncates the last layer's result into uint8 (height, width, 3)."""
    for channel, plane in enumerate(planes):  # NumPy is slow along the short axis
        out[..., channel] = plane


def _picture(graph: Graph, x: Blob, gated: bool, spare: int) -> Blob:
    counts = [3, 3, 1] if gated else [3]
    if gated or spare:
        x, *gate = graph.channels(x, *counts, *([spare] if spare else []))
    if gated:
        brightness, colour = graph.channels(graph.input("quilt"), 1, 3)
        x = graph.sum(graph.sum(x, graph.product(gate[0], brightness)), graph.product(colour, gate[1]))
    return graph.scale(graph.add("TanH", x), np.full(3, 127.5), np.full(3, 127.5))


def _spare_channels(layer: Layer) -> int:
    """Outputs of zero that fill the last layer's SIMD registers, which halves its time."""
    return -layer.outputs % 4 if layer.upsample == 2 and not layer.norm else 0


def _lowered(graph: Graph, x: Blob, layer: Layer, kernel: np.ndarray, bias: np.ndarray, convolve: Convolve) -> Blob:
    gather, spare = gather_of(layer), _spare_channels(layer)
    lowering = lower(layer, gather // layer.stride)
    margin, phases = gather - lowering.pad, lowering.shuffle**2
    dense = lowering.kernel(kernel, lowering.taps).reshape(lowering.size, lowering.size, layer.inputs, phases, -1)
    dense = np.pad(dense, ((margin, margin), (margin, margin), (0, 0), (0, 0), (0, spare)))
    # Both shuffles order their channels by row, column and then channel.
    dense = dense.reshape(3, gather, 3, gather, layer.inputs, -1).transpose(5, 1, 3, 4, 0, 2)
    if gather > 1:
        x = graph.add("Reorg", x, parameters={0: gather, 1: 1})
    x = convolve(graph, x, dense.reshape(len(dense), -1, 3, 3), np.tile(np.pad(bias, (0, spare)), phases))
    return graph.add("PixelShuffle", x, parameters={0: lowering.shuffle, 1: 1}) if phases > 1 else x
