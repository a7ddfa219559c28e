"""A model's layers as ONNX operators."""

from style.export.graph import Value
from style.model.architecture import EPSILON, Layer
from style.model.file import Model


def run_layers(model: Model, source: Value) -> Value:
    """The output before its tanh, from the network's input."""
    architecture, skips = model.architecture, []
    x = source.channels(0, architecture.inputs) if architecture.gated else source
    for layer in architecture.layers:
        if layer.opens_block:
            skips.append(x)
        x = _convolve(model, layer, x)
        if layer.norm:
            x = _activate(_normalize(model, layer.norm, _activate(x, layer.before)), layer.after)
        if layer.ends_block:
            x += skips.pop()
    if architecture.gated:
        x = x.channels(0, 3) + x.channels(3, 6) * source.channels(3, 4) + x.channels(6, 7) * source.channels(4, 7)
    return x


def _activate(x: Value, kind: str | None) -> Value:
    return x.op(kind.capitalize()) if kind else x


def _normalize(model: Model, norm: str, x: Value) -> Value:
    terms = model.weights[f"{norm}/gamma"], model.weights[f"{norm}/beta"]
    if model.statistics:
        return x.op("BatchNormalization", *terms, *model.statistics[norm], epsilon=EPSILON)
    return x.op("InstanceNormalization", *terms, epsilon=EPSILON)


def _convolve(model: Model, layer: Layer, x: Value) -> Value:
    weights, pad = (model.weights[f"{layer.name}/W"], model.weights[f"{layer.name}/b"]), layer.pad
    if layer.transposed:
        return x.op("ConvTranspose", *weights, strides=[layer.upsample] * 2, pads=[pad] * 4)
    if layer.upsample > 1:
        x = x.enlarge(layer.upsample, layer.upsample)
    if layer.border == "edge":
        x, pad = x.pad_edges(pad), 0
    return x.op("Conv", *weights, strides=[layer.stride] * 2, pads=[pad] * 4)
