"""The frozen networks whose features define content and style.

Their borders repeat the edge: zero padding would give the frame features of its own, which styles learn to paint.
"""

from collections.abc import Collection, Iterator
from typing import Any

import chainer
import chainer.functions as F

from style.model.pretrained import RESNET_BLOCKS, VGG_LAYERS, Weights
from style.nn.convolution import FrozenConvolution
from style.nn.filters import Filter
from style.nn.pooling import AveragePool, Crop, MaxPool

Features = Iterator[tuple[str, chainer.Variable]]


class LossNetwork:
    def __init__(self, weights: Weights, xp: Any) -> None:
        self._layers = {}
        for name in (key[:-2] for key in weights if key.endswith("/W")):
            kernel = xp.asarray(weights[f"{name}/W"].transpose(2, 3, 1, 0))
            dense = Filter(kernel, self._stride(name), len(kernel) // 2, edge=len(kernel) > 1)
            self._layers[name] = dense, xp.asarray(weights[f"{name}/b"])

    def __call__(self, x: chainer.Variable, wanted: Collection[str]) -> dict[str, chainer.Variable]:
        """The `wanted` features of normalised RGB (photos, height, width, 3). Later layers do not run."""
        found = {"pixels": x} if "pixels" in wanted else {}
        features = self._features(x)
        while len(found) < len(set(wanted)):
            name, feature = next(features)
            if name in wanted:
                found[name] = feature
        return found

    def _convolve(self, name: str, x: chainer.Variable, relu: bool = True) -> chainer.Variable:
        return FrozenConvolution(*self._layers[name], relu)(x)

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
                x = F.relu(x + self._convolve(f"{name}.expand", inner, relu=False))
                yield name, x
