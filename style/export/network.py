"""A model's layers as ONNX operators."""

import numpy as np

from style.export.graph import Value
from style.model.architecture import EPSILON, Activation, Conv, Deconv, Gate, Layer, Norm, Residual
from style.model.file import Model


def run_layers(model: Model, layers: tuple[Layer, ...], source: Value) -> Value:
    x = source.channels(0, model.architecture.inputs) if isinstance(layers[-1], Gate) else source
    for layer in layers:
        if isinstance(layer, Residual):
            x += run_layers(model, layer.body, x)
        elif isinstance(layer, Activation):
            x = x.op(layer.kind.capitalize())
        elif isinstance(layer, Gate):
            x = x.channels(0, 3) + x.channels(3, 6) * source.channels(3, 4) + x.channels(6, 7) * source.channels(4, 7)
        elif isinstance(layer, Norm):
            terms = model.weights[f"{layer.name}/gamma"], model.weights[f"{layer.name}/beta"]
            if model.statistics:
                x = x.op("BatchNormalization", *terms, *model.statistics[layer.name], epsilon=EPSILON)
            else:
                x = x.op("InstanceNormalization", *terms, epsilon=EPSILON)
        else:
            x = _convolve(layer, x, model.weights[f"{layer.name}/W"], model.weights[f"{layer.name}/b"])
    return x


def _convolve(layer: Conv | Deconv, x: Value, kernel: np.ndarray, bias: np.ndarray) -> Value:
    if isinstance(layer, Deconv):
        pads = [(layer.size - layer.upsample) // 2] * 4
        return x.op("ConvTranspose", kernel, bias, strides=[layer.upsample] * 2, pads=pads)
    if layer.upsample > 1:
        x = x.enlarge(layer.upsample, layer.upsample)
    pad = (layer.size - layer.stride) // 2
    if layer.border == "edge":
        x, pad = x.pad_edges(pad), 0
    return x.op("Conv", kernel, bias, strides=[layer.stride] * 2, pads=[pad] * 4)
