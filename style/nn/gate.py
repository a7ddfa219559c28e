"""A network's gate as a Chainer function."""

import numpy as np

from style.nn.arrays import Array, on_cpu
from style.nn.kernels import kernel
from style.nn.node import Node


class QuiltGate(Node):
    """(photos, height, width, 7) to 3 channels. `quilt` has 4, scaled as the network's input is."""

    def __init__(self, quilt: Array) -> None:
        self.quilt = quilt

    def compute(self, *inputs: Array) -> Array:
        x, quilt = inputs[0], self.quilt
        if not on_cpu(x):
            return kernel("gate")(x[..., :3], x[..., 3:6], quilt[..., :1], x[..., 6:], quilt[..., 1:])
        # Plane by plane, since NumPy is slow along so short an axis.
        planes = [x[..., c] + x[..., 3 + c] * quilt[..., 0] + x[..., 6] * quilt[..., 1 + c] for c in range(3)]
        return np.stack(planes, 3)

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array]:
        gx = self.xp.empty((*gy.shape[:3], 7), gy.dtype)
        gx[..., :3], gx[..., 3:6], tinted = gy, gy * self.quilt[..., :1], gy * self.quilt[..., 1:]
        gx[..., 6] = tinted[..., 0] + tinted[..., 1] + tinted[..., 2]
        return (gx,)
