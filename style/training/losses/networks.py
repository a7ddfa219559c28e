"""The frozen networks whose features define content and style.

Their borders repeat the edge: zero padding would give the frame features of its own, which styles learn to paint.
"""

from collections.abc import Collection, Iterator
from typing import Any

import chainer
import numpy as np

from style.nn.arrays import Array
from style.nn.convolution import FrozenConvolution
from style.nn.filters import Filter
from style.nn.kernels import kernel
from style.nn.node import Node
from style.nn.pooling import AveragePool, EveryOther, MaxPool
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
    """Its layers run in `chainer.config.dtype`, which may be float16 on a GPU. Input and features stay float32."""

    def __init__(self, weights: Weights, xp: Any) -> None:
        self._weights, self._xp = weights, xp
        self._layers: dict[tuple[str, np.dtype], tuple[Filter, Array]] = {}  # made when they are first needed

    def __call__(self, x: chainer.Variable, wanted: Collection[str]) -> dict[str, chainer.Variable]:
        """The `wanted` features of normalised RGB (photos, height, width, 3). Later layers do not run."""
        found, half = {"pixels": x} if "pixels" in wanted else {}, chainer.config.dtype == np.float16
        gain = x.size * _GRADIENT_GAIN  # the gradient of a mean over all values would vanish in float16
        features = self._features(_Convert(np.float16, 1 / gain)(x) if half else x)
        while len(found) < len(set(wanted)):
            name, feature = next(features)
            if name in wanted:
                found[name] = _Convert(np.float32, gain)(feature) if half else feature
        return found

    def _convolve(self, name: str, *inputs: chainer.Variable, stride: int = 1, relu: bool = True) -> chainer.Variable:
        key = name, inputs[0].dtype
        if key not in self._layers:
            stored, bias = (self._xp.asarray(self._weights[f"{name}/{part}"], inputs[0].dtype) for part in "Wb")
            size = stored.shape[2]
            self._layers[key] = Filter(stored.transpose(2, 3, 1, 0), stride, size // 2, edge=size > 1), bias
        return FrozenConvolution(*self._layers[key], relu)(*inputs)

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
    def _features(self, x: chainer.Variable) -> Features:
        x = self._convolve("stem", x, stride=2)
        yield "stem", x
        x = MaxPool()(x)
        for stage, blocks in RESNET_BLOCKS.items():
            for block in range(1, blocks + 1):
                name, stride = f"{stage}.{block}", 2 if block == 1 and stage > 1 else 1
                inner = self._convolve(f"{name}.middle", self._convolve(f"{name}.reduce", x), stride=stride)
                yield f"{name}.middle", inner
                if block == 1:
                    halved = EveryOther()(x) if stride > 1 else x
                    x = self._convolve(f"{name}.shortcut", halved, relu=False)
                x = self._convolve(f"{name}.expand", inner, x)
                yield name, x
