"""Every kind of convolution as one dense convolution followed by a pixel shuffle.

The dense kernel is a linear function of the stored one, so back ends need only one kind of convolution, and
neither an enlarged input nor a transposed convolution is ever computed.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from style.model.architecture import Layer

Product = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Lowering:
    """A dense kernel of `size`, whose output channels (row, column, channel) fill a `shuffle`-sided block."""

    layer: Layer
    size: int
    stride: int
    pad: int
    shuffle: int
    taps: np.ndarray  # 0 or 1, (size, size, shuffle, shuffle) x the stored kernel's positions

    def kernel(self, stored: np.ndarray, taps: np.ndarray, matmul: Product = np.dot) -> np.ndarray:
        """The stored W as (size, size, inputs, shuffle² · outputs). `taps` is `self.taps` on W's device."""
        layer = self.layer
        moved: np.ndarray = stored.transpose(self._axes).reshape(layer.size**2, -1)
        if self.shuffle > 1 or layer.transposed:
            moved = matmul(taps, moved)
        moved = moved.reshape(self.size**2, self.shuffle**2, layer.inputs, layer.outputs).transpose(0, 2, 1, 3)
        return moved.reshape(self.size, self.size, layer.inputs, -1)

    def stored_gradient(self, gradient: np.ndarray, taps: np.ndarray, matmul: Product = np.dot) -> np.ndarray:
        """The adjoint of `kernel`."""
        layer = self.layer
        phases = gradient.reshape(self.size**2, layer.inputs, self.shuffle**2, layer.outputs).transpose(0, 2, 1, 3)
        moved: np.ndarray = phases.reshape(-1, layer.inputs * layer.outputs)
        if self.shuffle > 1 or layer.transposed:
            moved = matmul(taps.T, moved)
        moved = moved.reshape(layer.size, layer.size, layer.inputs, layer.outputs)
        return moved.transpose(*np.argsort(self._axes).tolist()).copy(order="C")

    @property
    def _axes(self) -> tuple[int, ...]:
        return (2, 3, 0, 1) if self.layer.transposed else (2, 3, 1, 0)


def _source(layer: Layer, output: int, tap: int) -> int | None:
    """Along one axis, the input position that a stored tap reads for an output position."""
    if not layer.transposed:
        return (output * layer.stride + tap - layer.pad) // layer.upsample
    position, remainder = divmod(output + layer.pad - tap, layer.upsample)
    return None if remainder else position


@functools.cache
def lower(layer: Layer, block: int = 1) -> Lowering:
    """Returns a layer's dense form.

    With `block` above 1, each position computes a whole block of outputs, which suits layers with few channels.
    """
    shuffle, stride = layer.upsample * block, layer.stride * block
    reads = [
        (source, phase, tap)
        for phase in range(shuffle)
        for tap in range(layer.size)
        if (source := _source(layer, phase, tap)) is not None
    ]
    pad = -min(reads)[0]
    size = stride + 2 * pad
    line = np.zeros((size, shuffle, layer.size), np.float32)
    for source, phase, tap in reads:
        line[source + pad, phase, tap] = 1
    taps = np.einsum("tpj,uql->tupqjl", line, line).reshape(-1, layer.size**2)
    return Lowering(layer, size, stride, pad, shuffle, taps)
