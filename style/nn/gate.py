"""The Gate layer as a Chainer function."""

from style.nn.arrays import Array, on_cpu
from style.nn.kernels import kernel
from style.nn.node import Node


class QuiltGate(Node):
    """(photos, height, width, 7) to 3 channels. `quilt` has 4, scaled as the network's input is."""

    def __init__(self, quilt: Array) -> None:
        self.luma, self.colour = quilt[..., :1], quilt[..., 1:]

    def compute(self, *inputs: Array) -> Array:
        x = inputs[0]
        if on_cpu(x):
            return x[..., :3] + x[..., 3:6] * self.luma + x[..., 6:] * self.colour
        return kernel("gate")(x[..., :3], x[..., 3:6], self.luma, x[..., 6:], self.colour)

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array]:
        gx = self.xp.empty((*gy.shape[:3], 7), gy.dtype)
        tinted = gy * self.colour
        gx[..., :3], gx[..., 3:6], gx[..., 6] = gy, gy * self.luma, tinted[..., 0] + tinted[..., 1] + tinted[..., 2]
        return (gx,)
