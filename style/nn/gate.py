"""The Gate layer as a Chainer function."""

import numpy as np

from style.nn.arrays import Array, on_cpu
from style.nn.kernels import kernel
from style.nn.node import Node
from style.system import threads

_BAND_PIXELS = 1 << 13  # stay in the cache


class QuiltGate(Node):
    """(photos, height, width, 7) to 3 channels. `quilt` has 4, scaled as the network's input is."""

    def __init__(self, quilt: Array) -> None:
        self.quilt = quilt

    def compute(self, *inputs: Array) -> Array:
        x, quilt = inputs[0], self.quilt
        if not on_cpu(x):
            return kernel("gate")(x[..., :3], x[..., 3:6], quilt[..., :1], x[..., 6:], quilt[..., 1:])
        y = np.empty((*x.shape[:3], 3), x.dtype)
        given, pattern, result = (array.reshape(-1, array.shape[3]).T for array in (x, quilt, y))

        def fill(band: slice) -> None:
            for c in range(3):  # NumPy is slow along so short an axis
                result[c, band] = (
                    given[c, band] + given[3 + c, band] * pattern[0, band] + given[6, band] * pattern[1 + c, band]
                )

        threads.parallel_map(fill, threads.parts(result.shape[1], result.shape[1] // _BAND_PIXELS))
        return y

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array]:
        gx = self.xp.empty((*gy.shape[:3], 7), gy.dtype)
        gx[..., :3], gx[..., 3:6], tinted = gy, gy * self.quilt[..., :1], gy * self.quilt[..., 1:]
        gx[..., 6] = tinted[..., 0] + tinted[..., 1] + tinted[..., 2]
        return (gx,)
