"""A `chainer.Chain` built from an architecture's layer records."""

from collections.abc import Callable, Iterator
from typing import Any

import chainer
import chainer.links as L
import numpy as np

from style.model.architecture import EPSILON, Activation, Architecture, Conv, Deconv, Layer, Norm, Residual
from style.model.statistics import Region, Statistics
from style.nn.arrays import Array, contiguous, on_cpu
from style.nn.convolution import Convolution, LoweredLayer
from style.nn.gate import QuiltGate
from style.nn.kernels import kernel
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
        self._frozen: dict[str, LoweredLayer] = {}
        for layer, _ in architecture.convolutions():
            link = L.Convolution2D if isinstance(layer, Conv) else L.Deconvolution2D
            initial = {"initialW": weights[f"{layer.name}/W"], "initial_bias": weights[f"{layer.name}/b"]}
            self._add(layer.name, link(layer.inputs, layer.outputs, layer.size, **initial))
        for norm in architecture.norms:
            initial = {"initial_gamma": weights[f"{norm.name}/gamma"], "initial_beta": weights[f"{norm.name}/beta"]}
            self._add(norm.name, L.BatchNormalization(norm.channels, eps=EPSILON, **initial))
        if statistics is not None:
            self.store_statistics(statistics)

    def store_statistics(self, statistics: Statistics) -> None:
        """Makes the norms use these from now on. Call it at most once."""
        self.statistics = statistics
        for name, moments in statistics.items():
            self._link(name).add_persistent("moments", self.device.send(moments[:, None].copy()))

    def freeze(self, dtype: Any) -> None:
        """Lowers the weights once, for generating in `dtype`."""
        self._frozen = {layer.name: self._lower(layer, dtype) for layer, _ in self.architecture.convolutions()}

    def from_pixels(self, pixels: Array, dtype: Any = np.float32) -> Array:
        """uint8 (photos, height, width, channels) as the network's input."""
        offset, scale = self.architecture.input_offset, self.architecture.input_scale
        if on_cpu(pixels):
            x = np.subtract(pixels, offset, dtype=dtype)
            return np.multiply(x, scale, out=x)
        return kernel("from_pixels")(pixels, offset, scale, self.xp.empty(pixels.shape, dtype))

    def from_window(
        self, photo: Array, rows: Array, columns: Array, origin: Array, pattern: Array, dtype: Any = np.float32
    ) -> Array:
        """The network's input for `photo[rows][:, columns]`, with `pattern` from `origin` on. Only for GPUs."""
        architecture = self.architecture
        x = self.xp.empty((1, len(rows), len(columns), architecture.channels), dtype)
        window = photo, *photo.shape[1:], rows, columns, len(columns), origin, pattern, *pattern.shape[1:3]
        return kernel("from_window")(*window, x.shape[3], architecture.input_offset, architecture.input_scale, x)

    def forward(
        self,
        x: Array,
        given: dict[str, Moments] | None = None,
        region: Region | None = None,
        watch: Callable[[chainer.Variable, chainer.Variable], None] | None = None,
    ) -> tuple[chainer.Variable, dict[str, Moments]]:
        """The output before its tanh, and the moments measured at each norm.

        `given` and `region` are as for `normalize`. `watch` is shown each norm's input and output, with the
        activation beside it counted as part of it.
        """
        measured: dict[str, Moments] = {}

        def norm(
            name: str, x: chainer.Variable, before: str | None, after: str | None, **fused: Any
        ) -> chainer.Variable:
            link = self._link(name)
            stored = self.statistics is not None
            moments = link.moments if stored else (given or {}).get(name)
            y, measured[name] = normalize(
                x, link.gamma, link.beta, before, after, moments, region, name, measure=not stored, **fused
            )
            if watch:
                watch(x, y)
            return y

        architecture = self.architecture
        read = contiguous(x[..., : architecture.inputs])
        fuse = not on_cpu(x) and watch is None
        y = self._run(architecture.layers, chainer.Variable(read, requires_grad=False), norm, fuse)
        return QuiltGate(x[..., 3:])(y) if architecture.gated else y, measured

    def _run(
        self, layers: tuple[Layer, ...], x: chainer.Variable, norm: Callable, fuse: bool, residual: bool = False
    ) -> chainer.Variable:
        """Runs `layers`. With `fuse`, a norm also adds the bias before it and the residual sum after it."""

        def activation(index: int) -> str | None:
            layer = layers[index] if 0 <= index < len(layers) else None
            return layer.kind if isinstance(layer, Activation) else None

        def following(index: int) -> Layer | None:
            return next((layer for layer in layers[index + 1 :] if not isinstance(layer, Activation)), None)

        skip, bias = x if residual else None, None
        for index, layer in enumerate(layers):  # every activation stands beside one norm, which applies it
            if isinstance(layer, Residual):
                x = self._run(layer.body, x, norm, fuse, residual=True)
            elif isinstance(layer, Norm):
                around = activation(index - 1), activation(index + 1)
                if fuse and following(index) is None:
                    return norm(layer.name, x, *around, bias=bias, skip=skip)
                x = norm(layer.name, x, *around, bias=bias)
            elif isinstance(layer, Conv | Deconv):
                link = self._link(layer.name)
                bias = link.b.array if fuse and isinstance(following(index), Norm) else None
                lowered = self._frozen.get(layer.name) or self._lower(layer, x.dtype)
                x = Convolution(lowered, add_bias=bias is None)(x, link.W, link.b)
        return x if skip is None else skip + x

    def _lower(self, layer: Conv | Deconv, dtype: Any) -> LoweredLayer:
        link = self._link(layer.name)
        return LoweredLayer(layer, link.W.array, link.b.array, dtype)

    def _link(self, name: str) -> chainer.Link:
        block, _, leaf = name.rpartition("/")
        return (self[block] if block else self)[leaf]

    def _add(self, name: str, link: chainer.Link) -> None:
        block, _, leaf = name.rpartition("/")
        if block and not hasattr(self, block):
            self.add_link(block, chainer.Chain())
        (self[block] if block else self).add_link(leaf, link)


def random_weights(architecture: Architecture, seed: int) -> dict[str, np.ndarray]:
    """A starting point for training, whose picture is near grey and whose residual blocks add little."""
    random = np.random.default_rng(seed)
    weights = {key: np.full(shape, key.endswith("/gamma"), np.float32) for key, shape in architecture.shapes.items()}
    for layer, _ in architecture.convolutions():
        key = f"{layer.name}/W"
        weights[key] = random.standard_normal(weights[key].shape, np.float32) / (layer.size * layer.inputs**0.5)
    weights[key] *= 0.2
    for block in _residuals(architecture.layers):
        weights[f"{block.name}/gamma"] *= 0.3
    return weights


def _residuals(layers: tuple[Layer, ...]) -> Iterator[Norm]:
    """The norm that ends each residual block."""
    for layer in layers:
        if isinstance(layer, Residual):
            yield from _residuals(layer.body)
            if isinstance(layer.body[-1], Norm):
                yield layer.body[-1]
