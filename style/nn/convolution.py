"""The fast convolution as Chainer functions, written once for NumPy and CuPy."""

import functools
from typing import Any

import chainer

from style.model.architecture import Layer
from style.model.lowering import Lowering, lower
from style.nn.arrays import Array, on_cpu
from style.nn.blas import matmul
from style.nn.filters import Filter
from style.nn.kernels import kernel
from style.nn.node import Node
from style.nn.windows import depth_to_space, space_to_depth


@functools.cache
def _taps(lowering: Lowering, device: int | None) -> Array:
    """A lowering's taps on a device. They are kept, since a graph cannot hold an upload."""
    return lowering.taps if device is None else chainer.cuda.to_gpu(lowering.taps, device)


class LoweredLayer:
    """A layer's weights in the form that `Filter` runs."""

    def __init__(self, layer: Layer, weights: Array, bias: Array, dtype: Any) -> None:
        # A wide kernel with three outputs would spend all its time copying patches.
        self.lowering = lower(layer, 4 if layer.outputs < 8 and layer.upsample == 1 and layer.size > 7 else 1)
        self.taps = _taps(self.lowering, None if on_cpu(weights) else chainer.cuda.get_device_from_array(weights).id)
        dense = self.lowering.kernel(weights, self.taps, matmul).astype(dtype, copy=False)
        self.filter = Filter(dense, self.lowering.stride, self.lowering.pad, layer.border == "edge")
        phases = self.lowering.shuffle**2
        self.bias = (self.filter.xp.tile(bias, phases) if phases > 1 else bias).astype(dtype, copy=False)


class Convolution(Node):
    """A layer's convolution of x, with W and b in the shapes of Chainer's links.

    Without `add_bias`, the norm that follows must add b. Its gradient still comes from here.
    """

    def __init__(self, lowered: LoweredLayer, add_bias: bool = True) -> None:
        self.lowered, self.bias = lowered, lowered.bias if add_bias else None

    def compute(self, *inputs: Array) -> Array:
        self.x = inputs[0]
        return depth_to_space(self.lowered.filter(self.x, self.bias), self.lowered.lowering.shuffle)

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array | None, Array, Array]:
        lowering, dense = self.lowered.lowering, self.lowered.filter
        flat = gy.reshape(-1, gy.shape[3])
        gy = space_to_depth(gy, lowering.shuffle)
        return (
            dense.input_gradient(gy, *self.x.shape[1:3]) if 0 in wanted else None,
            lowering.stored_gradient(dense.weight_gradient(self.x, gy), self.lowered.taps, matmul),
            matmul(self.xp.ones((1, len(flat)), flat.dtype), flat)[0],
        )


class FrozenConvolution(Node):
    """Convolution, bias and optional ReLU with fixed weights. A second input is added before the ReLU."""

    def __init__(self, dense: Filter, bias: Array | None, relu: bool) -> None:
        self.filter, self.bias, self.relu = dense, bias, relu

    def compute(self, *inputs: Array) -> Array:
        self.size = inputs[0].shape[1:3]
        y = self.filter(inputs[0], self.bias, self.relu, *inputs[1:])
        self.y = y if self.relu else None
        return y

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array, Array]:
        if self.y is not None:
            gy = gy * (self.y > 0) if on_cpu(gy) else kernel("relu_gradient")(self.y, gy)
        return self.filter.input_gradient(gy, *self.size), gy
