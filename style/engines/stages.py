"""A network as the CPU and Vulkan engines run it in ncnn: one stage for each convolution.

Every convolution is rewritten as a 3x3 one between pixel shuffles, which ncnn runs with Winograd. With stored
statistics a norm is a constant scale and shift, folded into the kernel where it follows it directly.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from style.engines.ncnn_graph import Blob, Graph
from style.model.architecture import EPSILON, Activation, Conv, Deconv, Layer, Norm, Residual
from style.model.file import Model
from style.model.lowering import lower

Convolve = Callable[[Graph, Blob, np.ndarray, np.ndarray], Blob]  # as Graph.convolve


@dataclass
class Stage:
    """A convolution and all that follows it up to the next one, in the order of the fields."""

    layer: Conv | Deconv
    before: str | None = None  # the activation before the norm
    norm: str | None = None  # only the last stage has none
    after: str | None = None
    skips: list[int] = field(default_factory=list)  # the stages whose inputs are added to the output

    @property
    def block(self) -> int:
        """The side of the block of outputs that one position computes, so that a wide kernel becomes 3x3."""
        layer = self.layer
        return max(1, (layer.size - 1) // 2) if layer.stride == layer.upsample == 1 else 1

    @property
    def gather(self) -> int:
        """The side of the blocks that move into the channels, and so the border that the input needs."""
        return self.block * self.layer.stride

    @property
    def depth(self) -> float:
        """The values in its input or its output, whichever is larger, for each position of the input."""
        layer = self.layer
        return max(layer.inputs, layer.outputs * (layer.upsample / layer.stride) ** 2)


def stages_of(layers: tuple[Layer, ...], stages: list[Stage] | None = None) -> list[Stage]:
    """Groups the layers into stages, after those in `stages`."""
    stages = [] if stages is None else stages
    for layer in layers:
        if isinstance(layer, Conv | Deconv):
            stages.append(Stage(layer))
        elif isinstance(layer, Residual):
            first = len(stages)
            stages_of(layer.body, stages)[-1].skips.append(first)
        elif isinstance(layer, Norm):
            stages[-1].norm = layer.name
        elif isinstance(layer, Activation) and stages[-1].norm:
            stages[-1].after = layer.kind
        elif isinstance(layer, Activation):
            stages[-1].before = layer.kind
    return stages


def norm_terms(model: Model, norm: str, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scale and the shift of each channel, for this mean and variance."""
    scale = model.weights[f"{norm}/gamma"] / np.sqrt(moments[1] + EPSILON)
    return scale, model.weights[f"{norm}/beta"] - moments[0] * scale


def add_stage(graph: Graph, x: Blob, model: Model, stage: Stage, convolve: Convolve | None = Graph.convolve) -> Blob:
    """Appends a stage, apart from its skips. Without stored statistics it ends before the norm.

    `convolve` appends the 3x3 convolution, and x has a border of `stage.gather`. With None, a Conv that does not
    enlarge runs as it is stored, and x has the border that this needs.
    """
    layer = stage.layer
    kernel, bias = model.weights[f"{layer.name}/W"], model.weights[f"{layer.name}/b"]
    terms = norm_terms(model, stage.norm, model.statistics[stage.norm]) if stage.norm and model.statistics else None
    if terms and not stage.before:
        kernel = kernel * terms[0].reshape((-1, 1, 1, 1) if isinstance(layer, Conv) else (-1, 1, 1))
        bias = bias * terms[0] + terms[1]
    x = _lowered(graph, x, stage, kernel, bias, convolve) if convolve else graph.convolve(x, kernel, bias, layer.stride)
    x = graph.activate(x, stage.before)
    if terms:
        x = graph.activate(graph.scale(x, *terms) if stage.before else x, stage.after)
    return x


def add_picture(graph: Graph, x: Blob, model: Model, stage: Stage) -> Blob:
    """Appends the end of the network to its last stage. A gate reads the input "quilt". See `write_pixels`."""
    gated, spare = model.architecture.gated, _spare_channels(stage)
    counts = [3, 3, 1] if gated else [3]
    if gated or spare:
        x, *gate = graph.channels(x, *counts, *([spare] if spare else []))
    if gated:
        brightness, colour = graph.channels(graph.input("quilt"), 1, 3)
        x = graph.sum(graph.sum(x, graph.product(gate[0], brightness)), graph.product(colour, gate[1]))
    return graph.scale(graph.add("TanH", x), np.full(3, 127.5), np.full(3, 127.5))


def normalized(pixels: np.ndarray, model: Model, out: np.ndarray) -> None:
    """Writes uint8 pixels to `out` as the network reads them."""
    out[...] = pixels
    out -= model.architecture.input_offset
    out *= model.architecture.input_scale


def write_pixels(planes: np.ndarray, out: np.ndarray) -> None:
    """Truncates the result of `add_picture` into uint8 (height, width, 3)."""
    for channel, plane in enumerate(planes):  # NumPy is slow along the short axis
        out[..., channel] = plane


def _spare_channels(stage: Stage) -> int:
    """Outputs of zero that fill the last stage's SIMD registers, which halves its time."""
    return -stage.layer.outputs % 4 if stage.layer.upsample == 2 and not stage.norm else 0


def _lowered(graph: Graph, x: Blob, stage: Stage, kernel: np.ndarray, bias: np.ndarray, convolve: Convolve) -> Blob:
    layer, gather, spare = stage.layer, stage.gather, _spare_channels(stage)
    lowering = lower(layer, stage.block)
    margin, phases = gather - lowering.pad, lowering.shuffle**2
    dense = lowering.kernel(kernel, lowering.taps).reshape(lowering.size, lowering.size, layer.inputs, phases, -1)
    dense = np.pad(dense, ((margin, margin), (margin, margin), (0, 0), (0, 0), (0, spare)))
    # Both shuffles order their channels by row, column and then channel.
    dense = dense.reshape(3, gather, 3, gather, layer.inputs, -1).transpose(5, 1, 3, 4, 0, 2)
    if gather > 1:
        x = graph.add("Reorg", x, parameters={0: gather, 1: 1})
    x = convolve(graph, x, dense.reshape(len(dense), -1, 3, 3), np.tile(np.pad(bias, (0, spare)), phases))
    return graph.add("PixelShuffle", x, parameters={0: lowering.shuffle, 1: 1}) if phases > 1 else x
