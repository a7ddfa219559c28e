"""The frozen networks whose features define content and style.

Their borders repeat the edge: zero padding would give the frame features of its own, which styles learn to paint.
"""

import functools
from collections.abc import Collection, Iterator
from typing import Any

import chainer
import numpy as np

from style.nn.arrays import Array
from style.nn.convolution import FrozenConvolution
from style.nn.filters import Filter
from style.nn.kernels import kernel
from style.nn.node import Node
from style.nn.pooling import AveragePool, Crop, MaxPool
from style.weights.pretrained import RESNET_BLOCKS, VGG_LAYERS, Weights

Features = Iterator[tuple[str, chainer.Variable]]


_GRADIENT_GAIN = 1 / 16  # for each value of the input


class _Convert(Node):
    """Changes the type of its input, and multiplies the gradient by `gain`."""

    def __init__(self, dtype: type, gain: float) -> None:
        self.dtype, self.gain = dtype, gain

    def compute(self, *inputs: Array) -> Array:
        self.source = inputs[0].dtype
        return inputs[0].astype(self.dtype)

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array]:
        return (kernel("convert")(gy, self.gain, self.xp.empty(gy.shape, self.source)),)


class LossNetwork:
    """While `half` is set, which is only for GPUs, the layers run in float16. Input and features stay float32."""

    def __init__(self, weights: Weights, xp: Any) -> None:
        self.half, self._layers = False, {}
        for name in (key[:-2] for key in weights if key.endswith("/W")):
            stored = xp.asarray(weights[f"{name}/W"].transpose(2, 3, 1, 0))
            dense = Filter(stored, self._stride(name), len(stored) // 2, edge=len(stored) > 1)
            self._layers[name] = dense, xp.asarray(weights[f"{name}/b"])

    def __call__(self, x: chainer.Variable, wanted: Collection[str]) -> dict[str, chainer.Variable]:
        """The `wanted` features of normalised RGB (photos, height, width, 3). Later layers do not run."""
        found = {"pixels": x} if "pixels" in wanted else {}
        gain = x.size * _GRADIENT_GAIN  # the gradient of a mean over all values would vanish in float16
        features = self._features(_Convert(np.float16, 1 / gain)(x) if self.half else x)
        while len(found) < len(set(wanted)):
            name, feature = next(features)
            if name in wanted:
                found[name] = _Convert(np.float32, gain)(feature) if self.half else feature
        return found

    @functools.cached_property
    def _half_layers(self) -> dict[str, tuple[Filter, Array]]:
        return {
            name: (
                Filter(dense.weights.astype(np.float16), dense.stride, dense.pad, dense.edge),
                bias.astype(np.float16),
            )
            for name, (dense, bias) in self._layers.items()
        }

    def _convolve(self, name: str, *inputs: chainer.Variable, relu: bool = True) -> chainer.Variable:
        dense, bias = (self._half_layers if self.half else self._layers)[name]
        return FrozenConvolution(dense, bias, relu)(*inputs)

    def _stride(self, name: str) -> int:
        return 1

    def _features(self, x: chainer.Variable) -> Features:
        raise NotImplementedError


class Vgg16(LossNetwork):
    def _features(self, x: chainer.Variable) -> Features:
        for name in VGG_LAYERS:
            if name.endswith("_1") and name != "conv1_1":
                x = AveragePool(gain=1.6)(x)  # smoother gradients than the maximum, at about its scale
            x = self._convolve(name, x)
            yield name, x


class ResNet50(LossNetwork):
    def _stride(self, name: str) -> int:
        return 2 if name in ("stem", "2.1.middle", "3.1.middle") else 1

    def _features(self, x: chainer.Variable) -> Features:
        x = self._convolve("stem", x)
        yield "stem", x
        x = MaxPool()(x)
        for stage, blocks in RESNET_BLOCKS.items():
            for block in range(1, blocks + 1):
                name = f"{stage}.{block}"
                inner = self._convolve(f"{name}.middle", self._convolve(f"{name}.reduce", x))
                yield f"{name}.middle", inner
                if block == 1:
                    halved = Crop(slice(None, None, 2), slice(None, None, 2))(x) if stage > 1 else x
                    x = self._convolve(f"{name}.shortcut", halved, relu=False)
                x = self._convolve(f"{name}.expand", inner, x)
                yield name, x
