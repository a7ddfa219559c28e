"""A `chainer.Chain` built from an architecture's layer records."""

from typing import Any

import chainer
import chainer.links as L
import numpy as np

from style.model.architecture import EPSILON, Architecture, Layer
from style.model.statistics import Region, Statistics
from style.nn.arrays import Array, contiguous, on_cpu
from style.nn.convolution import Convolution, LoweredLayer
from style.nn.gate import QuiltGate
from style.nn.normalization import Moments, normalize


class Network(chainer.Chain):
    """Chainer's own links hold the parameters, under upstream's keys; our functions compute with them.

    With `statistics`, every norm uses those, also in training, and measures nothing. Otherwise it uses each photo's.
    """

    def __init__(
        self, architecture: Architecture, weights: dict[str, np.ndarray], statistics: Statistics | None = None
    ) -> None:
        super().__init__()
        self.architecture = architecture
        self.statistics: Statistics | None = None
        self._links: dict[str, chainer.Link] = {}  # by their whole names
        self._frozen: dict[str, LoweredLayer] = {}
        for layer in architecture.layers:
            link = L.Deconvolution2D if layer.transposed else L.Convolution2D
            initial = {"initialW": weights[f"{layer.name}/W"], "initial_bias": weights[f"{layer.name}/b"]}
            self._add(layer.name, link(layer.inputs, layer.outputs, layer.size, **initial))
        for norm, channels in architecture.norms.items():
            initial = {"initial_gamma": weights[f"{norm}/gamma"], "initial_beta": weights[f"{norm}/beta"]}
            self._add(norm, L.BatchNormalization(channels, eps=EPSILON, **initial))
        if statistics is not None:
            self.store_statistics(statistics)

    def store_statistics(self, statistics: Statistics) -> None:
        """Makes the norms use these from now on. Call it at most once."""
        self.statistics = statistics
        for name, moments in statistics.items():
            self._links[name].add_persistent("moments", self.device.send(moments[:, None].copy()))

    def freeze(self, dtype: Any) -> None:
        """Lowers the weights once, for generating in `dtype`."""
        self._frozen = {layer.name: self._lower(layer, dtype) for layer in self.architecture.layers}

    def from_pixels(self, pixels: Array, dtype: Any = np.float32) -> Array:
        """uint8 (photos, height, width, channels) as the network's input."""
        return self.architecture.write_input(pixels, self.xp.empty(pixels.shape, dtype))

    def forward(
        self,
        x: Array,
        given: dict[str, Moments] | None = None,
        region: Region | None = None,
        hidden: list[chainer.Variable] | None = None,
    ) -> tuple[chainer.Variable, dict[str, Moments]]:
        """The output before its tanh, and the moments measured at each norm, if any.

        `given` and `region` are as for `normalize`. Each layer's output before its residual sum is put in `hidden`.
        """
        y = chainer.Variable(contiguous(x[..., : self.architecture.inputs]), requires_grad=False)
        skips, measured = [], {}
        for layer in self.architecture.layers:
            if layer.opens_block:
                skips.append(y)
            link = self._links[layer.name]
            lowered = self._frozen.get(layer.name) or self._lower(layer, x.dtype)
            bias = link.b.array if layer.norm and not on_cpu(x) else None  # a GPU's norm adds it on the way
            y = Convolution(lowered, add_bias=bias is None)(y, link.W, link.b)
            if not layer.norm:
                break
            norm, skip = self._links[layer.norm], skips.pop() if layer.ends_block else None
            fused: dict[str, Any] = {"bias": bias, "skip": skip if hidden is None else None}
            if self.statistics:
                y, _ = normalize(y, norm.gamma, norm.beta, layer, norm.moments, measure=False, **fused)
            else:
                moments = (given or {}).get(layer.norm)
                y, measured[layer.norm] = normalize(y, norm.gamma, norm.beta, layer, moments, region=region, **fused)
            if hidden is not None:
                hidden.append(y)
                y = y if skip is None else y + skip
        return QuiltGate(x[..., 3:])(y) if self.architecture.gated else y, measured

    def _lower(self, layer: Layer, dtype: Any) -> LoweredLayer:
        link = self._links[layer.name]
        return LoweredLayer(layer, link.W.array, link.b.array, dtype)

    def _add(self, name: str, link: chainer.Link) -> None:
        block, _, leaf = name.rpartition("/")
        if block and not hasattr(self, block):
            self.add_link(block, chainer.Chain())
        (self[block] if block else self).add_link(leaf, link)
        self._links[name] = link


def random_weights(architecture: Architecture, seed: int) -> dict[str, np.ndarray]:
    """A starting point for training, whose picture is near grey and whose residual blocks add little."""
    random = np.random.default_rng(seed)
    weights = {key: np.full(shape, key.endswith("/gamma"), np.float32) for key, shape in architecture.shapes.items()}
    for layer in architecture.layers:
        kernel = random.standard_normal(layer.kernel_shape, np.float32) / (layer.size * layer.inputs**0.5)
        weights[f"{layer.name}/W"] = kernel if layer.norm else 0.2 * kernel
        if layer.ends_block:
            weights[f"{layer.norm}/gamma"] *= 0.3
    return weights
